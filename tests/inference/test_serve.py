"""`g2gan serve` in headless Chromium."""

import signal
import subprocess

import numpy as np
import psutil
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

import g2gan_jax
from tests.helpers.pictures import picture
from tests.helpers.processes import PROGRAM, free_port


def test_a_picture_is_shown_in_every_domain_at_any_strength_and_downloaded(browser, finished_run, tmp_path):
    picture(0, (60, 40)).save(upload := tmp_path / "me.png")
    (scratch := tmp_path / "scratch").mkdir()
    port, wait = free_port(), WebDriverWait(browser, 90, 0.1)
    command = ["env", f"TMPDIR={scratch}", *PROGRAM, "serve", finished_run, f"--port={port}"]

    def find(selector):
        return wait.until(lambda _: browser.find_elements(By.CSS_SELECTOR, selector))

    def shown():
        return browser.execute_script("return [...document.querySelectorAll('.thumbnail-item img')].map(i => i.src)")

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline()
            browser.get(f"http://127.0.0.1:{port}")
            find("input[type=file]")[0].send_keys(str(upload))
            assert [caption.text for caption in find(".caption-label")] == ["cat", "Dog"]
            at_full_strength = shown()
            find("input[type=range]")[0].send_keys(Keys.END)
            wait.until(lambda _: len(shown()) == 2 and shown() != at_full_strength)
            find(".thumbnail-item")[1].click()
            find("button[aria-label=Download]")[0].click()
            wait.until(lambda _: (browser.downloads / "me-Dog.png").exists())
            fetched = browser.execute_script(
                "return performance.getEntries().filter(e => e.responseStatus).map(e => e.name)"
            )
            sockets = psutil.Process(server.pid).net_connections()
            browser.get("about:blank")
            server.send_signal(signal.SIGTERM)
            server.wait(60)
        finally:
            server.kill()
    expected = g2gan_jax.load(finished_run).translate(upload, "Dog", strength=2)
    np.testing.assert_array_equal(g2gan_jax.read_image(browser.downloads / "me-Dog.png"), expected)
    assert {address.split("/")[2] for address in fetched} == {f"127.0.0.1:{port}"}
    assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}
    assert not list(scratch.rglob("*.png"))
