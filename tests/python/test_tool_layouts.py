"""The logs of data sets, evaluations, agents and tracers, and what is read across rows."""

import json
from dataclasses import replace

import pytest
from conftest import as_lines, parse_lines
from conftest import cled as program
from log_layouts import (
    EXCHANGES,
    FLAGGED,
    FORMS,
    GOOD,
    LOOP,
    START,
    Exchange,
    anthropic,
    completion,
    litellm,
    message,
    openai_batch,
)
from tool_layouts import TOOL_LAYOUTS, fits, subtitles

import cled

ONE, LOOPS = Exchange("one"), Exchange("loops", LOOP)
TOOLS = [{"type": "function", "function": {"name": "other"}}]


def read(logs, **options):
    return [(one.channel, one.text, one.corrupted) for one in cled.scan(logs, **options)]


def kinds(logs):
    return [one.reasons[0].kind if one.corrupted else None for one in cled.scan(logs)]


@pytest.mark.parametrize("layout", TOOL_LAYOUTS)
def test_each_text_is_read_once_as_it_was_written(layout, tmp_path):
    name, holds, write = TOOL_LAYOUTS[layout]
    exchanges = [one for one in EXCHANGES if fits(one, holds)]
    expected = [
        (channel, text, (one.id, channel) in FLAGGED)
        for one in exchanges
        for channel, text in one.texts()
    ]
    rows = write(exchanges)
    assert read(rows) == read(rows, layout=name) == expected
    tables = ["semicolons.csv"] * (name in ("alpaca", "completion") or layout == "openinference")
    for file in ("log.ndjson", "indented.JSON.gz", "values.json", *tables):
        (tmp_path / file).write_bytes(FORMS[file](rows))
        assert read(tmp_path / file) == expected, file
    (unnamed := tmp_path / "log.txt").write_bytes(FORMS["log.ndjson"](rows))
    assert read(unnamed) == expected


def test_the_help_lists_the_layouts_and_a_forced_one_takes_no_other():
    listed = program("check", "--help").stdout
    assert all(name in listed for name, _, _ in TOOL_LAYOUTS.values())
    with pytest.raises(cled.Error, match="not in the layout gemini"):
        read([completion(ONE)], layout="gemini")
    with pytest.raises(cled.Error, match="no layout gemeni; give layout one of alpaca"):
        read([completion(ONE)], layout="gemeni")


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": ONE.prompt, "chosen": GOOD, "rejected": LOOP},
        {"chosen": [*ONE.asked, message(ONE)], "rejected": [*ONE.asked, message(LOOPS)]},
        {"prompt": ONE.asked, "chosen": [message(ONE)], "rejected": [message(LOOPS)]},
        {
            side: f"\n\nHuman: When?\n\nAssistant: Soon.\n\nHuman: When?\n\nAssistant: {text}"
            for side, text in (("chosen", GOOD), ("rejected", LOOP))
        },
    ],
)
def test_both_sides_of_a_preference_are_answers(row):
    assert [(x.turn, x.text, x.corrupted) for x in cled.scan([row])] == [
        (1, GOOD, False),
        (2, LOOP, True),
    ]


@pytest.mark.parametrize("form", ["srt", "vtt", "tsv"])
@pytest.mark.parametrize("name", ["talk.{}", "talk.txt"])
def test_cues_are_one_transcript(tmp_path, form, name):
    healthy = ["The committee agreed to", "publish its report on Tuesday,", "after a short debate."]
    file = tmp_path / name.format(form)
    file.write_text(subtitles(healthy, form), encoding="utf-8-sig", newline="\r\n")
    assert read(file) == [("content", GOOD, False)]
    file.write_text(subtitles(healthy + ["Thank you for watching."] * 39, form))
    assert kinds(file) == ["repetition"]


