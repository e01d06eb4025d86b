"""A stream that goes wrong after the client has a part of it."""

import json
import threading

import openai
import pytest
from engines import (
    APIS,
    LOOP,
    OPENING,
    PADDING,
    PROMPT_TOKENS,
    STORY,
    THOUGHT,
    Turn,
    answers,
    ends,
    refuses,
)
from servers import Call
from streams import request_of, streamed
from wires import CHAT, PROMPT, client_of, event, pieces

PAIRS = [(backend, api) for backend, apis in APIS.items() for api in apis]
WITH_REASONING = ["chat", "responses", "messages", "ollama_chat", "ollama_generate"]
STORY_USAGE = PROMPT_TOKENS, len(pieces(STORY))
CALL = "weather", '{"city": "Lima"}'


@pytest.fixture
def gate():
    return threading.Event()


def pair(rig, backend, first, second, *flags):
    """A proxy before a primary and a fallback with these scripts, and the two."""
    primary, fallback = rig.upstream(first), rig.upstream(second)
    proxy = rig.proxy(primary, "--fallback", fallback.url, "--backend", backend, *flags)
    return proxy, primary, fallback


def collapses(backend, gate, **options):
    return answers(OPENING + LOOP, backend, gate=gate, then=Call.hang, **options)


@pytest.mark.parametrize(("backend", "api"), PAIRS)
def test_a_late_collapse_is_resumed_within_the_limit(rig, gate, backend, api):
    proxy, primary, _ = pair(rig, backend, collapses(backend, gate), answers(STORY, backend))
    got = streamed(api, proxy, gate)
    assert (got.content, got.usage, got.cut) == (STORY, STORY_USAGE, False)
    assert primary.cancelled.wait(20)
    assert proxy.count("requests_total", outcome="resumed") == 1

    gate.clear()
    primary.scripts = [answers(OPENING + " the" * 35, backend, gate=gate)]
    got = streamed(api, proxy, gate, limit=85)
    assert (got.content, got.cut) == ("".join(pieces(STORY)[:85]), True)
    assert got.usage == (PROMPT_TOKENS, 85)


@pytest.mark.parametrize(("backend", "api"), PAIRS)
def test_a_large_request_is_resumed_as_a_small_one_is(rig, gate, backend, api):
    proxy, _, fallback = pair(rig, backend, collapses(backend, gate), answers(STORY, backend))
    assert streamed(api, proxy, gate, prompt=PADDING + PROMPT).content == STORY
    assert proxy.count("requests_total", outcome="resumed") == 1
    assert PADDING in json.dumps(fallback.seen[-1].body)


@pytest.mark.parametrize("backend", APIS)
def test_a_server_whose_prompt_closes_the_turn_is_not_asked_to_continue(rig, gate, backend):
    last = rig.upstream(answers(STORY, backend))
    closing = answers(STORY, backend, closes=True)
    proxy, _, fallback = pair(
        rig, backend, collapses(backend, gate), closing, "--fallback", last.url
    )
    assert streamed("chat", proxy, gate).content == STORY
    assert not any("assistant" in seen.raw.decode() for seen in fallback.seen)


@pytest.mark.parametrize(
    "instead",
    [
        Turn("You are welcome. Anything else?"),
        Turn(STORY[:20] + " new."),
        Turn(),
        Turn(reasoning=THOUGHT),
    ],
    ids=["a new turn", "begins again", "nothing", "only reasons"],
)
def test_a_false_continuation_is_not_spliced_in(rig, gate, instead):
    def pretends(call):
        call.seen.raw = json.dumps(request_of("chat", stream=True)).encode()
        answers(instead)(call)

    last = rig.upstream(answers(STORY, "vllm", shows=False))
    proxy, _, fallback = pair(
        rig, "vllm", collapses("vllm", gate), pretends, "--fallback", last.url
    )
    got = streamed("chat", proxy, gate)
    assert (got.content, got.reasoning, len(fallback.seen)) == (STORY, "", 1)


@pytest.mark.parametrize(
    ("opening", "joins"), [("7 went on.", True), ("You are welcome. Anything else?", False)]
)
def test_a_server_that_has_continued_word_for_word_may_open_oddly(rig, gate, opening, joins):
    def opens_so(call):
        call.seen.raw = json.dumps(request_of("chat", stream=True)).encode()
        answers(Turn(opening))(call)

    def content(script):
        gate.clear()
        fallback.scripts = [script]
        return streamed("chat", proxy, gate).content

    first = answers(OPENING + " the" * 150, "vllm", gate=gate)
    proxy, _, fallback = pair(rig, "vllm", first, opens_so, "--max-reruns", "100%")
    assert opening not in content(opens_so)
    assert content(answers(STORY, "vllm", shows=False)) == STORY
    assert content(opens_so).endswith(opening) == joins


