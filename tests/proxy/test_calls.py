"""Tool calls, and answers in JSON mode."""

import threading

import pytest
from engines import PATHS, STORY, Reply, Turn, answers, frame_of
from servers import eventually
from streams import request_of, streamed
from wires import CHAT, event

GOOD_CALL = "weather", '{"city": "Lima"}'
GOOD = Turn(calls=[GOOD_CALL])
PREAMBLE = "Let me look up the forecast for you."
WITH_TOOLS = ["chat", "responses", "messages", "ollama_chat"]
NOT_JSON = {
    "cut short": '{"city": "Li',
    "doubled": '{"city": "Lima"}{"city": "Lima"}',
    "an extra brace": '{"city": "Lima"}}',
    "no JSON": "city=Lima",
    "NaN": '{"city": NaN}',
}
BROKEN = {
    "markup": (("weather", '{"city": "Lima</arg_value><arg_key>days"}'), "leaked_"),
    "escaped markup": (("weather", '{"city": "Lima\\u003c/parameter\\u003e"}'), "leaked_"),
    "no property": (("weather", '{"town": "Lima"}'), "missing_argument"),
    "no inner property": (("weather", '{"city": "Lima", "days": [{}]}'), "missing_argument"),
    "no arguments": (("weather", "{}"), "missing_argument"),
    "no such tool": (("wether", '{"city": "Lima"}'), "unknown_tool"),
}
LEAKS = [
    '<tool_call>\n{"name": "weather", "arguments": {"city": "Lima"}}\n</tool_call>',
    '[TOOL_CALLS]weather[ARGS]{"city": "Lima"}',
    '{"name": "weather", "parameters": {"city": "Lima"}}',
    '[weather(city="Lima")]',
]
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def marks_of(proxy, api, stream, **request):
    return proxy.ask(PATHS[api], request_of(api, **request) | {"stream": stream}).marks


@pytest.mark.parametrize("api", WITH_TOOLS)
@both_ways
def test_a_broken_call_is_run_again(rig, api, stream):
    upstream = rig.upstream()
    proxy = rig.proxy(upstream)
    cases = list(BROKEN.values())
    if api in ("chat", "responses") or (api == "messages" and stream):
        cases += [(("weather", text), "broken_json") for text in NOT_JSON.values()]
    for call, _ in cases:
        upstream.scripts = [answers(Turn(calls=[("clock", "{}"), call])), answers(GOOD)]
        if stream:
            assert streamed(api, proxy, tools=True).calls == [GOOD_CALL], call
        else:
            assert marks_of(proxy, api, False, tools=True) == ("clean", 2), call
    eventually(lambda: len(proxy.events("flagged")) == len(cases))
    for line, (_, kind) in zip(proxy.events("flagged"), cases, strict=True):
        assert line["kind"].startswith(kind) and line["part"] == "tool_call"


@pytest.mark.parametrize("api", WITH_TOOLS)
@both_ways
def test_sound_calls_pass(rig, api, stream):
    days = '{"city": null, "days": [{"date": "4 May"}], "note": "a <b>bold</b> {brace"}'
    calls = [GOOD_CALL, ("weather", days), ("clock", "" if stream else "{}")]
    proxy = rig.proxy(rig.upstream(answers(Turn(PREAMBLE, calls=calls))))
    assert marks_of(proxy, api, stream, tools=True) == ("clean", 1)
    assert proxy.count("requests_total", outcome="clean") == 1


def test_calls_are_told_apart_with_no_index_or_the_same_one(rig):
    def unnumbered(call):
        api = "chat" if "chat" in call.path else "responses"
        call.begin(CHAT.content_type)
        turn = Turn(calls=[GOOD_CALL, ("clock", "{}")])
        frames = [frame_of(api, one) for one in getattr(Reply(turn, call.seen.body, 9, 1), api)()]
        call.chunk(b"".join(frames).replace(b'index": 1', b'index": 0'))
        call.chunk(b"")

    proxy = rig.proxy(rig.upstream(unnumbered))
    assert [marks_of(proxy, api, True, tools=True) for api in WITH_TOOLS[:2]] == [("clean", 1)] * 2


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_call_that_a_limit_ended_is_not_corrupt(rig, api):
    upstream = rig.upstream(
        answers(Turn(calls=[("weather", '{"city": "Lima, in the west of Peru"}')]))
    )
    assert marks_of(rig.proxy(upstream), api, True, tools=True, limit=5) == ("clean", 1)


@both_ways
def test_a_limit_counts_even_if_the_server_calls_it_a_finished_call(rig, stream):
    turn = Turn(calls=[("weather", '{"city": "Lima, in the west')])
    proxy = rig.proxy(rig.upstream(answers(turn)))
    assert marks_of(proxy, "chat", stream, tools=True, limit=5) == ("clean", 1)
    assert marks_of(proxy, "chat", stream, tools=True, limit=50) == ("corrupted", 2)