def test_a_table_is_of_cues_if_its_times_are_no_dates(tmp_path):
    (file := tmp_path / "t.csv").write_text(" Start ,End,Text,Note\n0,1.5,It is,a\n1.5,3,due.,b\n")
    assert [one.text for one in cled.scan(file)] == ["It is due."]
    file.write_text(f"start,end,text\n{START},{START},Yes.\n{START},{START},No.\n")
    assert [one.text for one in cled.scan(file)] == ["Yes.", "No."]


def test_a_row_gets_the_verdicts_that_only_the_proxy_had():
    def ended(**choice):
        return {"choices": [completion(ONE)["choices"][0] | choice]}

    calls = completion(EXCHANGES[-2])
    rows = [
        ended(matched_stop="NaN happened"),
        ended(finish_reason="repetition"),
        {"text": GOOD, "finish_reason": "repetition"},
        {"request": {"messages": ONE.asked, "tools": TOOLS}, "response": calls},
        litellm(EXCHANGES[-2]) | {"model_parameters": {"tools": TOOLS}},
        {"messages": [*ONE.asked, calls["choices"][0]["message"]], "tools": TOOLS},
    ]
    assert kinds(rows) == ["server_nan", *["server_repetition"] * 2, *["unknown_tool"] * 6]


def test_a_reply_under_an_unknown_name_is_an_error(tmp_path):
    history = [*ONE.asked, message(ONE), ONE.asked[1]]
    for reply in (LOOP, "", {"said": GOOD}, "!!!!!!"):
        with pytest.raises(cled.Error, match=r"may be in got; point text_field"):
            read([{"messages": history, "got": reply}])
    rows = [{"messages": history, "got": LOOP}]
    assert read(rows, text_field="got") == [("content", LOOP, True)]
    assert read(rows, layout="chat") == [("content", GOOD, False)]
    assert len(read([{"messages": history, "set": "train-1", "at": "2026-01-31 09:30"}])) == 1
    options = {"given": as_lines(rows), "status": 2}
    assert "not written" in program("check", "--keep", tmp_path / "kept", **options).stderr


def agents_log(conversations, turns):
    """The conversations take turns. Only gpu-1 loops, and it writes the second answer of each."""
    history = [[] for _ in range(conversations)]
    for turn in range(turns):
        for number, messages in enumerate(history):
            messages.append({"role": "user", "content": f"When is report {number} due?"})
            messages.append(message(LOOPS if turn == 1 else ONE))
            system = {"role": "system", "content": f"It is {turn} o'clock."}
            yield {"messages": [system, *messages], "replica": f"gpu-{turn}"}


def test_an_agents_earlier_turns_count_once_and_for_their_own_replica(tmp_path):
    (log := tmp_path / "log.jsonl").write_text(as_lines(agents_log(300, 4)))
    expected = [(f"gpu-{turn}", turn == 1) for turn in range(4) for _ in range(300)]
    assert [(one.replica, one.corrupted) for one in cled.scan(log)] == expected
    done = program("check", log, "--json", "--keep", tmp_path / "kept", status=1)
    assert [(x["replica"], x["verdict"] != "clean") for x in parse_lines(done.stdout)] == expected
    assert "Kept 300 rows" in done.stderr


def test_conversations_that_only_begin_alike_count_in_full():
    turns = [*ONE.asked, message(ONE), ONE.asked[1]]
    rows = [{"messages": [*turns, message(one)]} for one in (ONE, LOOPS, ONE)]
    assert len(read(rows)) == 6