def test_the_last_event_says_how_the_stream_ended_and_who_wrote_it(rig, gate):
    primary, fallback = rig.upstream(collapses("vllm", gate)), rig.upstream(answers(STORY, "vllm"))
    proxy = rig.proxy(primary, "--fallback", fallback.url + ",name=spare", "--backend", "vllm")
    response = proxy.open("/v1/messages", request_of("messages", stream=True))
    while b"text_delta" not in response.readline():
        pass
    gate.set()
    last = json.loads(response.read().rpartition(b"data: ")[2])
    verdict = {"verdict": "clean", "outcome": "resumed", "attempts": 2}
    assert last == {"type": "message_stop", "cled": verdict | {"replica": "spare", "model": "m"}}


def test_messages_keep_their_thinking_and_stop_sequence_through_chat(rig, gate):
    def stops(call):
        asked.append(call.seen.body)
        rest = STORY.removeprefix(call.seen.body["messages"][-1]["content"])
        call.seen.raw = json.dumps(request_of("chat", stream=True)).encode()
        answers(Turn(rest, ending={"stop_reason": "END"}))(call)

    asked = []
    proxy, *_ = pair(rig, "vllm", collapses("vllm", gate), stops)
    more = {"thinking": {"type": "disabled"}, "output_config": {"effort": "low"}}
    client = client_of("anthropic", proxy.url)
    with client.messages.stream(
        **request_of("messages", limit=500), stop_sequences=["END"], extra_body=more
    ) as stream:
        for _ in stream.text_stream:
            gate.set()
        message = stream.get_final_message()
    assert message.content[0].text == STORY
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")
    assert asked[0]["chat_template_kwargs"]["enable_thinking"] is False
    assert asked[0]["reasoning_effort"] == "low"


def test_the_same_server_continues_past_its_cache_with_another_seed(rig, gate):
    upstream = rig.upstream(collapses("vllm", gate), answers(STORY, "vllm"))
    proxy = rig.proxy(upstream, "--backend", "vllm", "--loop-temperature", 0.6)
    assert streamed("chat", proxy, gate, seed=1, temperature=0).content == STORY
    again = upstream.seen[1].body
    assert again["cache_salt"] and again["seed"] != 1 and again["temperature"] == 0.6
    prefix = again["messages"][-1]["content"]
    assert STORY.startswith(prefix + " ")


@pytest.mark.parametrize("backend", ["vllm", "llama.cpp"])
def test_events_of_several_tokens_are_counted_by_the_server(rig, gate, backend):
    first = collapses(backend, gate, batch=3, gate_at=15)
    proxy, _, fallback = pair(rig, backend, first, answers(STORY, backend))
    assert streamed("chat", proxy, gate).usage == STORY_USAGE
    assert fallback.asides[-1].path == "/tokenize"


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize("backend", ["sglang", "llama.cpp"])
def test_a_continuation_may_end_in_calls(rig, gate, backend, api):
    turn = Turn(STORY, calls=[CALL, ("clock", "{}")])
    proxy, *_ = pair(rig, backend, collapses(backend, gate), answers(turn, backend))
    got = streamed(api, proxy, gate, tools=True)
    assert (got.content, got.calls) == (STORY, turn.calls)


