"""The page of `cled report`, in a real browser."""

import shutil

import pytest
from conftest import ROOT, as_lines, cled
from log_layouts import GOOD, fleet_log
from selenium import webdriver


@pytest.fixture(scope="module")
def chrome():
    options = webdriver.ChromeOptions()
    options.arguments.extend(["--headless", "--no-sandbox", "--disable-dev-shm-usage"])
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def texts_of(chrome, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
    return chrome.execute_script(script, selector)


def test_the_demos_page_shows_its_finding_first_and_fits_a_phone(chrome, tmp_path):
    cled("report", ROOT / "examples" / "fleet.jsonl.gz", "--out", page := tmp_path / "r.html")
    chrome.get(page.as_uri())
    assert texts_of(chrome, "header + section strong")[0].startswith("Replica gpu-3")
    assert texts_of(chrome, "#by-replica tr.bad bdi") == ["gpu-3"]
    assert texts_of(chrome, "h2") == [
        *("By replica", "By model", "By channel", "By kind", "The worst answers")
    ]
    line, onset = (chrome.find_element("css selector", s).rect for s in (".line.named", ".onset"))
    # The fault begins after 3.75 of 6 hours.
    assert (onset["x"] - line["x"]) / line["width"] == pytest.approx(3.75 / 6, abs=0.05)
    chrome.set_window_size(400, 800)
    assert chrome.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert chrome.execute_script("return performance.getEntriesByType('resource')") == []
    assert chrome.get_log("browser") == []


def test_users_text_stays_text_and_the_bad_span_is_marked(chrome, tmp_path):
    markup = """</title></svg></pre>"'><i id=ours>&amp; {0}<script>document.title = 1</script>"""
    rows = []
    for row in fleet_log(600, lambda index, replica, _: index > 300 and replica == "gpu-1"):
        named = {name: f"{markup}{row[name]}" for name in ("id", "prompt", "model", "replica")}
        text = GOOD if row["text"] == GOOD else f"{GOOD} é\u202e\x1b " + f"{markup} and " * 40
        rows.append(row | named | {"text": text})
    (log := tmp_path / "<i id=ours>.jsonl").write_text(as_lines(rows))
    cled("report", log, "--out", page := tmp_path / "r.html")
    chrome.get(page.as_uri())
    assert (chrome.title, texts_of(chrome, "#ours, script")) == ("cled report", [])
    assert f"{markup}gpu-1" in texts_of(chrome, "#findings strong")[0]
    shown, marked = texts_of(chrome, "pre")[0], texts_of(chrome, "mark")[0]
    assert shown.startswith(f"{GOOD} é\\u202e\u241b {markup}")
    assert markup in marked and "committee" not in marked
    assert chrome.get_log("browser") == []
