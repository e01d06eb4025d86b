"""When text goes to the client, what is cut, and that a failed repair costs the client nothing."""

import itertools
import json
import threading
import time

import openai
import pytest
from engines import LOOP, OPENING, STORY, THOUGHT, Turn, answers, refuses
from servers import Call, eventually, free_port
from streams import Got, request_of, streamed
from wires import CHAT, event, pieces

RUNAWAY = OPENING + " Wait, I should check that again." * 2000


def chunk_of(text):
    return event(CHAT.reply({"index": 0, "delta": {"content": text}}))


def test_the_first_word_waits_for_no_ceiling(rig):
    gate = threading.Event()
    upstream = rig.upstream(answers(STORY, gate=gate, gate_at=13))
    proxy = rig.proxy(upstream, "--hold-bytes", 60000, "--hold-ms", 900_000)
    assert streamed("chat", proxy, gate).content == STORY


def test_all_healthy_text_goes_out_when_the_upstream_pauses(rig):
    gate = threading.Event()
    proxy = rig.proxy(rig.upstream(answers(STORY, gate=gate, gate_at=51)), "--backend", "vllm")
    response = proxy.open(CHAT.path, request_of("chat", stream=True))
    assert [response.readline() for _ in range(2 * 51)][-2].count(pieces(STORY)[49].encode()) == 1
    gate.set()
    assert response.read().endswith(b"[DONE]\n\n")


@pytest.mark.parametrize("ceiling", [("--hold-bytes", 10), ("--hold-ms", 10)])
def test_a_ceiling_ends_the_opening(rig, ceiling):
    gate = threading.Event()
    upstream = rig.upstream(answers(STORY, gate=gate, gate_at=5))
    ceilings = {"--hold-bytes": 60000, "--hold-ms": 900_000} | dict([ceiling])
    proxy = rig.proxy(upstream, *itertools.chain(*ceilings.items()))
    assert streamed("chat", proxy, gate).content == STORY


@pytest.mark.parametrize("api", ["chat", "responses", "messages", "ollama_chat"])
@pytest.mark.parametrize("part", ["content", "reasoning"])
def test_a_runaway_is_cut_after_its_repair_has_failed(rig, api, part):
    gate, got = threading.Event(), Got()
    upstream = rig.upstream(answers(Turn(**{part: RUNAWAY}), "vllm", gate=gate))
    proxy = rig.proxy(upstream, "--backend", "vllm", "--runaway-bytes", 8192)
    with pytest.raises(Exception, match="looks corrupted"):
        streamed(api, proxy, gate, got)
    shown = getattr(got, part)
    assert RUNAWAY.startswith(shown) and len(shown) < 10_000
    assert len(upstream.seen) == 2 and proxy.count("requests_total", outcome="cut") == 1


@pytest.mark.parametrize(
    ("flags", "text", "cut"),
    [
        (["--runaway-bytes", 8192], OPENING + (LOOP * 10 + " " + STORY + " " + THOUGHT) * 2, False),
        (["--runaway-bytes", 2000], OPENING + LOOP * 10, True),
        ([], RUNAWAY, False),
        ([], json.dumps([{"label": "negative"}] * 600), False),
        ([], "char bitmap[] = {" + "0x00, " * 4096 + "};", False),
        (["--mode", "buffer", "--runaway-bytes", 8192], RUNAWAY, True),
        (["--mode", "observe"], RUNAWAY, False),
    ],
    ids=[
        "recovers",
        "less patience",
        "by default",
        "equal labels",
        "a bitmap",
        "buffered",
        "observed",
    ],
)
def test_only_a_runaway_is_cut_and_only_if_the_operator_asks(rig, flags, text, cut):
    proxy = rig.proxy(rig.upstream(answers(text)), *flags)
    if cut:
        with pytest.raises(openai.APIError, match="looks corrupted"):
            streamed("chat", proxy)
    else:
        assert streamed("chat", proxy).content == text


@pytest.mark.parametrize("fields", [{}, {"store": True}], ids=["repeated", "not repeated"])
def test_reject_ends_a_stream_at_a_strict_alarm_that_is_not_repaired(rig, fields):
    gate, got = threading.Event(), Got()
    upstream = rig.upstream(answers(OPENING + LOOP, "vllm", gate=gate, then=Call.hang))
    proxy = rig.proxy(upstream, "--backend", "vllm", "--on-repeat", "reject")
    with pytest.raises(openai.APIError, match="looks corrupted"):
        streamed("chat", proxy, gate, got, **fields)
    assert got.content and " the" * 8 not in got.content
    assert upstream.cancelled.wait(20)

    gate.clear()
    upstream.scripts.append(answers(STORY, "vllm"))
    assert streamed("chat", proxy, gate).content == STORY


