import os

import pytest
from conftest import BUILD, as_lines
from scorers import ANSWER, DAMAGED, Scorer
from wires import PROMPT

import cled


def test_rows_and_files_are_verified_alike(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    rows = [{"id": n, "asked": PROMPT, "text": text} for n, text in enumerate([ANSWER, DAMAGED])]
    (file := tmp_path / "rows.jsonl").write_text(as_lines(rows))
    url, options = Scorer(rig).url, {"temperature": 0, "prompt_field": "asked"}
    found = cled.verify(rows, url, **options)
    assert [(one.verdict, one.byte) for one in found] == [
        ("clean", None),
        ("corrupted", DAMAGED.index(" tourists")),
    ]
    assert cled.verify(file, url, **options) == found
    with pytest.raises(cled.Error, match=r"records\[0\].*text_field"):
        cled.verify([{"answer": ANSWER}], url)
