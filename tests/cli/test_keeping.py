"""`cled check --keep FILE --drop FILE`."""

import csv
import gzip
import json

import pytest
from conftest import as_lines, cled, disk_of, parse_lines
from log_layouts import EXCHANGES, FLAGGED, GOOD, LOOP, as_table, rows_in

BAD = {name for name, _ in FLAGGED}
ROWS = rows_in("chat")
KEPT, DROPPED = ([row for row in ROWS if (row["id"] in BAD) == bad] for bad in (False, True))


def sort(folder, name, content, *options, status=1, suffix=None):
    (folder / name).write_bytes(content.encode())
    outputs = [folder / f"{side}{suffix or name}" for side in ("kept-", "dropped-")]
    cled(
        "check",
        name,
        "--keep",
        outputs[0],
        "--drop",
        outputs[1],
        *options,
        cwd=folder,
        status=status,
    )
    return [file.read_bytes() for file in outputs]


def test_lines_come_out_byte_for_byte(tmp_path):
    good = f'{{ "n":1.50, "text" :"{GOOD} \\u00e9"}}\r\n'
    bad = f'{{"text": "{LOOP}"}}\r\n'
    kept, dropped = sort(tmp_path, "a.jsonl", good + bad + "\r\n" + good.rstrip())
    assert (kept.decode(), dropped.decode()) == (good + good.rstrip() + "\n", bad)
    kept, dropped = sort(tmp_path, "a.txt", f"{GOOD}\n{LOOP}\n", "--lines")
    assert (kept.decode(), dropped.decode()) == (GOOD + "\n", LOOP + "\n")


def test_a_conversation_goes_if_any_of_its_texts_is_flagged(tmp_path):
    assert sort(tmp_path, "a.jsonl", as_lines(ROWS)) == [
        as_lines(r).encode() for r in (KEPT, DROPPED)
    ]


def test_an_array_stays_one_unless_the_name_asks_for_lines(tmp_path):
    array = json.dumps(ROWS, indent=2)
    assert list(map(json.loads, sort(tmp_path, "a.json", array))) == [KEPT, DROPPED]
    packed = sort(tmp_path, "a.json", array, suffix="a.jsonl.gz")
    assert [parse_lines(gzip.decompress(data).decode()) for data in packed] == [KEPT, DROPPED]
    assert json.loads(sort(tmp_path, "a.json", json.dumps(KEPT), status=0)[1]) == []


def test_a_table_keeps_its_header_and_its_dialect(tmp_path):
    def saved(exchanges):
        rows = [{"Text": one.content, "Note": "a;b"} for one in exchanges]
        return "\ufeff" + as_table(rows, delimiter=";", quoting=csv.QUOTE_ALL)

    plain = EXCHANGES[:5]
    sides = [[one for one in plain if (one.id in BAD) == bad] for bad in (False, True)]
    assert sort(tmp_path, "a.csv", saved(plain)) == [saved(side).encode() for side in sides]


def test_what_has_no_verdict_is_not_kept(tmp_path):
    good, failed, broken = as_lines([{"text": GOOD}]), '{"error": "timeout"}\n', '{"text": \n'
    outputs = sort(tmp_path, "a.jsonl", failed + good + broken, status=2)
    assert outputs == [good.encode(), (failed + broken).encode()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.jsonl", "--drop", "a.jsonl"], "also read"),
        ([".", "--drop", "b.csv"], "also read"),
        (["a.jsonl", "--drop", "./old"], "both name it"),
        (["a.jsonl", "--drop", "new.csv"], "same extension"),
        (["a.jsonl", "--drop", "new.zst"], "cannot write .zst"),
        (["a.jsonl", "b.csv"], "cannot share a file"),
        (["a.jsonl", "missing.jsonl"], "not written"),
        (["a.jsonl", "--prompt-field", "nothing"], "not written"),
        (["-"], "has no rows"),
    ],
)
def test_nothing_is_written_unless_all_can_be(tmp_path, arguments, message):
    files = {"a.jsonl": as_lines(ROWS), "b.csv": "text\nYes.\n", "old": "old"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert message in cled("check", *arguments, "--keep", "old", cwd=tmp_path, status=2).stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_a_full_disk_leaves_no_half_file(tmp_path):
    options = {"given": as_lines(ROWS), "preexec_fn": disk_of(100), "status": 2}
    assert "free some space" in cled("check", "--jsonl", "--keep", tmp_path / "k", **options).stderr
    assert not list(tmp_path.iterdir())
