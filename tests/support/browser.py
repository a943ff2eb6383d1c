"""Chromium, driven as an examiner would drive it."""

import base64

import pytest

from support.needs import require_module, require_program
from support.scans import wait_until

OPTIONS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --remote-debugging-pipe "
    "--window-size=1366,1000"
)
ENTER, ESCAPE, TAB, LEFT, UP, RIGHT, DOWN = "\ue007\ue00c\ue004\ue012\ue013\ue014\ue015"


class Browser:
    def __init__(self, driver, actions):
        self.driver, self.actions = driver, lambda: actions(driver, duration=0)

    def open(self, page, address=""):
        self.driver.get("about:blank")
        self.driver.get(page.as_uri() + address)
        self.settle()

    def settle(self):
        """Until every picture has loaded."""
        wait_until(lambda: not self.count("[aria-busy]"), 30)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def count(self, selector):
        return self.run("return document.querySelectorAll(arguments[0]).length", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return self.find(selector).text

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()
        self.settle()

    def type(self, name, text):
        """In place of what the box held."""
        self.find(f"#controls [name={name}]").send_keys("\ue009a\ue000\ue003", text)
        self.settle()

    def choose(self, name, value):
        self.click(f"#controls [name={name}] option[value='{value}']")

    def focused(self):
        return self.driver.switch_to.active_element

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def printed(self):
        return base64.b64decode(self.command("Page.printToPDF")["data"])


@pytest.fixture(name="chromium", scope="module")
def chromium_for_a_module():
    webdriver = require_module("selenium.webdriver")
    service, options = (
        webdriver.ChromeService(require_program("chromedriver")),
        webdriver.ChromeOptions(),
    )
    for option in OPTIONS.split():
        options.add_argument(option)
    with webdriver.Chrome(options, service) as driver:
        yield Browser(driver, webdriver.ActionChains)


@pytest.fixture(name="browser")
def browser_without_errors(chromium):
    yield chromium
    chromium.run("localStorage.clear()")
    assert not chromium.driver.get_log("browser")
