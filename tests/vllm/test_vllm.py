"""Two real vLLM servers, one of which is damaged while it serves. They share one core or two, so
the tests run one after another."""

import gzip
import json
import os
from contextlib import nullcontext

import pytest
from conftest import as_lines, cled, parse_lines
from real import running
from servers import taking_asides
from streams import streamed
from vllm_cases import CASES, QUESTION, RECORDINGS, check_case
from wires import CHAT, answer_of

JSON = {"Content-Type": "application/json"}
REQUEST = CHAT.request(QUESTION, temperature=0, max_tokens=56)
FLUENT = "scale_norm", "layers.20.post_attention_layernorm", 2


@pytest.fixture(scope="module")
def servers():
    with running(2) as both:
        yield both


@pytest.fixture(scope="module")
def healthy_answer(servers):
    return answer_of(CHAT, servers[1], False, **REQUEST)


@pytest.fixture(scope="module")
def recordings():
    yield (replies := {})
    if os.environ.get("CLED_RECORD") and replies.keys() == CASES.keys():
        RECORDINGS.write_bytes(gzip.compress(json.dumps(replies, indent=1).encode(), mtime=0))


def guarding(rig, servers, *flags):
    patience = "--hold-ms", 60_000, "--rerun-timeout", 300
    return rig.proxy(
        servers[0], "--fallback", servers[1].url, "--backend", "vllm", *patience, *flags
    )


@pytest.mark.parametrize("name", CASES)
def test_damage_is_flagged_and_the_rest_passes(rig, servers, recordings, name):
    @taking_asides
    def relays(call):
        reply = servers[0].ask(call.path, call.seen.raw, JSON)
        kept = reply.status, reply.headers["Content-Type"], reply.raw.decode()
        recordings.setdefault(name, {}).setdefault(call.path, kept)
        call.begin(kept[1], reply.status)
        call.chunk(reply.raw)
        call.chunk(b"")

    damage = CASES[name][0]
    with servers[0].damaged(*damage) if damage else nullcontext():
        check_case(rig, name, relays)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "damage",
    [("scale_rope", 72, "nan"), ("scale_rope", 60, 0), ("scale_norm", "norm", -1)],
    ids=["a late NaN", "late garbage", "garbage"],
)
def test_the_official_client_gets_the_healthy_answer(rig, servers, healthy_answer, damage, stream):
    proxy = guarding(rig, servers, "--no-probes")
    with servers[0].damaged(*damage):
        assert answer_of(CHAT, proxy, stream, **REQUEST) == healthy_answer
    assert proxy.count("flags_total") == 1


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_a_resumed_stream_is_one_stream(rig, servers, healthy_answer, api):
    proxy = guarding(rig, servers, "--no-probes")
    with servers[0].damaged("scale_rope", 72, "nan"):
        if api == "chat":
            request = REQUEST | {"stream": True, "return_token_ids": True}
            assert proxy.ask(CHAT.path, request, JSON).raw.count(b'"prompt_token_ids":[') == 1
        else:
            got = streamed(api, proxy, prompt=QUESTION, temperature=0, limit=56)
            assert (got.content, got.usage[1]) == (healthy_answer, 56)
    assert proxy.count("requests_total", outcome="resumed") == 1


def test_verification_finds_a_fluent_fault_in_a_log(servers):
    request = REQUEST | {"max_tokens": 16}
    with servers[0].damaged(*FLUENT):
        replies = [server.ask(CHAT.path, request, JSON).body for server in servers]
    rows = as_lines({"request": request, "response": reply} for reply in replies)
    cled("check", "--jsonl", given=rows)
    done = cled("verify", "--against", servers[1].url, "--json", given=rows, status=1)
    assert [one["verdict"] for one in parse_lines(done.stdout)] == ["corrupted", "clean"]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_verified_reply_is_what_it_would_have_been(rig, servers, stream):
    def events_of(server):
        raw = server.ask(CHAT.path, REQUEST | {"max_tokens": 8, "stream": stream}, JSON).raw
        events = [
            json.loads(one.removeprefix(b"data: ")) for one in raw.split(b"\n\n") if b"{" in one
        ]
        return [one | {"id": 0, "created": 0, "usage": 0} for one in events]

    proxy = rig.proxy(servers[1], "--verify", "all", "--rerun-timeout", 300)
    assert events_of(proxy) == events_of(servers[1])
    assert proxy.count("verifications_total", verdict="clean") == 1


def test_the_check_of_context_names_the_length_that_short_probes_miss(servers):
    with servers[0].damaged("scale_rope", 400, "nan"):
        done = cled(
            "probe",
            *(one.url for one in servers),
            "--checks",
            "short,context",
            "--max-context",
            700,
            "--json",
            status=1,
        )
    report = json.loads(done.stdout)
    checks = [one["checks"]["context"] for one in report["replicas"]]
    assert report["alike"] and [one["verdict"] for one in checks] == ["failed", "passed"]
    assert "and are sound at 2" in checks[0]["detail"]
