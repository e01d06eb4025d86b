"""Every wire format, through its official client."""

import threading

import anthropic
import ollama
import openai
import pytest
from servers import Call, eventually
from wires import BAD, GOOD, WIRES, answer_of, client_of, says

ERRORS = (openai.APIError, anthropic.APIError, ollama.ResponseError)
each_wire = pytest.mark.parametrize("wire", WIRES, ids=lambda wire: type(wire).__name__)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@each_wire
@both_ways
def test_the_client_gets_only_the_good_answer(rig, wire, stream):
    upstream = rig.upstream(says(BAD, then=Call.hang), says(GOOD))
    proxy = rig.proxy(upstream)
    assert answer_of(wire, proxy, stream) == GOOD
    assert upstream.seen[1].body | {"options": 0} == upstream.seen[0].body | {"options": 0}
    assert not stream or upstream.cancelled.wait(20)
    assert answer_of(wire, proxy, stream) == GOOD
    assert len(upstream.seen) == 3
    assert proxy.count("requests_total", outcome="corrected", model="m") == 1
    assert proxy.count("requests_total", outcome="clean", upstream=upstream.url) == 1


@each_wire
@both_ways
def test_a_second_flag_is_delivered_whole_or_rejected_with_no_retry(rig, wire, stream):
    upstream = rig.upstream(says(BAD, pause=0.0002))
    proxy = rig.proxy(upstream)
    assert answer_of(wire, proxy, stream) == BAD
    assert proxy.count("requests_total", outcome="flagged_twice") == 1
    with pytest.raises(ERRORS, match="looks corrupted"):
        answer_of(wire, rig.proxy(upstream, "--on-repeat", "reject"), stream)
    assert len(upstream.seen) == 4


@each_wire
def test_a_released_stream_that_breaks_off_raises(rig, wire):
    gate = threading.Event()
    upstream = rig.upstream(says(GOOD + " It opens in May.", gate=gate, then=Call.die))
    proxy = rig.proxy(upstream, "--hold-bytes", 100)
    received = ""
    with pytest.raises(ERRORS, match="broke off"):
        for piece in wire.texts(client_of(wire.client, proxy.url), True):
            received += piece
            gate.set()
    assert GOOD in received and len(received) < len(GOOD) + 200
    assert len(upstream.seen) == 1


@each_wire
@both_ways
def test_reasoning_and_tool_calls_are_checked(rig, wire, stream):
    upstream = rig.upstream()
    proxy = rig.proxy(upstream)
    for part in wire.parts:
        good = says('{"city": "Oslo", "days": 3}', part) if part == "tool" else says(GOOD)
        upstream.scripts = [says(BAD, part), good]
        assert proxy.ask(wire.path, wire.request(stream=stream)).marks == ("clean", 2)
        assert proxy.ask(wire.path, wire.request(stream=stream)).marks == ("clean", 1)
    eventually(lambda: len(proxy.events("flagged")) == len(wire.parts))
    logged = [line["part"].removesuffix("_call") for line in proxy.events("flagged")]
    assert logged == list(wire.parts)


@each_wire
@both_ways
def test_a_blank_answer_is_run_again(rig, wire, stream):
    assert answer_of(wire, rig.proxy(rig.upstream(says(""), says(GOOD))), stream) == GOOD