def test_a_conversation_with_calls_and_pictures_is_translated_to_chat(rig, gate):
    picture = {"type": "base64", "media_type": "image/png", "data": "AA=="}
    use = {"type": "tool_use", "id": "t", "name": "weather", "input": {"city": "Lima"}}
    turns = [
        {"role": "user", "content": [{"type": "image", "source": picture}]},
        {"role": "assistant", "content": [{"type": "text", "text": "One moment."}, use]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": "Fog"}],
        },
    ]
    primary, fallback = rig.upstream(collapses("vllm", gate)), rig.upstream(answers(STORY, "vllm"))
    proxy = rig.proxy(primary, "--fallback", fallback.url + ",client-key", "--backend", "vllm")
    got = streamed("messages", proxy, gate, tools=True, messages=turns, system="Be brief.")
    assert got.content == STORY
    (seen,) = fallback.seen
    system, user, assistant, tool, _ = seen.body["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert user["content"][0]["image_url"]["url"] == "data:image/png;base64,AA=="
    assert json.loads(assistant["tool_calls"][0]["function"]["arguments"]) == use["input"]
    assert tool == {"role": "tool", "tool_call_id": "t", "content": "Fog"}
    assert seen.body["tools"][0]["function"]["parameters"]["required"] == ["city"]
    assert seen.headers["Authorization"] == "Bearer secret-key"


def test_a_draft_of_the_clients_own_is_extended(rig, gate):
    turns = [{"role": "user", "content": PROMPT}, {"role": "assistant", "content": "The harbour"}]
    proxy, *_ = pair(rig, "llama.cpp", collapses("llama.cpp", gate), answers(STORY, "llama.cpp"))
    assert "The harbour" + streamed("chat", proxy, gate, messages=turns).content == STORY


def test_a_server_that_repeats_the_prefix_does_not_double_it(rig, gate):
    healthy = answers(STORY, "llama.cpp", echoes=True)
    proxy, *_ = pair(rig, "llama.cpp", collapses("llama.cpp", gate), healthy)
    got = streamed("chat", proxy, gate)
    assert (got.content, got.usage) == (STORY, STORY_USAGE)


def test_a_draft_that_is_refused_is_sent_again_with_thinking_off(rig, gate):
    def thinks(call):
        off = call.seen.body.get("chat_template_kwargs", {}).get("enable_thinking") is False
        (answers(STORY, "llama.cpp") if off else refuses(400))(call)

    proxy, *_ = pair(rig, "llama.cpp", collapses("llama.cpp", gate), thinks)
    assert streamed("chat", proxy, gate).content == STORY


@pytest.mark.parametrize("api", WITH_REASONING)
@pytest.mark.parametrize("thought", [THOUGHT, "Let me begin again."], ids=["same", "new"])
def test_a_fresh_run_follows_reasoning(rig, gate, api, thought):
    first = answers(Turn(reasoning=THOUGHT + LOOP), gate=gate, gate_at=30, then=Call.hang)
    proxy, _, fallback = pair(rig, "sglang", first, answers(Turn(STORY, thought)))
    got = streamed(api, proxy, gate, limit=500)
    assert (
        got.content == STORY and got.reasoning.endswith(thought) and " the the" not in got.reasoning
    )
    assert (got.reasoning == THOUGHT) == (thought == THOUGHT)
    assert got.usage == (PROMPT_TOKENS, len(pieces(got.reasoning) + pieces(STORY)))
    assert "assistant" not in fallback.seen[0].raw.decode()


@pytest.mark.parametrize(("api", "follows"), [("chat", True), ("messages", False)])
def test_reasoning_that_a_hosted_api_signs_is_not_followed(rig, gate, api, follows):
    turn = Turn("That is all.", THOUGHT + LOOP)
    proxy, *_ = pair(rig, "generic", answers(turn, gate=gate, gate_at=30), answers(STORY))
    assert streamed(api, proxy, gate).content == (STORY if follows else turn.content)


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_any_backend_repairs_a_greedy_answer_by_running_it_again(rig, gate, api):
    first = answers(OPENING + LOOP, gate=gate, gate_at=45)
    proxy, _, fallback = pair(rig, "generic", first, answers(STORY))
    got = streamed(api, proxy, gate, temperature=0)
    assert (got.content, got.usage) == (STORY, STORY_USAGE)

    gate.clear()
    fallback.scripts = [answers("Well. " + STORY)]
    assert streamed(api, proxy, gate, temperature=0).content == OPENING + LOOP


@pytest.mark.parametrize(("backend", "api"), [("llama.cpp", api) for api in APIS["llama.cpp"]])
def test_the_first_stream_is_delivered_if_the_continuation_is_flagged_alike(
    rig, gate, backend, api
):
    asked_for = OPENING + LOOP + STORY.removeprefix(OPENING)
    first = answers(asked_for, backend, gate=gate)
    proxy, *_ = pair(rig, backend, first, answers(asked_for, backend))
    assert streamed(api, proxy, gate).content == asked_for
    assert proxy.count("requests_total", outcome="flagged_twice") == 1


def test_a_continuation_that_goes_wrong_otherwise_leaves_the_next_upstream(rig, gate):
    other = answers(OPENING + " \ufffd\ufffd" * 80, "vllm")
    last = rig.upstream(answers(STORY, "vllm"))
    proxy, *_ = pair(rig, "vllm", collapses("vllm", gate), other, "--fallback", last.url)
    assert streamed("chat", proxy, gate).content == STORY


def server_error(call):
    call.chunk(event({"error": {"code": 500, "message": "Unexpected empty grammar stack"}}))
    ends(call)


@pytest.mark.parametrize("then", [Call.die, ends, server_error])
def test_a_stream_that_breaks_off_is_resumed_at_a_fallback(rig, gate, then):
    first = answers(OPENING, gate=gate, then=then)
    proxy, *_ = pair(rig, "vllm", first, answers(STORY, "vllm"))
    assert streamed("chat", proxy, gate).content == STORY


def test_a_continuation_that_breaks_off_ends_in_an_error(rig, gate):
    seen = threading.Event()
    second = answers(
        f"{STORY} {THOUGHT} Ask again in May.", "vllm", gate=seen, gate_at=115, then=Call.die
    )
    proxy, *_ = pair(rig, "vllm", collapses("vllm", gate), second)
    received = ""
    with pytest.raises(openai.APIError, match="broke off"):
        for piece in CHAT.texts(client_of("openai", proxy.url), True):
            received += piece
            for wanted, opened in (("The", gate), ("Residents", seen)):
                if wanted in received:
                    opened.set()


def test_a_response_that_the_server_stores_is_not_resumed(rig, gate):
    first = answers(OPENING + LOOP, gate=gate)
    proxy, _, fallback = pair(rig, "vllm", first, answers(STORY, "vllm"))
    assert streamed("responses", proxy, gate, store=True).content == OPENING + LOOP
    assert not fallback.seen
