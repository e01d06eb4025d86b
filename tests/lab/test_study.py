import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from conftest import DATA, cled, read_lines
from labs import INPUTS, TINY, lab, read_faults, refusal, write_inputs

HOSTILE = "<script>alert(1)</script>"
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


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item, (*path, key))


def untimed(report):
    return {path: value for path, value in leaves(report) if not {"time", "timing"} & set(path)}


def test_the_page_stands_alone_and_users_text_stays_text(folder):
    class Page(HTMLParser):
        tags, links, text = [], [], ""

        def handle_starttag(self, tag, attributes):
            self.tags.append(tag)
            self.links += [value for name, value in attributes if name in ("src", "href")]

        def handle_data(self, data):
            self.text += data

    page = Page()
    page.feed((folder / "report.html").read_text())
    assert HOSTILE in page.text and "script" not in page.tags
    assert page.links == ["data:,"] and page.tags.count("svg") == 7
    assert not re.search(r"\b(nan|inf)\b", (folder / "report.html").read_text().split("<h1>")[1])
    figures = [ElementTree.parse(file).getroot() for file in (folder / "figures").iterdir()]
    assert [figure.tag.split("}")[1] for figure in figures] == ["svg"] * 7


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
    faults += read_faults(folder / "campaigns" / "by-damage")
    rows = {row["name"]: row for row in report["sites"]}
    assert {"weights f32, 4 bits", "activations f32, stuck at 1"} < rows.keys()
    assert len(rows) == 11 + 2 + 5 + 6 and sum(row["faults"] for row in rows.values()) == len(
        faults
    )
    scales = [fault for fault in faults if fault["fault"].endswith("q8_0:scale")]
    assert [int(fault["bit"]) for fault in scales] == list(range(16))
    harmful = sum(int(fault["harmful"]) for fault in scales) / (16 * 4)
    assert rows["weights q8_0 scale"]["harmful"]["value"] == pytest.approx(harmful) and harmful > 0
    assert "<th>drop-top</th>" in (folder / "report.html").read_text()


def test_every_interval_has_a_width_and_every_share_has_one(report):
    found = dict(leaves(report))
    estimates = {path[:-1]: value for path, value in found.items() if path[-1] == "value"}
    means = {"score", "score_kept", "extra_generations"}
    for path, value in estimates.items():
        low, high = found[*path, "low"], found[*path, "high"]
        assert (low is None and path[-1] in means) or (low <= value <= high and low < high), path
    assert sum(value in (0, 1) for value in estimates.values()) > 20


def test_the_score_falls_as_the_bit_error_rate_rises(folder, report):
    faults = read_faults(folder / "campaigns" / "by-rate")
    for form in ("f32", "f16", "int8"):
        rows = [row for row in report["rates"] if row["format"] == form]
        assert len(rows) == 4 and rows[0]["score"]["value"] > rows[-1]["score"]["value"]
    scores = [float(f["rouge1"]) for f in faults if re.search("=0.01:.*int8", f["fault"])]
    assert rows[-1]["score"]["value"] == pytest.approx(sum(scores) / 3, abs=1e-5)


def test_the_authors_protocol_labels_a_run_of_inputs_from_each_fault(folder, report):
    lines = read_lines(folder / "campaigns" / "authors-protocol.jsonl.gz")
    healthy, errors = lines[:120], lines[120:]
    assert [line["label"] for line in lines] == [0] * 120 + [1] * 120
    assert [line["id"] for line in errors] == [f"{i // 4 + 1}/{i + 1}" for i in range(120)]
    authors = report["protocols"]["authors"]
    same = [
        error for error, line in zip(errors, healthy, strict=True) if error["text"] == line["text"]
    ]
    assert 0 < authors["unchanged"] <= len(same)
    assert (authors["their_split"]["texts"], authors["all"]["texts"]) == (48, 240)
    in_f1 = sum("wi_0" in error["fault"]["tensor"] for error in errors)
    assert authors["roles"]["W_F1"]["texts"] == in_f1
    assert authors["without"]["W_F1"]["texts"] == 240 - 2 * in_f1


def test_the_other_detectors_catch_what_they_can_see_at_their_cost(report):
    rivals = report["rivals"]
    schemes = {scheme["scheme"]: scheme for scheme in rivals["schemes"]}

    def caught(scheme, group):
        return schemes[scheme]["caught"][group]["value"]

    assert caught("nan", "deployment") == 0 < caught("nan", "weights") < caught("range", "weights")
    assert caught("range", "deployment") < 0.3 < 0.8 < caught("verify", "deployment")
    for group in rivals["harmful_runs"]:
        assert caught("verify", group) <= caught("verify_logprobs", group)
    request, scoring = rivals["generation"], schemes["verify_logprobs"]
    assert scoring["false_alarms"]["value"] == 0 == scoring["work"]["generated"]
    assert scoring["work"]["prefilled"] == request["prefilled"] + request["generated"]
    assert schemes["twice"]["work"] == request
    curve = [point["caught"]["value"] for point in rivals["curves"]["verify_logprobs"]]
    assert curve == sorted(curve) and curve[0] < curve[-1] == caught("verify_logprobs", "data set")


def test_protection_trades_generations_for_bad_answers(report):
    none, *guarded, twice = report["serving"]["schemes"]
    assert none["extra_generations"]["value"] == 0 and twice["extra_generations"]["value"] >= 1
    assert guarded and all(0 < scheme["extra_generations"]["value"] < 1 for scheme in guarded)
    assert all(scheme["bad_answers"] < none["bad_answers"] for scheme in [*guarded, twice])


def test_a_stopped_study_resumes_to_the_same_numbers(folder, report, tmp_path):
    campaigns = shutil.copytree(folder / "campaigns", tmp_path / "campaigns")
    for journal in [*campaigns.glob("*/journal"), campaigns / "signals"]:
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
    assert untimed(resumed) == untimed(report)


def test_too_few_inputs_still_give_the_rest_of_the_report(tmp_path):
    small = ["study", *TINY, "--inputs", INPUTS, "--trials", 1, "--relevant", 3, "--out", tmp_path]
    lab(*small, "--estimate")
    assert not (tmp_path / "report.html").exists()
    assert "too small for a detector" in lab(*small).stderr
    assert "too little for a detector" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "detector.cled").exists()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_study_of_each_format_resumes_to_its_numbers(tmp_path, version):
    stored = DATA / f"study-format-{version}"
    folder = shutil.copytree(DATA / "study-format-1", tmp_path / "old")
    lab("study", *TINY, "--inputs", INPUTS, "--trials", 1, "--relevant", 3, "--out", folder)
    before, after = (json.loads((one / "report.json").read_text()) for one in (stored, folder))
    assert (before["version"], after["version"]) == (version, 3)
    # Version 3 widened the intervals.
    spared = {"version", "model"} | ({"low", "high"} if version < 3 else set())
    kept = {path: value for path, value in leaves(before) if not spared & set(path)}
    assert kept.items() <= dict(leaves(after)).items()


def test_a_study_may_score_by_exact_match(tmp_path):
    inputs = write_inputs(tmp_path / "inputs.jsonl", 4)
    size = ["--trials", 2, "--relevant", 0, "--metric", "exact"]
    lab("study", *TINY, "--inputs", inputs, *size, "--out", tmp_path)
    bits = json.loads((tmp_path / "report.json").read_text())["bits"]
    assert bits["healthy_score"] == 1 > bits["raised"][0]["score"]["value"]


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