@pytest.mark.parametrize("api", WITH_TOOLS)
@pytest.mark.parametrize("words", [PREAMBLE, "I shall check.", ""], ids=["same", "other", "none"])
def test_words_before_a_broken_call_are_sent_once(rig, api, words):
    gate = threading.Event()
    broken = Turn(PREAMBLE, calls=[("weather", '{"town": "Lima", "when": "today"}')])
    at = {"chat": 11, "responses": 16, "messages": 13, "ollama_chat": 9}[api]
    upstream = rig.upstream(
        answers(broken, gate=gate, gate_at=at), answers(Turn(words, calls=[GOOD_CALL]))
    )
    proxy = rig.proxy(upstream)
    got = streamed(api, proxy, gate, tools=True)
    assert (got.content, got.calls) == (PREAMBLE, [GOOD_CALL])
    assert proxy.count("requests_total", outcome="resumed") == 1


@pytest.mark.parametrize("api", WITH_TOOLS)
def test_call_syntax_in_the_content_is_run_again(rig, api):
    upstream = rig.upstream()
    proxy = rig.proxy(upstream)
    for leak in LEAKS:
        upstream.scripts = [answers(leak), answers(GOOD)]
        assert marks_of(proxy, api, False, tools=True) == ("clean", 2), leak

        gate = threading.Event()
        upstream.scripts = [answers(f"{STORY}\n{leak}", gate=gate), answers(GOOD)]
        got = streamed(api, proxy, gate, tools=True)
        assert (got.content.rstrip(), got.calls) == (STORY, [GOOD_CALL]), leak


def test_call_syntax_is_only_text_with_no_tools_on_offer(rig):
    proxy = rig.proxy(rig.upstream(answers(LEAKS[2])))
    assert marks_of(proxy, "chat", False) == ("clean", 1)
    assert marks_of(proxy, "chat", False, tools=True, tool_choice="none") == ("clean", 1)


def test_a_call_that_is_broken_twice_is_delivered(rig):
    broken = "weather", NOT_JSON["doubled"]
    proxy = rig.proxy(rig.upstream(answers(Turn(calls=[broken]))))
    assert streamed("chat", proxy, tools=True).calls == [broken]
    assert proxy.count("requests_total", outcome="flagged_twice") == 1


@pytest.mark.parametrize("api", [*WITH_TOOLS, "ollama_generate", "llama"])
def test_content_that_is_not_json_in_json_mode_is_run_again(rig, api):
    good = '{"city": "Lima", "note": "' + STORY + '"}'
    upstream = rig.upstream()
    proxy = rig.proxy(upstream)
    for bad in (STORY, good[:-1], good + " I hope that this helps.", f"```json\n{good}\n```"):
        upstream.scripts = [answers(bad), answers(good)] * 2
        assert marks_of(proxy, api, False, json_mode=True) == ("clean", 2)
        assert streamed(api, proxy, json_mode=True).content == good
    assert marks_of(proxy, api, True, json_mode=True, limit=20) == ("clean", 1)


@pytest.mark.parametrize("api", ["chat", "ollama_chat"])
def test_a_held_call_has_keep_alives_and_can_still_be_replaced(rig, api):
    gate = threading.Event()
    broken = Turn(calls=[("weather", '{"town": "Lima"}')])
    upstream = rig.upstream(
        answers(broken, gate=gate, gate_at=3 if api == "chat" else 1), answers(GOOD)
    )
    proxy = rig.proxy(upstream, "--keep-alive", 1, "--hold-ms", 1)
    response = proxy.open(PATHS[api], request_of(api, tools=True) | {"stream": True})
    lines = [response.readline() for _ in range(4 if api == "chat" else 2)]
    assert any(b"keep-alive" in line or b'"content":""' in line for line in lines)
    gate.set()
    received = b"".join(lines) + response.read()
    assert b"city" in received and b"town" not in received


def test_a_flag_lets_calls_stream_as_they_come(rig):
    gate = threading.Event()
    broken = "weather", '{"town": "Lima"}'
    upstream = rig.upstream(answers(Turn(calls=[broken]), gate=gate, gate_at=3))
    proxy = rig.proxy(upstream, "--no-hold-calls")
    assert streamed("chat", proxy, gate, tools=True).calls == [broken]
    assert proxy.count("reruns_skipped_total", reason="released") == 1


def test_a_custom_tools_input_need_not_be_json(rig):
    def script(call):
        custom = {"index": 0, "id": "c", "custom": {"name": "shell", "input": "ls -l /srv"}}
        choice = {"delta": {"tool_calls": [custom]}, "finish_reason": "tool_calls"}
        call.begin(CHAT.content_type)
        call.chunk(event(CHAT.reply(choice)) + event("[DONE]"))
        call.chunk(b"")

    request = CHAT.request(stream=True, tools=[{"type": "custom", "custom": {"name": "shell"}}])
    assert rig.proxy(rig.upstream(script)).ask(CHAT.path, request).marks == ("clean", 1)


def test_an_answer_that_shows_what_a_call_looks_like_is_delivered_once(rig):
    text, gate = f"{STORY}\n{LEAKS[0]}\nThat is all there is to it.", threading.Event()
    proxy = rig.proxy(rig.upstream(answers(text, gate=gate)))
    assert streamed("chat", proxy, gate, tools=True).content == text
