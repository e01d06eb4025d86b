"""Parquet, Arrow and pandas, which only Python reads."""

from datetime import UTC, datetime

import pandas
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from conftest import cled as program
from conftest import labelled_records
from log_layouts import GOOD, LOOP, START, rows_in

import cled
import datasets


def verdicts(logs):
    return [(x.row, x.id, x.channel, x.text, x.score, x.time) for x in cled.scan(logs)]


@pytest.mark.parametrize("layout", ["chat", "sharegpt", "openai-batch", "langfuse", "otlp-strings"])
def test_tables_give_the_verdicts_of_their_rows(layout, tmp_path):
    rows = rows_in(layout)
    if layout == "otlp-strings":
        for row in rows:
            del row["resourceSpans"][0]["resource"]  # Parquet has no empty structs.
    table = pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    pyarrow.feather.write_feather(table, tmp_path / "t.feather")
    with pyarrow.ipc.new_stream(tmp_path / "t.arrow", table.schema) as stream:
        stream.write_table(table)
    for logs in (table, table.to_reader(), table.to_pandas(), *tmp_path.iterdir()):
        assert verdicts(logs) == verdicts(rows)


def test_a_columns_own_types_are_understood():
    when = datetime.fromtimestamp(START, UTC)
    frame = pandas.DataFrame(
        {"text": [GOOD.encode(), GOOD], "time": [when, None], "model": ["a", None]}
    )
    assert [(x.text, x.time, x.model) for x in cled.scan(frame)] == [
        (GOOD, START, "a"),
        (GOOD, None, None),
    ]


def test_training_takes_parquet_and_the_program_says_where_to_go(tmp_path):
    records = [record | {"group": None} for record in labelled_records(400)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := tmp_path / "t.parquet")
    assert cled.train(file, set="paper").auroc == cled.train(records, set="paper").auroc
    assert "cled.scan" in program("check", file, status=2).stderr
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(cled.Error, match=r"t\.parquet: not a whole Parquet"):
        list(cled.scan(file))


def test_results_line_up_with_any_index():
    frame = pandas.DataFrame({"text": [GOOD, LOOP, GOOD, None]}, index=[7, 3, 7, 0])
    kept, dropped = cled.clean(frame)
    assert kept.equals(frame.iloc[[0, 2]])
    assert dropped.cled_reasons.str[0].to_dict() == {3: "repetition", 0: "no_answer"}
    assert cled.clean(frame.text).kept.equals(kept.text)
    for logs in (frame[:3], frame.text[:3]):
        assert [(x.index, x.corrupted) for x in cled.scan(logs)] == [
            (7, False),
            (3, True),
            (7, False),
        ]


@pytest.mark.parametrize("make", [pyarrow.Table.from_pylist, datasets.Dataset.from_list])
def test_cleaning_gives_tables_of_the_same_kind(make):
    rows = [{"prompt": "When?", "completion": text} for text in (GOOD, LOOP, GOOD)]
    table = make(rows)
    kept, dropped = cled.clean(table)
    assert type(kept) is type(dropped) is type(table) and kept.column_names == table.column_names
    assert (len(kept), dropped.to_pandas().cled_index.tolist()) == (2, [1])
    assert [len(side) for side in cled.clean(kept)] == [2, 0]
    assert [len(side) for side in cled.clean(dropped)] == [0, 1]
