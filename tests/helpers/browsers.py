"""Headless browsers that fetch nothing by themselves, and save their downloads in `browser.downloads`."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

DRIVERS = {"chromium": "chromedriver", "firefox": "geckodriver"}


def start(kind, downloads):
    browser = {"chromium": _chromium, "firefox": _firefox}[kind](shutil.which(DRIVERS[kind]), str(downloads))
    browser.downloads = downloads
    return browser


def _chromium(driver, downloads):
    options = webdriver.ChromeOptions()
    quiet = ("background-networking", "component-update", "sync", "quic", "gpu", "dev-shm-usage")
    for flag in (
        "headless",
        "no-first-run",
        *(f"disable-{name}" for name in quiet),
        *["no-sandbox"] * (not os.geteuid()),
    ):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": downloads})
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def _firefox(driver, downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = shutil.which("firefox-esr") or shutil.which("firefox"), True
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", downloads)
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def set_viewport(browser, width, height):
    browser.browsing_context.set_viewport(browser.current_window_handle, {"width": width, "height": height})


def until(browser, condition):
    return WebDriverWait(browser, 90, 0.02).until(lambda _: condition())


def find(browser, selector):
    return until(browser, lambda: browser.find_elements(By.CSS_SELECTOR, selector))


def boxes(browser, selector):
    """Where each shown element lies in the viewport."""
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.getBoundingClientRect().toJSON())"
    return [box for box in browser.execute_script(script, selector) if box["width"]]