@pytest.mark.parametrize(
    "mark", ["skipped 9000 chars) ...", "skipped 9000 chars. It is a safeguard) ..."]
)
def test_what_litellm_has_truncated_is_judged_by_its_ends(mark):
    def stored(text, calls=()):
        row = litellm(Exchange("", text, calls=calls))
        row["response"]["usage"] = {"completion_tokens": 3000}
        return row

    gap = f"... (litellm_truncated {mark}"
    healthy = f"{GOOD} The mayor thank{gap}ting was closed at nine, and the minutes will follow."
    rows = [stored(healthy), stored(GOOD + gap + LOOP), stored(None, ({"query": healthy},))]
    assert kinds(rows) == [None, "repetition", None]
    ends = [stored(GOOD + gap + "!" * 2000), stored(None, ({"query": GOOD + gap + LOOP},))]
    assert None not in kinds(ends)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"candidates": [{"content": {"parts": [{"text": "The"}]}}]}, "like a piece of a stream"),
        ({"schemaType": "ModelInvocationLog", "output": {"outputBodyS3Path": "s3://b"}}, "in S3"),
        (
            {"context.span_id": "a", "attributes.llm.output_messages": "[{'a': 1}]"},
            "as Python prints",
        ),
    ],
)
def test_an_answer_that_the_row_does_not_hold_whole_is_an_error(row, message):
    with pytest.raises(cled.Error, match=message):
        read([completion(ONE), row])


def test_a_models_own_json_is_not_taken_for_a_call():
    output = json.dumps({"type": "phone_call", "summary": LOOP})
    assert read([{"type": "GENERATION", "output": output}]) == [("content", output, True)]


def test_a_batchs_results_are_joined_to_its_requests(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text(as_lines(rows))
        return tmp_path / name

    calls = replace(EXCHANGES[-2], calls=EXCHANGES[-2].calls[:1])
    body = {"messages": ONE.asked, "tools": TOOLS}
    asked = write("in.jsonl", [{"custom_id": calls.id, "body": body}])
    results = write("out.jsonl", [openai_batch(calls), openai_batch(ONE)])
    assert kinds(results) == [None, None]
    assert (
        kinds([asked, results])
        == kinds([results, asked])
        == kinds(tmp_path)
        == ["unknown_tool", None]
    )
    write("in-2.jsonl", [{"custom_id": calls.id, "body": body | {"model": "another"}}])
    assert kinds(tmp_path) == [None, None], "two requests have that id"

    params = {"messages": ONE.asked[1:], "tools": [{"name": "other"}]}
    result = {"type": "succeeded", "message": anthropic(calls)}
    asked = write("in.jsonl", [{"custom_id": "a", "params": params}])
    assert kinds([write("out.jsonl", [{"custom_id": "a", "result": result}]), asked]) == [
        "unknown_tool"
    ]


def test_a_tsv_file_may_be_quoted_or_not(tmp_path):
    texts = ['"Yes, she said', "It is due.", 'A nail of 5"', *[GOOD] * 20000, '"No', "Never"]
    (file := tmp_path / "t.tsv").write_text("id\ttext\n" + "".join(f"1\t{t}\n" for t in texts))
    assert [one.text for one in cled.scan(file)] == texts
    file.write_text('id\ttext\n1\t"def f():\n\treturn ""a"""\n2\tYes\n')
    assert [one.text for one in cled.scan(file)] == ['def f():\n\treturn "a"', "Yes"]
    file.write_text('text\n"Yes, she said\nA nail of 5"\n')
    with pytest.raises(cled.Error, match=r"t\.tsv:2: the quotation marks may hold one text"):
        read(file)


def test_a_report_can_go_by_a_step(tmp_path):
    rows = [
        {"text": LOOP if step >= 150 and n else GOOD, "step": step, "time": START}
        for step in range(200)
        for n in range(3)
    ]
    numbers = cled.write_report(rows[::-1], page := tmp_path / "page.html", step_field="step")
    (finding,) = numbers["findings"]
    assert finding["began"]["step"] == 150 and "since about step 150." in finding["says"]
    assert (numbers["first_step"], numbers["last_step"], numbers["first_time"]) == (0, 199, None)
    assert numbers["over_time"][0]["from"] == 0 and "The flagged share by step" in page.read_text()
    epochs = as_lines(row | {"step": str(row["step"] / 1000)} for row in rows)
    printed = json.loads(program("report", "--json", "--step-field", "step", given=epochs).stdout)
    assert printed["findings"][0]["began"]["step"] == 0.15 and len(printed["over_time"]) >= 8
