import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from conftest import DATA, cled, read_lines
from labs import INPUTS, TINY, lab, read_faults, refusal, write_inputs

HOSTILE = "<script>alert(1)</script>"
KIND = ("site", "format", "part", "kind")
SIZE = ["--trials", 12, "--relevant", 30, "--texts", 120, "--fault-rate", 0.1, "--prefix", HOSTILE]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    inputs = write_inputs(folder / "inputs.jsonl", 120, HOSTILE)
    assert (
        "will take about" in lab("study", *TINY, "--inputs", inputs, *SIZE, "--out", folder).stdout
    )
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return json.loads((folder / "report.json").read_text())


def test_the_page_stands_alone_and_users_text_stays_text(folder):
    class Page(HTMLParser):
        tags, links, text = set(), [], ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)
            self.links += [value for name, value in attributes if name in ("src", "href")]

        def handle_data(self, data):
            self.text += data

    page = Page()
    page.feed((folder / "report.html").read_text())
    assert HOSTILE in page.text and "script" not in page.tags
    assert len(page.links) == 5 and all(link.startswith("data:image/svg") for link in page.links)
    assert not re.search(r"\{\{|nan%", page.text)
    figures = [ElementTree.parse(file).getroot() for file in (folder / "figures").iterdir()]
    assert [figure.tag.split("}")[1] for figure in figures] == ["svg"] * 5


def test_the_bit_experiments_report_their_campaigns(folder, report):
    faults = read_faults(folder / "campaigns" / "by-bit")
    for row in report["bits"]["flipped"]:
        tried = [fault for fault in faults if int(fault["bit"]) == row["bit"]]
        scores = [float(fault["rouge1"]) for fault in tried if fault["changed"] != "0"]
        assert (row["faults"], row["relevant"]) == (len(tried), len(scores))
        if scores:
            assert row["score"]["value"] == pytest.approx(sum(scores) / len(scores), abs=1e-5)
    assert report["bits"]["healthy_score"] > 0.7 and 30 in report["bits"]["critical"]
    means = {row["bit"]: row["mean"] for row in report["weights"]["bits"]}
    assert means[30] < 0.001 and means[29] > 0.999 and means[31] == pytest.approx(0.5, abs=0.02)
    assert len(report["places"]["cells"]) == 2 * 2 * 7


def test_the_data_set_is_balanced_and_the_detector_learnt_it(folder, report):
    records = read_lines(folder / "dataset.jsonl.gz")
    assert [record["label"] for record in records] == [0] * 120 + [1] * 120
    assert len({(r["input_id"], r.get("group")) for r in records}) == 240
    judged = ["--detector", folder / "detector.cled", "--threshold", 0.5, "--json"]
    assert json.loads(cled("eval", folder / "dataset.jsonl.gz", *judged).stdout)["auroc"] > 0.8
    assert set(report["detection"]["classifiers"]) == {"forest", "tuned_forest", "tree", "linear"}
    for classifier in report["detection"]["classifiers"].values():
        accuracy = classifier["unseen"]["accuracy"]
        assert accuracy["value"] > 0.5 and accuracy["low"] < accuracy["value"] < accuracy["high"]


def test_the_window_detector_stands_beside_the_forest(folder, report):
    windows = report["detection"]["windows"]["unseen"]
    assert windows["texts"] == 240 and windows["auroc"]["low"] > 0.5
    at_one_percent = f"{windows['recall_at_1_percent']['value']:.1%}"
    page = (folder / "report.html").read_text()
    assert re.search(f"The window detector</th>.*{re.escape(at_one_percent)}", page)
    judged = ["--detector", folder / "window-detector.cled", "--json"]
    assert json.loads(cled("eval", folder / "dataset.jsonl.gz", *judged).stdout)["auroc"] > 0.8


def test_harm_by_site_and_format_reports_its_campaign(folder, report):
    faults = read_faults(folder / "campaigns" / "by-site")
    rows = {" ".join(filter(None, map(row.get, KIND))): row for row in report["sites"]}
    assert len(rows) == 11 + 2 + 5 and sum(row["faults"] for row in rows.values()) == len(faults)
    scales = [fault for fault in faults if fault["fault"].endswith("q8_0:scale")]
    assert [int(fault["bit"]) for fault in scales] == list(range(16))
    harmful = sum(int(fault["harmful"]) for fault in scales) / (16 * 4)
    assert rows["weights q8_0 scale"]["harmful"]["value"] == pytest.approx(harmful) and harmful > 0
    assert "<th>deployment, drop-top</th>" in (folder / "report.html").read_text()


def test_protection_trades_generations_for_bad_answers(report):
    none, *guarded, twice = report["serving"]["schemes"]
    assert none["extra_generations"]["value"] == 0 and twice["extra_generations"]["value"] >= 1
    assert guarded and all(0 < scheme["extra_generations"]["value"] < 1 for scheme in guarded)
    assert all(scheme["bad_answers"] < none["bad_answers"] for scheme in [*guarded, twice])


def test_a_stopped_study_resumes_to_the_same_numbers(folder, report, tmp_path):
    shutil.copytree(folder / "campaigns", tmp_path / "campaigns")
    for journal in (tmp_path / "campaigns").glob("*/journal"):
        journal.write_bytes(journal.read_bytes()[: journal.stat().st_size // 2])
    lab(
        "study",
        *TINY,
        "--inputs",
        folder / "inputs.jsonl",
        *SIZE,
        "--out",
        tmp_path,
        "--threads",
        1,
    )
    resumed = json.loads((tmp_path / "report.json").read_text())
    assert resumed | {"timing": None} == report | {"timing": None}


def test_too_few_inputs_still_give_the_rest_of_the_report(tmp_path):
    small = ["study", *TINY, "--inputs", INPUTS, "--trials", 1, "--relevant", 3, "--out", tmp_path]
    lab(*small, "--estimate")
    assert not (tmp_path / "report.html").exists()
    assert "too small for a detector" in lab(*small).stderr
    assert "too little for a detector" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "detector.cled").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_a_study_of_each_format_resumes_to_its_numbers(tmp_path, version):
    stored = DATA / f"study-format-{version}"
    folder = shutil.copytree(DATA / "study-format-1", tmp_path / "old")
    lab("study", *TINY, "--inputs", INPUTS, "--trials", 1, "--relevant", 3, "--out", folder)
    before, after = (json.loads((one / "report.json").read_text()) for one in (stored, folder))
    assert (before["version"], after["version"]) == (version, 2)
    assert before["design"].items() <= after["design"].items()
    for part in before.keys() - {"version", "design", "model"}:
        assert after[part] == before[part], part


def test_the_data_set_takes_the_faults_that_are_asked_for(tmp_path):
    faults = ["--site", "deployment", "--kinds", "lost-tokens,drop-top"]
    size = ["--trials", 1, "--probe", 1, "--relevant", 6]
    lab("study", *TINY, "--inputs", INPUTS, *size, *faults, "--out", tmp_path)
    kinds = {r["fault"]["kind"] for r in read_lines(tmp_path / "dataset.jsonl.gz") if r["label"]}
    assert kinds == {"lost-tokens", "drop-top"}


def test_a_study_needs_references_and_replaces_no_stranger(tmp_path):
    arguments = ["study", *TINY, "--inputs", "-", "--out", tmp_path]
    assert "-:1: the record has no field" in refusal(*arguments, given='{"input": "a"}')
    (tmp_path / "report.html").write_text("mine")
    assert "would be replaced" in refusal(*arguments, given=INPUTS.read_text())