@pytest.mark.parametrize("late", [False, True], ids=["in the opening", "late"])
@pytest.mark.parametrize("second", [refuses(429), refuses(500), Call.die, Call.hang])
def test_the_first_stream_is_delivered_if_the_rerun_fails(rig, late, second):
    text, gate, asked = (
        (OPENING if late else "The") + LOOP * 2,
        threading.Event(),
        threading.Event(),
    )

    def first(call):
        answers(text[: -len(LOOP)], gate=gate if late else None, then=lambda _: None)(call)
        assert asked.wait(30)
        finish = CHAT.reply({"index": 0, "delta": {}, "finish_reason": "stop"})
        call.chunk(chunk_of(LOOP) + event(finish) + event("[DONE]"))
        call.chunk(b"")

    upstream = rig.upstream(first, lambda call: (asked.set(), second(call)))
    proxy = rig.proxy(upstream, "--backend", "vllm", "--rerun-timeout", 1)
    received = ""
    for piece in CHAT.texts(openai.OpenAI(base_url=proxy.url + "/v1", api_key="k"), True):
        received += piece
        if received:
            gate.set()
    assert received == text and proxy.count("requests_total", outcome="flagged") == 1


def test_a_flagged_stream_that_may_not_run_again_is_delivered(rig):
    proxy = rig.proxy(rig.upstream(answers("The" + LOOP)), "--max-reruns", "0.1%")
    assert streamed("chat", proxy, store=True).content == "The" + LOOP
    while not proxy.count("reruns_skipped_total", reason="rate_cap"):
        reply = proxy.ask(CHAT.path, CHAT.request(stream=True))
    assert reply.marks == ("corrupted", 1) and reply.raw.count(b'" the"') == 150
    assert proxy.count("requests_total", outcome="cut") == 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("again", [STORY, "The" + LOOP], ids=["transient", "permanent"])
def test_a_stalled_fallback_is_passed_by(rig, stream, again):
    primary, stalled = (
        rig.upstream(*[answers("The" + LOOP), answers(again)] * 3),
        rig.upstream(Call.hang),
    )
    proxy = rig.proxy(primary, "--fallback", stalled.url, "--rerun-timeout", 2)
    for _ in range(3):
        reply = proxy.ask(CHAT.path, CHAT.request(stream=stream))
        assert reply.marks == ("clean" if again == STORY else "corrupted", 2)
    assert len(stalled.seen) == 1 and stalled.cancelled.wait(20)
    assert eventually(lambda: proxy.events("upstream_stalled"))[0]["upstream"] == stalled.url


def test_a_slow_fallback_is_waited_for_if_nothing_else_is_good(rig):
    primary = rig.upstream(answers("The" + LOOP))

    def slow(call):
        eventually(lambda: len(primary.seen) == 2)
        answers(STORY)(call)

    proxy = rig.proxy(primary, "--fallback", rig.upstream(slow).url, "--rerun-timeout", 8)
    assert proxy.ask(CHAT.path, CHAT.request()).marks == ("clean", 2)


def test_on_a_server_with_one_slot_the_repair_waits_for_the_first_run(rig):
    slot, gate = threading.Lock(), threading.Event()

    def loops_on(call):
        for _ in range(50):
            time.sleep(0.05)
            call.chunk(chunk_of(" the"))
        call.chunk(event(CHAT.reply({"index": 0, "finish_reason": "length"})) + event("[DONE]"))
        call.chunk(b"")

    def in_the_slot(script):
        def run(call):
            with slot:
                script(call)

        return run

    first = answers(OPENING + LOOP, gate=gate, then=loops_on)
    upstream = rig.upstream(in_the_slot(first), in_the_slot(answers(STORY, "llama.cpp")))
    proxy = rig.proxy(upstream, "--backend", "llama.cpp", "--rerun-timeout", 1)
    assert streamed("chat", proxy, gate).content == STORY
    assert not upstream.cancelled.is_set()


def test_a_dead_fallback_leaves_the_same_server_to_continue(rig):
    gate = threading.Event()
    upstream = rig.upstream(answers(OPENING + LOOP, gate=gate), answers(STORY, "vllm"))
    dead = f"http://127.0.0.1:{free_port()}"
    proxy = rig.proxy(upstream, "--fallback", dead, "--backend", "vllm")
    assert streamed("chat", proxy, gate).content == STORY


@pytest.mark.parametrize(
    ("flags", "marks"), [([], ("unchecked", 1)), (["--no-opt-out"], ("clean", 2))]
)
def test_a_request_may_opt_out(rig, flags, marks):
    upstream = rig.upstream(answers(RUNAWAY), answers(STORY))
    proxy = rig.proxy(upstream, *flags)
    reply = proxy.ask(CHAT.path, CHAT.request(stream=True), {"X-Cled-Guard": "off"})
    assert reply.marks == marks and reply.raw.endswith(b"[DONE]\n\n")
    assert reply.raw.count(b"Wait") == (0 if flags else 2000)
    assert "X-Cled-Guard" not in upstream.seen[0].headers
    assert proxy.ask(CHAT.path, CHAT.request(), {"X-Cled-Guard": "never"}).status == 400
