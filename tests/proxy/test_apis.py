"""What servers say of their own failures, and what the APIs' fields mean."""

import json
import os
import threading

import pytest
from engines import LOOP, OPENING, PATHS, STORY, THOUGHT, Turn, answers, ends, refuses
from servers import eventually
from streams import request_of, streamed
from wires import (
    BAD,
    CHAT,
    COMPLETIONS,
    GOOD,
    MESSAGES,
    OLLAMA_GENERATE,
    PROMPT,
    RESPONSES,
    event,
    says,
)

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
REPEAT_LIMIT = {"error": "prediction aborted, token repeat limit reached"}
UNPARSABLE = {"error": {"code": 500, "message": "Failed to parse input at pos 22: wheel\ufffd"}}
WORDS = "The harbour was rebuilt in the spring."


def ask(proxy, api, stream, **request):
    return proxy.ask(PATHS[api], request_of(api, **request) | {"stream": stream})


def flag_of(proxy):
    return eventually(lambda: proxy.events("flagged"))[0]["kind"]


def repeat_limit_line(call):
    call.chunk(json.dumps(REPEAT_LIMIT).encode() + b"\n")
    ends(call)


@pytest.mark.parametrize(
    ("api", "then"),
    [
        *(
            (api, ends)
            for api in ("ollama_chat", "ollama_generate", "chat", "messages", "responses")
        ),
        ("ollama_chat", repeat_limit_line),
    ],
)
@pytest.mark.parametrize("late", [False, True], ids=["in the opening", "late"])
def test_a_stream_that_ollama_gives_up_is_run_again(rig, api, then, late):
    gate = threading.Event() if late else None
    first = answers(OPENING if late else "GGG", gate=gate, then=then)
    proxy = rig.proxy(rig.upstream(first, answers(STORY, "ollama")), "--backend", "ollama")
    assert streamed(api, proxy, gate).content == STORY
    assert flag_of(proxy) == ("server_unfinished" if then is ends else "server_repetition")


def test_a_stream_that_llama_cpp_cannot_parse_is_run_again(rig):
    def fails(call):
        call.chunk(event(UNPARSABLE))
        ends(call)

    upstream = rig.upstream(answers("System wheel", then=fails), answers(STORY))
    proxy = rig.proxy(upstream, "--backend", "llama.cpp")
    assert streamed("chat", proxy).content == STORY
    assert flag_of(proxy) == "server_unparsable"


def test_a_peer_streams_at_once_in_place_of_what_llama_cpp_cannot_parse(rig):
    gate = threading.Event()  # It opens only once the client has text.
    primary = rig.upstream(lambda call: call.whole(UNPARSABLE, status=500))
    proxy = rig.proxy(primary, "--fallback", rig.upstream(answers(STORY, gate=gate)).url)
    assert streamed("chat", proxy, gate).content == STORY
    assert flag_of(proxy) == "server_unparsable" and len(primary.seen) == 1


@pytest.mark.parametrize(
    ("api", "body", "status"),
    [
        ("ollama_generate", {"response": WORDS, "done": False}, 200),
        ("ollama_chat", REPEAT_LIMIT, 500),
        ("chat", UNPARSABLE, 500),
        (
            "chat",
            CHAT.reply({"message": {"content": WORDS}}) | {"system_fingerprint": "fp_ollama"},
            200,
        ),
        ("responses", RESPONSES.whole(WORDS) | {"status": "cancelled"}, 200),
    ],
)
def test_a_whole_reply_that_the_server_gives_up_is_run_again(rig, api, body, status):
    def gives_up(call):
        call.whole(body, status=status)

    proxy = rig.proxy(rig.upstream(gives_up, answers(STORY), gives_up))
    assert ask(proxy, api, False).marks == ("clean", 2)
    again = ask(proxy, api, False)
    assert (again.status, again.body, again.marks) == (status, body, ("corrupted", 2))


@both_ways
@pytest.mark.parametrize("api", ["chat", "completions"])
@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ({"matched_stop": "NaN happened"}, "server_nan"),
        ({"finish_reason": "abort"}, "server_abort"),
        ({"finish_reason": "repetition"}, "server_repetition"),
    ],
)
def test_an_ending_that_tells_of_a_fault_is_run_again(rig, api, stream, ending, kind):
    gate = threading.Event()
    upstream = rig.upstream(
        answers(Turn(OPENING, ending=ending), gate=gate), answers(STORY, "sglang")
    )
    proxy = rig.proxy(upstream, "--backend", "sglang")
    if stream:
        assert streamed(api, proxy, gate).content == STORY
    else:
        assert ask(proxy, api, False).marks == ("clean", 2)
    assert flag_of(proxy) == kind


