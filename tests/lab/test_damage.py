"""Seeded damage and kills: a refusal or a recovery, and never other results."""

import random
import shutil
import subprocess
import time

import pytest
from conftest import BUILD, as_lines, cled, labelled_records
from labs import INPUTS, TINY, lab, results_of

INJECT = ["inject", *TINY, "--inputs", INPUTS, "--bits", "26-31", "--faults", 20]


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    lab(*INJECT, "--out", folder := tmp_path_factory.mktemp("campaign"))
    return folder


@pytest.mark.parametrize(
    "name", ["manifest.json", "inputs", "journal", "records.jsonl", "faults.csv"]
)
def test_a_damaged_campaign_is_refused_or_mended(campaign, tmp_path, name):
    whole, chance = (campaign / name).read_bytes(), random.Random(0)
    lab("dataset", campaign, "--out", expected := tmp_path / "expected.jsonl")
    for trial in range(30):
        folder, at = shutil.copytree(campaign, tmp_path / str(trial)), chance.randrange(len(whole))
        flipped = whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        (folder / name).write_bytes(flipped if trial % 3 else whole[:at])

        drawn = lab("dataset", folder, "--out", tmp_path / "drawn.jsonl", status=None)
        resumed = lab(*INJECT, "--out", folder, status=None)
        for done in (drawn, resumed):
            assert done.returncode == 0 or (done.returncode == 2 and str(folder) in done.stderr)
        if drawn.returncode == 0 and "not finished" not in drawn.stderr:
            assert (tmp_path / "drawn.jsonl").read_text() == expected.read_text(), at
        if resumed.returncode == 0:
            assert results_of(folder) == results_of(campaign), at


def test_killed_training_leaves_the_old_detector_or_the_new(tmp_path):
    (records := tmp_path / "records.jsonl").write_text(as_lines(labelled_records(2000)))
    arguments = ["train", records, "--set", "paper", "--out", out := tmp_path / "mine.cled"]
    start = time.monotonic()
    cled(*arguments)
    new, seconds, chance = out.read_bytes(), time.monotonic() - start, random.Random(0)
    for _ in range(12):
        out.write_bytes(b"old")
        with subprocess.Popen([BUILD / "cled", *arguments]) as process:
            time.sleep(chance.uniform(0.5, 1.1) * seconds)
            process.kill()
        assert out.read_bytes() in (b"old", new)
