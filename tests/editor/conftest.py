import shutil

import pytest
from browsing import LEFT, RIGHT
from examples import painted, save

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=chromium, args=[f"--disable-{x}" for x in QUIET]
        )


@pytest.fixture
def page(browser, run):
    save("photo.png", painted(LEFT | RIGHT))
    save("truth.png", LEFT | RIGHT)
    context, faults = (
        browser.new_context(viewport={"width": 1366, "height": 650}, has_touch=True),
        [],
    )
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda asked: "http://127.0.0.1:" in asked.url or faults.append(asked))
    yield context.new_page()
    context.close()
    assert not faults
