"""Opens pages in headless Chromium. With FIRKIN_SCREENSHOTS=FOLDER, it keeps a picture of each."""

import os
import shutil
from pathlib import Path

import pytest

import firkin
from page_support import MARKUP, marked_up_file
from sklearn_samples import fitted

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's own sandbox does not start as root. No name resolves, so it reaches nothing.
    for flag in ("headless", "no-sandbox", "disable-background-networking", "disable-gpu"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
    yield driver
    driver.quit()


@pytest.fixture
def show(browser, tmp_path, request):
    def open_page(page, width=1200):
        (tmp_path / "page.html").write_text(page, encoding="utf-8")
        browser.set_window_size(width, 1800)
        browser.get((tmp_path / "page.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    if folder := os.environ.get("FIRKIN_SCREENSHOTS"):
        browser.save_screenshot(Path(folder, f"{request.node.name}.png"))
    # A blocked script or a failed fetch would be logged.
    assert browser.get_log("browser") == []


def page_of(name):
    return firkin.inspect(firkin.dumps(fitted(name)[0])).html()


def shown(elements):
    return [each for each in elements if each.is_displayed()]


def test_a_tree_opens_and_closes_under_the_mouse(show):
    find = show(page_of("ExtraTreeClassifier"))
    at_first = len(shown(find(".tree .node")))
    assert 3 < at_first < len(find(".tree .node"))
    closed = shown(find(".tree label:not(:has(:checked))"))[0]
    closed.click()
    assert len(shown(find(".tree .node"))) == at_first + 2

    root, *rest = [each.rect for each in shown(find(".tree .node"))]
    assert all(each["x"] > root["x"] + root["width"] for each in rest)
    for a in rest:
        beside = [b for b in rest if abs(a["x"] - b["x"]) < 1 and b is not a]
        assert all(abs(a["y"] - b["y"]) >= min(a["height"], b["height"]) for b in beside)


def test_a_pipeline_runs_downwards_and_a_step_opens_to_its_parameters(show):
    find = show(page_of("Pipeline"))
    _, scaler, model = find("#model summary")
    assert scaler.rect["y"] < model.rect["y"]
    assert "max_iter" not in find("#model")[0].text
    model.click()
    assert "max_iter 100" in find("#model")[0].text
    assert all(bar.rect["width"] >= 1 for bar in find("#coefficients .track i"))


@pytest.mark.parametrize("name", ["StackingClassifier", "MLPClassifier", "SVC"])
@pytest.mark.parametrize("width", [500, 1200])
def test_a_page_fits_its_window(show, browser, name, width):
    show(page_of(name), width)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_markup_in_the_file_is_shown_and_does_nothing(show, tmp_path):
    find = show(firkin.inspect(marked_up_file(tmp_path)).html())
    assert find("h1")[0].text == f"{MARKUP}.firkin"
    assert "</pre><script>alert(2)</script>" in find("#code")[0].text
    assert not find("img, script")


def test_the_notebooks_frame_holds_the_page_and_keeps_its_styles_in(show, browser, tmp_path):
    found = firkin.inspect(marked_up_file(tmp_path))
    find = show(f"<!doctype html><meta charset=utf-8><h2>A notebook</h2>{found._repr_html_()}")
    assert find("h2")[0].value_of_css_property("border-bottom-style") == "none"
    browser.switch_to.frame(find("iframe")[0])
    assert MARKUP in find("#model")[0].text
    browser.switch_to.default_content()
