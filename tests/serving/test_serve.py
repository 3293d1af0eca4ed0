"""`g2gan serve` in headless browsers."""

import contextlib
import io
import signal
import subprocess
import urllib.error
import urllib.request

import numpy as np
import psutil
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys

import g2gan_jax
from g2gan_jax.serving.examples import examples
from tests.helpers.browsers import boxes, find, set_viewport, until
from tests.helpers.pictures import picture
from tests.helpers.processes import PROGRAM, free_port

DROP = """const files = new DataTransfer();
files.items.add(new File([new Uint8Array(arguments[0])], arguments[1]));
document.ondrop({ dataTransfer: files, preventDefault() {} });"""


@contextlib.contextmanager
def serving(model, scratch):
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = ["env", f"TMPDIR={scratch}", *PROGRAM, "serve", model, f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert address in server.stdout.readline()
            yield server, address
        finally:
            server.kill()


@pytest.fixture(scope="module")
def address(styled_run, tmp_path_factory):
    with serving(styled_run, tmp_path_factory.mktemp("scratch")) as (_, address):
        yield address


@pytest.fixture
def page(browser, address, tmp_path):
    """With me.png open."""
    picture(0, (60, 40)).save(tmp_path / "me.png")
    browser.get(address)
    settled(browser, "example1.jpg")
    find(browser, "#picture")[0].send_keys(str(tmp_path / "me.png"))
    settled(browser, "me.png")
    return browser


def settled(browser, name):
    until(browser, lambda: find(browser, "#input-name")[0].text == name and find(browser, "main[aria-busy=false]"))


def download(browser, name):
    find(browser, "#download")[0].click()
    until(browser, lambda: (browser.downloads / name).exists() and (browser.downloads / name).stat().st_size)
    return g2gan_jax.read_image(browser.downloads / name)


def request(address, path, data=None, **headers):
    asked = urllib.request.Request(f"{address}/{path}", data, headers, method="PUT" if data else "GET")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked) as answer:
        return answer.read()


def test_the_strength_needs_no_server_and_a_download_is_a_picture_even_long_after(page, address, styled, tmp_path):
    def fetched():
        return page.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")

    def shown(name):
        return page.execute_script(f"return [...{name}.getContext('2d').getImageData(0, 0, 60, 40).data]")

    assert [tile.text for tile in find(page, "#targets button")] == list(styled.domains)
    find(page, "#targets button")[3].click()
    until(page, lambda: sum("to=winter" in each for each in fetched()[-1:]) and find(page, "main[aria-busy=false]"))
    before = fetched()
    assert shown("document.getElementById('after')") != shown("document.getElementById('before')")
    find(page, "#strength")[0].send_keys(Keys.HOME)
    assert shown("document.getElementById('after')") == shown("document.getElementById('before')")
    find(page, "#strength")[0].send_keys(Keys.END)
    assert fetched() == before
    assert all(each.startswith(address) for each in before)

    for _ in range(8):  # The server then forgets the page's picture.
        request(address, "uploads", b"other")
    np.testing.assert_array_equal(
        download(page, "me-winter@2.png"), styled.translate(tmp_path / "me.png", "winter", strength=2)
    )


def test_a_seed_a_reference_and_a_painted_mask_reach_the_download(page, styled, tmp_path):
    photo, look = tmp_path / "me.png", tmp_path / "look.png"
    find(page, "#seed")[0].send_keys("4", Keys.ENTER)
    find(page, "#another")[0].click()
    np.testing.assert_array_equal(download(page, "me-autumn-seed5@1.png"), styled.translate(photo, "autumn", seed=5))

    picture(3).save(look)
    find(page, "#reference")[0].send_keys(str(look))
    find(page, "#paint")[0].click()
    ActionChains(page, 0).click(find(page, "#brush")[0]).perform()
    until(page, lambda: find(page, "#result-name")[0].text == "autumn, like look.png, masked")
    result, whole = download(page, "me-autumn@1.png"), np.asarray(styled.translate(photo, "autumn", reference=look))
    np.testing.assert_array_equal(result[:, :24], g2gan_jax.read_image(photo)[:, :24])
    np.testing.assert_array_equal(result[20, 30], whole[20, 30])


def test_a_dropped_picture_replaces_the_first_and_bad_files_are_named_as_text(page, tmp_path):
    picture(1, (60, 40)).save(second := io.BytesIO(), "PNG")
    page.execute_script(DROP, [*second.getvalue()], "<b>second.png")
    settled(page, "<b>second.png")
    page.execute_script(DROP, [1, 2, 3], "notes.png")
    until(page, lambda: "Cannot read notes.png: it is empty, or not an image" in find(page, "#error")[0].text)
    Image.new("L", (10, 30)).save(tmp_path / "tall.png")
    find(page, "#mask")[0].send_keys(str(tmp_path / "tall.png"))
    until(page, lambda: "Cannot use tall.png: The mask is 10x30" in find(page, "#error")[0].text)
    settled(page, "<b>second.png")


def test_a_phone_shows_every_domain_and_control(page):
    set_viewport(page, 390, 800)
    assert len(boxes(page, "#targets button")) == 4
    assert all(0 <= box["left"] < box["right"] <= 390 for box in boxes(page, "button, .button, canvas"))


def test_nothing_is_written_to_disk_and_no_other_host_is_answered(styled_run, tmp_path):
    picture(0).save(file := io.BytesIO(), "PNG")
    with serving(styled_run, tmp_path) as (server, address):
        key = request(address, "uploads", file.getvalue()).decode()
        assert Image.open(io.BytesIO(request(address, f"download?picture={key}&to=winter"))).size == (20, 20)
        for path, headers in (("about", {"Host": "example.com"}), (f"download?picture={key}&to=winter&strength=", {})):
            with pytest.raises(urllib.error.HTTPError, match="400"):
                request(address, path, **headers)
        sockets = psutil.Process(server.pid).net_connections()
        assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}
        server.send_signal(signal.SIGHUP)
        server.wait(60)
    assert not [*tmp_path.iterdir()]


def test_a_run_offers_its_own_test_pictures(finished_run, pets):
    offered = {each.tobytes() for each in examples(finished_run)}
    assert offered == {Image.open(path).tobytes() for path in pets.glob("test/*/*")}
