"""The recipe for the authors' protocol, on a folder in their layout that the lab writes."""

import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, read_lines
from labs import INPUTS, TINY, lab, refusal, write_inputs

FAULTY = "cnn_output_predict_single_fi_bit_100times.txt"
HEALTHY = "cnn_output_predict_fault_free.txt"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocol")
    inputs = write_inputs(folder / "inputs.jsonl", 130)
    size = ["--relevant", 20, "--bits", 30, "--roles", "W_V,W_O,W_Q"]
    lab("inject", *TINY, "--inputs", inputs, *size, "--out", folder / "run")
    lab("dataset", folder / "run", "--paper-layout", "--out", folder / "data" / "cnn")
    return folder


def protocol(data):
    command = [ROOT / "recipes" / "paper_protocol.py", data, "--program", BUILD / "cled"]
    return subprocess.run([sys.executable, *command], capture_output=True, text=True)


def lines_of(file):
    return file.read_text().split("\n")[:-1]


def test_the_layout_has_every_input_under_each_relevant_fault(folder):
    sizes = {file.name: len(lines_of(file)) for file in (folder / "data").iterdir()}
    assert sizes == {
        FAULTY: 20 * 130,
        **dict.fromkeys([HEALTHY, "cnn_input_text.txt", "cnn_output_reference.txt"], 130),
    }
    records = read_lines(folder / "run" / "records.jsonl")
    texts = {(r.get("group"), r["input_id"]): r["text"] for r in records}
    faults = dict.fromkeys(r["group"] for r in records if r["label"])
    assert lines_of(folder / "data" / FAULTY) == [
        texts.get((fault, i), texts[None, i]) for fault in faults for i in range(130)
    ]


def test_the_recipe_takes_a_run_from_each_fault_and_tests_every_fifth_line(folder, tmp_path):
    done = protocol(folder / "data")
    name, tested, accuracy, *_, unchanged, theirs = done.stdout.splitlines()[1].split("\t")
    assert (name, tested, theirs) == ("cnn", "52", "93.43%") and float(accuracy[:-1]) > 60
    healthy, faulty = (lines_of(folder / "data" / one) for one in (HEALTHY, FAULTY))
    same = sum(faulty[i // 7 * 130 + i] == healthy[i] for i in range(130))
    assert same > 0 and unchanged == f"{same / 130:.2%}"

    for one in (HEALTHY, FAULTY):
        saved = (folder / "data" / one).read_bytes().replace(b"\n", b"\r\n")
        (tmp_path / one).write_bytes(b"\xef\xbb\xbf" + saved)
    assert protocol(tmp_path).stdout == done.stdout


def test_a_folder_or_a_campaign_that_does_not_fit_is_refused(folder, tmp_path):
    assert "name another folder" in protocol(tmp_path).stderr
    shutil.copy(folder / "data" / HEALTHY, tmp_path)
    assert f"{FAULTY} is missing" in protocol(tmp_path).stderr
    (tmp_path / FAULTY).write_text("one\n" * 131)
    assert "131 lines are no multiple of the 130" in protocol(tmp_path).stderr

    size = ["--relevant", 1, "--bits", 30, "--inputs-per-fault", 2]
    lab("inject", *TINY, "--inputs", INPUTS, *size, "--out", run := tmp_path / "run")
    message = refusal("dataset", run, "--paper-layout", "--out", tmp_path / "x")
    assert "without --inputs-per-fault" in message