@pytest.mark.parametrize("api", ["chat", "responses", "messages", "ollama_chat", "ollama_generate"])
def test_reasoning_with_no_answer_is_run_again_unless_a_limit_ended_it(rig, api):
    gate = threading.Event()
    silent = Turn("\n\n", THOUGHT)
    upstream = rig.upstream(
        *[answers(silent, gate=gate, gate_at=30), answers(Turn(STORY, THOUGHT))] * 2
    )
    proxy = rig.proxy(upstream, "--backend", "sglang")
    assert ask(proxy, api, False).marks == ("clean", 2)
    got = streamed(api, proxy, gate)
    assert (got.reasoning, got.content) == (THOUGHT, STORY)
    assert flag_of(proxy) == "empty"
    assert ask(proxy, api, False, limit=20).marks == ("clean", 1)


@both_ways
def test_a_500_goes_to_a_fallback_if_the_request_is_safe_to_repeat(rig, stream):
    primary = rig.upstream(refuses(500, "Unexpected empty grammar stack"))
    fallback = rig.upstream(answers(STORY))
    proxy = rig.proxy(primary, "--fallback", fallback.url)
    reply = ask(proxy, "chat", stream)
    assert (reply.status, reply.headers["X-Cled-Outcome"]) == (200, "corrected")
    assert ask(proxy, "chat", stream, store=True).status == 500
    assert ask(rig.proxy(primary), "chat", stream).status == 500
    assert (len(primary.seen), len(fallback.seen)) == (3, 1)

    fallback.scripts = [refuses(429)]
    reply = ask(proxy, "chat", stream)
    assert reply.status == 500 and b"grammar stack" in reply.raw


@pytest.mark.parametrize("status", [400, 401, 404, 422, 429, 503])
def test_other_errors_pass_untouched(rig, status):
    primary, fallback = rig.upstream(refuses(status)), rig.upstream(answers(STORY))
    reply = ask(rig.proxy(primary, "--fallback", fallback.url), "chat", True)
    assert (reply.status, reply.body) == (status, {"error": {"message": "no"}})
    assert (len(primary.seen), len(fallback.seen)) == (1, 0)


def test_a_503_goes_to_a_fallback_for_a_key_that_the_primary_has_accepted(rig):
    primary = rig.upstream(answers(STORY), refuses(503))
    proxy = rig.proxy(primary, "--fallback", rig.upstream(answers(STORY)).url)
    assert [ask(proxy, "chat", False).marks for _ in range(2)] == [("clean", 1)] * 2
    assert ask(proxy, "chat", False).status == 200
    assert proxy.ask(CHAT.path, CHAT.request(), {"Authorization": "Bearer other"}).status == 503


@pytest.mark.parametrize(
    ("api", "backend", "seed", "varies"),
    [
        ("chat", "generic", {"seed": 7}, True),
        ("chat", "openai", {}, False),
        ("chat", "llama.cpp", {}, True),
        ("ollama_chat", "ollama", {"seed": 7}, True),
    ],
)
def test_a_loop_gets_another_seed_on_the_same_server_only(rig, api, backend, seed, varies):
    def settings_of(seen):
        return seen.body.get("options", seen.body)

    upstream = rig.upstream(answers("The" + LOOP), answers(STORY), answers(""), answers(STORY))
    proxy = rig.proxy(upstream, "--backend", backend)
    for _ in range(2):
        ask(proxy, api, False, temperature=0, **seed)
    seeds = [settings_of(seen).get("seed") for seen in upstream.seen]
    assert (seeds[1] != seeds[0]) == varies and seeds[3] == seeds[2]
    assert all(settings_of(seen)["temperature"] == 0 for seen in upstream.seen)

    fallback = rig.upstream(answers(STORY))
    flags = "--fallback", fallback.url, "--backend", backend, "--loop-temperature", 1
    ask(rig.proxy(rig.upstream(answers("The" + LOOP)), *flags), api, False, temperature=0, **seed)
    settings = settings_of(fallback.seen[0])
    assert (settings.get("seed"), settings["temperature"]) == (seed.get("seed"), 0)


@pytest.mark.parametrize("with_fallback", [False, True])
def test_a_refused_salt_is_not_sent_again(rig, with_fallback):
    replies = [says(BAD), says(GOOD)]

    def no_salt(call):
        if "cache_salt" in call.seen.body:
            return refuses(400)(call)
        return (replies.pop(0) if len(replies) > 1 else replies[0])(call)

    primary = rig.upstream(no_salt)
    flags = ["--fallback", rig.upstream(says(GOOD)).url] * with_fallback
    proxy = rig.proxy(primary, "--backend", "vllm", *flags)
    assert [proxy.ask(CHAT.path, CHAT.request()).body for _ in range(4)] == [CHAT.whole(GOOD)] * 4
    assert sum("cache_salt" in seen.body for seen in primary.seen) == 1


