"""A real Chromium. Import both fixtures into a conftest.py, and mark the tests that use `page` as `browser`."""

import shutil

import pytest
from playwright.async_api import async_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Nothing but loopback resolves, so neither a page nor the browser's own services can reach the network.
ARGUMENTS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="session")
async def browser():
    """The Chromium on PATH, or else the one that `playwright install chromium` fetched."""
    async with async_playwright() as playwright:
        executable = next(filter(None, map(shutil.which, NAMES)), None)
        chromium = await playwright.chromium.launch(executable_path=executable, args=ARGUMENTS)
        yield chromium
        await chromium.close()


@pytest.fixture
async def page(browser):
    """A page with no cookies. The test fails if a script throws, a dialog opens or the content policy is broken."""
    context = await browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(60_000)
    opened = await context.new_page()
    faults = []

    async def on_dialog(dialog):
        faults.append(f"a dialog opened: {dialog.message}")
        await dialog.dismiss()

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    opened.on("dialog", on_dialog)
    opened.on("console", on_console)
    opened.on("pageerror", lambda error: faults.append(str(error)))
    yield opened
    await context.close()
    assert not faults
