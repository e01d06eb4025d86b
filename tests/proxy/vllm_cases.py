"""Requests for real vLLM, each with the damage under which it is made and the flag that is due.

tests/vllm runs them and records the server's replies, and test_vllm_recordings.py replays those.
"""

from conftest import DATA
from servers import eventually
from streams import request_of
from wires import GOOD, says

RECORDINGS = DATA / "vllm-recordings.json.gz"
QUESTION = "Why is the sky blue?"
LATE_NAN, BLANK = ("scale_rope", 50, "nan"), ("scale_norm", "norm", "nan")
CALL = '<tool_call>\n{"name": "weather", "arguments": {"city": "Lima, in Peru"}}\n</tool_call>'
CHAT = "/v1/chat/completions"


def chat(limit=40, **more):
    return request_of("chat", QUESTION, limit, temperature=0, **more)


def both_ways(name, damage, flag, request, path=CHAT):
    for stream in (False, True):
        yield f"{name}{', streamed' * stream}", (damage, flag, path, request | {"stream": stream})


CASES = dict(
    [
        *both_ways("a late NaN", LATE_NAN, "empty_tokens", chat()),
        *both_ways(
            "a late NaN with ids", LATE_NAN, "empty_tokens", chat(32, return_token_ids=True)
        ),
        *both_ways("a late NaN with logprobs", LATE_NAN, "server_nan", chat(24, logprobs=True)),
        *both_ways("a late NaN with tools", LATE_NAN, "leaked_tokens", chat(56, tools=True)),
        *both_ways("a blank with stop", BLANK, "empty", chat(24, stop=["\n"])),
        *both_ways("a blank of three tokens", BLANK, "empty", chat(3)),
        *both_ways("two blanks", BLANK, "empty", chat(8, n=2) | {"temperature": 1}),
        ("a blank invocation", (BLANK, "empty", "/invocations", chat(8))),
        (
            "a blank batch",
            (BLANK, "empty", CHAT + "/batch", chat(8) | {"messages": [chat()["messages"]]}),
        ),
        *both_ways("a cut answer", None, None, chat(16)),
        *both_ways("a stop at once", None, None, chat(8, stop=["The"])),
        *both_ways(
            "a cut call", None, None, chat(20, tools=True, structured_outputs={"choice": [CALL]})
        ),
        *both_ways("messages", None, None, chat(16), "/v1/messages"),
        *both_ways("responses", None, None, request_of("responses", QUESTION, 16), "/v1/responses"),
        ("ignore_eos", (None, None, CHAT, chat(24, ignore_eos=True, logit_bias={"2": 100}))),
    ]
)


def check_case(rig, name, script):
    """`script` answers as the vLLM behind cled does."""
    _, flag, path, request = CASES[name]
    spare = rig.upstream(lambda call: says(GOOD)(call) if call.path == CHAT else call.whole({}))
    flags = "--backend", "vllm", "--no-probes", "--hold-ms", 60_000, "--mode", "buffer"
    proxy = rig.proxy(rig.upstream(script), "--fallback", spare.url, *flags)
    reply = proxy.ask(path, request, {"Content-Type": "application/json"})
    assert len(spare.seen) == (flag is not None)
    if flag:
        assert eventually(lambda: proxy.events("flagged"))[0]["kind"] == flag
    return reply
