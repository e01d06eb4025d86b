import json
import logging
import threading

import pytest
from conftest import as_lines, parse_lines
from conftest import cled as program
from log_layouts import EXCHANGES as ALL
from log_layouts import FORMS, GOOD, LOOP, START, completion, fleet_log, rows_in
from openai.types.chat import ChatCompletion

import cled


def test_a_scan_gives_the_programs_verdicts_on_files_and_on_rows(tmp_path, caplog):
    rows = rows_in("litellm")
    (file := tmp_path / "table.csv").write_bytes(FORMS["table.csv"](rows))
    printed = parse_lines(program("check", file, "--json", status=1).stdout)
    expected = [(x["id"], x["channel"], x["verdict"] == "corrupted", x["replica"]) for x in printed]
    caplog.set_level(logging.INFO, "cled")
    for logs in (file, str(file), [file], tmp_path, rows, iter(rows)):
        found = list(cled.scan(logs))
        assert [(x.id, x.channel, x.corrupted, x.replica) for x in found] == expected
        assert [x.score for x in found] == pytest.approx([x["score"] for x in printed])
        assert [x.text for x in found] == [text for one in ALL for _, text in one.texts()]
    assert (found[1].file, found[1].row, found[1].time) == (None, 2, START + 60)
    assert "recognised LiteLLM logs" in caplog.text


def test_a_clients_replies_are_rows():
    replies = [ChatCompletion.model_validate(completion(one)) for one in ALL[:2]]
    assert [one.corrupted for one in cled.scan(replies)] == [False, True]


def test_offsets_index_the_text():
    (found,) = cled.scan(["Привет, это ответ на ваш вопрос. " + "<pad>" * 9])
    assert found.reasons == cled.check(found.text).reasons


def test_rows_are_read_lazily_and_on_the_callers_thread():
    def endless():
        while True:
            assert threading.current_thread() is threading.main_thread()
            yield {"answer": GOOD}

    assert not next(cled.scan(endless(), text_field="answer")).corrupted


def test_errors_speak_of_rows_and_arguments():
    rows = [{"text": GOOD}, {"answer": LOOP}, {"text": LOOP}]
    with pytest.raises(cled.Error, match=r"^records\[1\]: .* point text_field"):
        list(cled.scan(rows))
    errors = []
    assert [one.row for one in cled.scan(rows, on_error=errors.append)] == [1, 3]
    assert len(errors) == 1
    with pytest.raises(cled.Error, match=r"^prompt_field: no record has the field q; .* /text"):
        list(cled.scan(rows[:1], prompt_field="q"))
    with pytest.raises(TypeError, match="text_feild"):
        cled.scan(rows, text_feild="answer")


def test_an_error_of_the_callers_own_comes_through():
    with pytest.raises(ZeroDivisionError):
        list(cled.scan({"text": str(1 / n)} for n in (1, 0)))


def test_the_report_is_the_programs(tmp_path):
    rows = fleet_log(2000, lambda index, replica, _: index > 1000 and replica == "gpu-1")
    (log := tmp_path / "log.jsonl").write_text(as_lines(rows))
    printed = program("report", log, "--json", "--no-text", "--out", tmp_path / "theirs").stdout
    assert cled.write_report(log, tmp_path / "ours", text=False) == json.loads(printed)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_strings_that_all_name_files_are_an_error(tmp_path):
    (file := tmp_path / "log.jsonl").write_text(as_lines([{"text": LOOP}]))
    for function in (cled.scan, cled.train, cled.calibrate):
        with pytest.raises(cled.Error, match="all name files"):
            function([str(file)] * 2)
    assert [one.text for one in cled.scan([str(file), GOOD])] == [str(file), GOOD]


def test_cleaning_a_list_gives_the_rows_and_the_reasons():
    rows = [{"text": GOOD}, {"text": LOOP}, {"text": None}, {"text": GOOD, "n": 4}]
    kept, dropped = cled.clean(rows)
    assert kept == [rows[0], rows[3]]
    assert [(row["cled_index"], row["cled_reasons"][0]) for row in dropped] == [
        (1, "repetition"),
        (2, "no_answer"),
    ]
    with pytest.raises(cled.Error, match="The fields are /answer"):
        cled.clean([{"answer": GOOD}])
