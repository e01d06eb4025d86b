"""Other people's logs, read with no flags."""

import json
from dataclasses import replace

import pytest
from conftest import as_lines, cled, labelled_records, parse_lines
from log_layouts import (
    EXCHANGES,
    FLAGGED,
    FORMS,
    GOOD,
    LAYOUTS,
    LOOP,
    SYSTEM,
    Exchange,
    completion,
    langfuse,
    litellm,
    message,
    openai_batch,
    otlp,
    printed_span,
    rows_in,
    span_attributes,
)

ONE = Exchange("one")


def checked(rows, *options, status=None):
    done = cled("check", "--jsonl", "--json", *options, given=as_lines(rows), status=status)
    return parse_lines(done.stdout)


def verdicts(rows, *options):
    return [(line["channel"], line["verdict"]) for line in checked(rows, *options)]


def as_records(knows):
    """What a layout that knows so much of each answer must be equal to."""
    for one in EXCHANGES:
        for channel, text in one.texts():
            record = {"id": one.id, "text": text, "channel": channel}
            if "prompt" in knows:
                record["prompt"] = f"{SYSTEM}\n\n{one.prompt}"
            if "ending" in knows and len(one.texts()) == 1 and not one.calls:
                record["finish_reason"] = "stop"
            origin = {"model": one.model, "replica": one.replica, "time": one.iso}
            yield (
                record,
                {"turn": 1, "channel": channel} | {k: origin[k] for k in origin if k in knows},
            )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_conversations_get_the_same_verdicts_in_every_layout_and_form(layout, tmp_path):
    name, knows, _ = LAYOUTS[layout]
    records, origins = zip(*as_records(knows), strict=True)
    expected = [line | origin for line, origin in zip(checked(records), origins, strict=True)]
    assert {(x["id"], x["channel"]) for x in expected if x["verdict"] == "corrupted"} == FLAGGED
    for file, encode in FORMS.items():
        if layout.startswith("otlp") and file.endswith("sv"):
            continue  # No tool writes a whole batch of spans into a cell.
        (tmp_path / file).write_bytes(encode(rows_in(layout)))
        done = cled("check", file, "--json", cwd=tmp_path, status=1)
        assert parse_lines(done.stdout) == expected, file
        assert f"{file}: recognised {name}" in done.stderr


def test_each_turn_of_the_assistant_is_judged_and_no_other():
    turns = [("system", LOOP), ("user", "When?"), ("assistant", GOOD), ("user", "Again?")]
    turns += [("assistant", LOOP), ("user", LOOP)]
    messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in turns]
    for row in ({"messages": messages}, messages):
        found = [(line["turn"], line["verdict"]) for line in checked([row], status=1)]
        assert found == [(1, "clean"), (2, "corrupted")]


def test_each_turn_has_those_before_it_as_its_prompt():
    said = [f"{GOOD} It is number {n}." for n in range(40)]
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(said)]
    records = [{"text": said[n], "prompt": "\n\n".join(said[:n])} for n in range(1, 40, 2)]
    assert [x["score"] for x in checked([messages])] == [x["score"] for x in checked(records)]


def test_a_table_of_messages_has_one_a_row():
    rows = [{"role": "user", "content": LOOP}, message(ONE), message(Exchange("", LOOP))]
    assert verdicts(rows) == [("content", "clean"), ("content", "corrupted")]


def test_a_log_of_requests_has_only_its_reply_judged():
    history = [*ONE.asked, {"role": "assistant", "content": LOOP}, *ONE.asked[1:]]
    assert verdicts([litellm(ONE) | {"messages": history}]) == [("content", "clean")]


def test_each_choice_is_an_answer():
    reply = completion(ONE)
    reply["choices"].append({"index": 1, "message": message(Exchange("", LOOP))})
    assert [(x["turn"], x["verdict"]) for x in checked([reply])] == [(1, "clean"), (2, "corrupted")]


def test_a_blank_is_fine_where_the_proxy_takes_it_so():
    blank = message(Exchange("", None))
    after_a_tool = {"messages": [*ONE.asked, {"role": "tool", "content": "Done."}, blank]}
    refusal = {"messages": [*ONE.asked, blank | {"refusal": "I cannot help with that."}]}
    spent = completion(Exchange("", "", reasoning=GOOD))
    spent["choices"][0]["finish_reason"] = "length"
    assert verdicts([after_a_tool, refusal, spent]) == [("reasoning", "clean")]


def test_tokens_count_against_a_text_only_if_they_are_all_its_own():
    usage = {"completion_tokens": 900}
    padded = completion(ONE) | {"usage": usage}
    hidden = padded | {"usage": usage | {"completion_tokens_details": {"reasoning_tokens": 880}}}
    traced = langfuse(ONE) | {"usageDetails": {"output": 900, "output_reasoning_tokens": 880}}
    span = otlp(ONE, span_attributes(ONE) | {"gen_ai.usage.output_tokens": 900})
    found = [line["verdict"] for line in checked([padded, hidden, traced, span])]
    assert found == ["corrupted", "clean", "clean", "clean"]


ERROR = {"message": "overloaded", "type": "server_error"}


@pytest.mark.parametrize(
    "failed",
    [
        openai_batch(ONE) | {"response": None, "error": ERROR},
        openai_batch(ONE) | {"response": {"status_code": 500, "body": {"error": ERROR}}},
        {"custom_id": "a", "result": {"type": "errored", "error": ERROR}},
        {"custom_id": "a", "result": {"type": "expired"}},
        litellm(ONE) | {"status": "failure", "response": {}, "error_str": "Timeout"},
        langfuse(ONE) | {"level": "ERROR", "output": None},
        printed_span(ONE) | {"status": {"status_code": "ERROR"}},
        {"request": {"messages": ONE.asked}, "response": {"error": ERROR}},
        {"type": "error", "error": ERROR},
        {"text": None, "error": "timeout"},
    ],
)
def test_a_failed_request_is_counted_and_is_no_error(failed):
    done = cled("check", "--jsonl", given=as_lines([failed, completion(ONE)]))
    assert "1 text: 1 clean, 0 corrupted; 1 failed request" in done.stderr