@pytest.mark.parametrize(
    ("wire", "fields"),
    [(RESPONSES, {"prompt_cache_options": {"prewarm": True}}), (MESSAGES, {"max_tokens": 0})],
)
def test_warming_a_cache_needs_no_answer(rig, wire, fields):
    upstream = rig.upstream(says(""))
    reply = rig.proxy(upstream, "--backend", "openai").ask(wire.path, wire.request(**fields))
    assert (reply.marks, len(upstream.seen)) == (("unchecked", 1), 1)


@pytest.mark.parametrize(
    ("backend", "name", "added"),
    [
        ("openai", "prompt_cache_options", {"mode": "explicit"}),
        ("litellm", "cache", {"no-cache": True}),
    ],
)
def test_a_bypass_keeps_the_clients_other_options(rig, backend, name, added):
    upstream = rig.upstream(says(BAD), says(GOOD))
    rig.proxy(upstream, "--backend", backend).ask(CHAT.path, CHAT.request(**{name: {"ttl": -1}}))
    assert upstream.seen[1].body[name] == {"ttl": -1} | added


def test_what_runs_on_the_client_may_run_again_and_what_the_server_keeps_may_not(rig):
    proxy = rig.proxy(rig.upstream(says(BAD)))
    for wire, fields, attempts in [
        (RESPONSES, {}, 2),
        (RESPONSES, {"store": True}, 2),
        (RESPONSES, {"tools": [{"type": "shell"}]}, 2),
        (RESPONSES, {"tools": [{"type": "shell", "environment": {"type": "local"}}]}, 2),
        (RESPONSES, {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, 1),
        (RESPONSES, {"tools": [{"type": "tool_search", "execution": "client"}]}, 2),
        (RESPONSES, {"tools": [{"type": "tool_search"}]}, 1),
        (RESPONSES, {"tools": [{"type": "video_read", "execution": "client"}]}, 2),
        (MESSAGES, {"tools": [{"type": "browser_toolset_20260801"}]}, 2),
        (MESSAGES, {"thread": {"type": "create"}}, 1),
        (CHAT, {"web_search_options": {}}, 1),
    ]:
        assert proxy.ask(wire.path, wire.request(**fields)).marks[1] == attempts, fields


def test_a_stored_response_is_fetched_from_where_it_is_by_its_owner(rig):
    def found(call):
        call.whole({"id": "resp_1"})

    primary, fallback = rig.upstream(says(BAD), refuses(404)), rig.upstream(says(GOOD), found)
    proxy, key = rig.proxy(primary, "--fallback", fallback.url), {"Authorization": "Bearer mine"}
    path = "/v1/responses/" + proxy.ask(RESPONSES.path, RESPONSES.request(), key).body["id"]
    for method, route in [
        ("GET", ""),
        ("GET", "/input_items"),
        ("POST", "/cancel"),
        ("DELETE", ""),
    ]:
        assert proxy.ask(path + route, headers=key, method=method).status == 200
    assert proxy.ask(path).status == proxy.ask(path + "0", headers=key).status == 404


def test_a_key_of_cleds_own_replaces_only_keys(rig):
    upstream = rig.upstream(refuses(404))
    proxy = rig.proxy(upstream.url + ",key-env=OWN", env=os.environ | {"OWN": "own"})
    kept = {"Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==", "Idempotency-Key": "1"}
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "X-Api-Key": "secret"}
    proxy.ask("/v1/realtime", headers=kept | upgrade)
    headers = upstream.seen[0].headers
    assert all(headers[name] == value for name, value in kept.items())
    assert (headers["Authorization"], headers["X-Api-Key"]) == ("Bearer own", None)


@both_ways
@pytest.mark.parametrize("echoes", [False, True])
def test_only_a_real_echo_is_skipped(rig, stream, echoes):
    prompt = f"{GOOD} {STORY}" + " ha" * 200
    start = prompt if echoes else ""
    proxy = rig.proxy(rig.upstream(says(start + " " + BAD), says(start + " " + THOUGHT)))
    request = COMPLETIONS.request(prompt, echo=True, stream=stream)
    assert proxy.ask(COMPLETIONS.path, request).marks == ("clean", 2)


@both_ways
@pytest.mark.parametrize("path", ["/completion", "/completions"])
def test_llama_cpps_own_completion_is_checked(rig, stream, path):
    def natively(text):
        def script(call):
            call.path = "/completion"
            answers(text)(call)

        return script

    upstream = rig.upstream(natively("The" + LOOP), natively(STORY))
    reply = rig.proxy(upstream, "--backend", "llama.cpp").ask(
        path, {"prompt": PROMPT, "stream": stream}
    )
    assert reply.marks == ("clean", 2) and b"storms" in reply.raw


@both_ways
def test_a_call_on_ollamas_generate_is_no_blank(rig, stream):
    proxy = rig.proxy(rig.upstream(answers(Turn(calls=[("weather", '{"city": "Lima"}')]))))
    reply = proxy.ask(OLLAMA_GENERATE.path, OLLAMA_GENERATE.request(stream=stream))
    assert reply.marks == ("clean", 1)
