import contextlib
import functools
import os
import shutil

import hypothesis
import jax
import pytest

from g2gan_jax import UserError, load, train
from g2gan_jax.main import run
from tests.helpers import browsers
from tests.helpers.configs import tiny_config
from tests.helpers.datasets import SHARED_DATA
from tests.helpers.manual import ROOT
from tests.helpers.pictures import write_tree

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
hypothesis.settings.load_profile("seeded")

# The tests' networks are tiny, so compiling them takes far longer than running them.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true")


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """Keeps prepared pictures out of the user's cache, and lets the tests share what XLA has compiled."""

    base = tmp_path_factory.getbasetemp()
    compiled = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled")
    settings = {"jax_compilation_cache_dir": compiled, "jax_persistent_cache_min_compile_time_secs": 0.0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(base / "cache"))
        for name, value in settings.items():
            jax.config.update(name, value)
            patch.setenv(name.upper(), str(value))
        yield


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        assert "CI" not in os.environ, f"{SHARED_DATA} is missing"
        pytest.skip("the folder of real images is absent")
    return SHARED_DATA


def _downloaded(fetch):
    try:
        return fetch()
    except UserError as error:
        if "CI" in os.environ:
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def pretrained():
    """The feature networks' weights, from Hugging Face."""
    from g2gan_jax.features.weights import download

    return _downloaded(lambda: {family: download(family) for family in ("inception", "dinov2")})


@pytest.fixture(scope="session")
def backbone():
    """EfficientNet-Lite0's weights, from Hugging Face."""
    from g2gan_jax.features.backbone import published_weights

    return _downloaded(published_weights)


@pytest.fixture(scope="session")
def styled_run():
    """A tiny run of the four seasons, which has styles."""
    return ROOT / "tests/fixtures/format-3/run"


@pytest.fixture(scope="session")
def styled(styled_run):
    return load(styled_run)


@pytest.fixture(scope="session")
def _browsers(tmp_path_factory):
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda kind: running.enter_context(browsers.start(kind, tmp_path_factory.mktemp(kind))))


@pytest.fixture(params=browsers.DRIVERS)
def browser(request, _browsers):
    """At a desktop's size. A script's error fails the test."""
    if not shutil.which(driver := browsers.DRIVERS[request.param]) and "CI" not in os.environ:
        pytest.skip(f"{driver} is not installed")
    browser, errors = _browsers(request.param), []
    browsers.set_viewport(browser, 1280, 900)
    handler = browser.script.add_javascript_error_handler(lambda error: errors.append(error.text))
    yield browser
    browser.script.remove_javascript_error_handler(handler)
    browser.get("about:blank")
    assert errors == []


@pytest.fixture(scope="session")
def pets(tmp_path_factory):
    names = [f"train/{kind}/{i}.png" for kind in ("cat", "Dog") for i in range(5)] + [
        "test/cat/a.png",
        "test/Dog/a.png",
    ]
    return write_tree(tmp_path_factory.mktemp("data") / "pets", names, size=(24, 20))


@pytest.fixture(scope="session")
def finished_run(pets, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("runs") / "pets"
    train(tiny_config(data=str(pets)), workdir)
    return workdir


@pytest.fixture
def g2gan(capsys):
    """Runs a command line in this process, and returns its exit status and everything it printed."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return call


@pytest.fixture
def unfinished_run(finished_run, tmp_path):
    """As if killed just before its last checkpoint."""
    workdir = shutil.copytree(finished_run, tmp_path / "run")
    shutil.rmtree(workdir / "checkpoints/4")
    return workdir