def test_rows_with_no_answer_are_passed_over_unless_all_are_such():
    agent = span_attributes(ONE) | {"gen_ai.operation.name": "invoke_agent"}
    rows = [
        litellm(ONE) | {"call_type": "aembedding", "response": {"data": [{"embedding": [0.5]}]}},
        litellm(replace(ONE, content="redacted-by-litellm")),
        langfuse(ONE) | {"type": "SPAN"},
        otlp(ONE, {"gen_ai.operation.name": "chat"}),
        otlp(ONE, agent),
        {"messages": ONE.asked},
    ]
    done = cled("check", "--jsonl", given=as_lines([*rows, completion(ONE)]))
    assert "1 text: 1 clean, 0 corrupted; 6 rows with no answer" in done.stderr
    assert (
        "no row holds the text" in cled("check", "--jsonl", given=as_lines(rows), status=2).stderr
    )


def test_the_pieces_of_a_stream_are_not_taken_for_blank_answers():
    chunk = {"object": "chat.completion.chunk", "choices": [{"delta": {"role": "assistant"}}]}
    assert checked([chunk], status=2) == []


def test_langfuse_outputs_may_be_text_or_the_models_own_json():
    outputs = [GOOD, {"summary": GOOD}, json.dumps({"content": LOOP}), [GOOD, LOOP]]
    found = [line["verdict"] for line in checked(langfuse(ONE) | {"output": o} for o in outputs)]
    assert found == ["clean", "clean", "corrupted", "corrupted"]


def test_a_page_of_an_api_is_its_rows():
    page = {"data": rows_in("langfuse"), "meta": {"page": 1}}
    assert checked([page]) == checked(rows_in("langfuse"))


def test_spans_with_numbered_attributes():
    attributes = {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "When?",
        "gen_ai.completion.0.content": LOOP,
        "gen_ai.completion.1.tool_calls.0.arguments": '{"query": "minutes"}',
    }
    assert verdicts([otlp(ONE, attributes)]) == [("content", "corrupted"), ("arguments", "clean")]


def test_a_replicas_address_loses_its_secrets():
    row = litellm(replace(ONE, replica="https://me:secret@gpu-1:8000/v1?key=secret"))
    assert checked([row])[0]["replica"] == "https://gpu-1:8000/v1"


@pytest.mark.parametrize(
    "time",
    [
        1769851800,
        1769851800000,
        "1769851800000000000",
        20260131093000,
        "202601310930",
        "20260131T093000Z",
        "2026-01-31T09:30:00Z",
        "2026-01-31 09:30",
        "2026/01/31 09:30:00,000",
        "2026-01-31T15:00:00.000+05:30",
        "2026-01-31 01:30:00 -0800",
    ],
)
def test_times_as_logs_write_them(time):
    assert checked([langfuse(ONE) | {"startTime": time}])[0]["time"] == "2026-01-31T09:30:00Z"


def test_a_field_flag_adds_to_a_layout():
    row = completion(ONE) | {"meta": json.dumps({"host": "gpu-7"}), "q": ONE.asked}
    (line,) = checked([row], "--replica-field", "/meta/host", "--prompt-field", "q")
    assert (line["replica"], line["model"]) == ("gpu-7", "small-1")
    assert line["score"] == checked([litellm(ONE)])[0]["score"]


@pytest.mark.parametrize("pointer", ["/got", "/got/choices/0/message/content"])
def test_a_pointer_into_a_reply_reads_its_calls_too(pointer):
    rows = [{"got": completion(one)} for one in EXCHANGES[-2:]] + [{"error": ERROR}]
    found = [line["verdict"] for line in checked(rows, "--text-field", pointer, status=1)]
    assert found == ["clean", "clean", "corrupted"]


def test_an_id_keeps_all_its_digits():
    assert [x["id"] for x in checked({"id": n, "text": GOOD} for n in (2**100, -7))] == [2**100, -7]


def test_every_command_that_takes_records_takes_logs(tmp_path):
    records = list(labelled_records(1000))
    turns = ([{"role": "assistant", "content": record["text"]}] for record in records)
    rows = [r | {"text": None, "messages": m} for r, m in zip(records, turns, strict=True)]
    results = []
    for file, given in (("log.jsonl", records), ("table.csv", records), ("array.json", rows)):
        (tmp_path / file).write_bytes(FORMS[file](given))
        cled("train", file, "--set", "paper", "--out", "trained", cwd=tmp_path)
        cled("calibrate", file, "--out", "calibrated", cwd=tmp_path)
        features = parse_lines(cled("features", file, "--json", cwd=tmp_path).stdout)
        detectors = [(tmp_path / name).read_bytes() for name in ("trained", "calibrated")]
        figures = cled("eval", file, cwd=tmp_path).stdout
        results.append((detectors, figures, [line["features"] for line in features]))
    assert results[0] == results[1] == results[2]


def test_a_conversation_labelled_corrupted_blames_only_its_last_text():
    turns = [*ONE.asked, message(ONE), *ONE.asked[1:]]
    rows = [
        {"label": n, "messages": [*turns, message(Exchange("", [GOOD, LOOP][n]))]} for n in (0, 1)
    ]
    figures = json.loads(cled("eval", "--jsonl", "--json", given=as_lines(rows)).stdout)
    assert (figures["healthy"], figures["corrupted"], figures["recall"]) == (2, 1, 1)
