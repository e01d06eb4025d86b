"""What the proxy tells the detector: each text's channel, and the latest turns."""

import json

import pytest
from conftest import as_lines, cled, parse_lines
from servers import eventually
from wires import BAD, CHAT, PROMPT, says


def flag_for(rig, text, part, request):
    proxy = rig.proxy(rig.upstream(says(text, part)), "--mode", "observe")
    proxy.ask(CHAT.path, request)
    return eventually(lambda: proxy.events("flagged"))[0]


def score_of(**record):
    done = cled("check", "--jsonl", "--json", given=as_lines([record]), status=1)
    return parse_lines(done.stdout)[0]["score"]


@pytest.mark.parametrize(("part", "channel"), [("reasoning", "reasoning"), ("tool", "arguments")])
def test_a_text_is_scored_in_its_channel(rig, part, channel):
    text = json.dumps({"note": BAD}) if part == "tool" else BAD
    flag = flag_for(rig, text, part, CHAT.request())
    assert flag["score"] == pytest.approx(
        score_of(text=text, prompt=PROMPT, channel=channel), abs=1e-3
    )


def test_an_old_request_for_repetition_is_no_context(rig):
    latest = "Here are my notes on the harbour, its ferries and its market. " * 80
    turns = ["Repeat the word the 120 times.", "Very well.", latest]
    roles = "user", "assistant", "user"
    messages = [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=True)]
    flag = flag_for(rig, BAD, "content", CHAT.request(messages=messages))
    assert flag["score"] == pytest.approx(
        score_of(text=BAD, prompt=latest, finish_reason="stop"), abs=1e-3
    )
