"""`cled verify` and `cled report --against`."""

import json
import signal
import subprocess
import threading

import pytest
from conftest import BUILD, as_lines, cled, parse_lines
from replicas import Replica
from scorers import ANSWER, DAMAGED, Scorer
from servers import eventually
from wires import CHAT, PROMPT

GREEDY = CHAT.request(temperature=0)


def row_of(text, request=GREEDY):
    return {"request": request, "response": CHAT.whole(text)}


def verify(server, rows, *flags, status=1):
    given = as_lines(rows)
    return parse_lines(
        cled("verify", "--against", server.url, "--json", *flags, given=given, status=status).stdout
    )


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
@pytest.mark.parametrize(
    ("fields", "basis"),
    [
        ({}, "text"),
        ({"return_token_ids": True}, "ids"),
        ({"return_token_ids": True, "logprobs": True}, "logprobs"),
    ],
)
def test_a_fluent_fault_is_found_at_its_byte_and_a_split_is_none(rig, owner, fields, basis):
    healthy = Scorer(rig, owner=owner)
    rows = [
        {"request": GREEDY, "response": one.whole(fields)}
        for one in (healthy, Scorer(rig, DAMAGED))
    ]
    cled("check", "--jsonl", given=as_lines(rows))
    clean, corrupted = verify(healthy, rows)
    assert (clean["verdict"], clean["basis"], corrupted["verdict"]) == ("clean", basis, "corrupted")
    assert corrupted["byte"] == DAMAGED.index(" tourists") and "greedy" in corrupted["reason"]


def test_an_answer_that_stops_early_or_is_blank_is_corrupted(rig):
    found = verify(Scorer(rig), [row_of(ANSWER[: ANSWER.index(" Local")]), row_of("")])
    assert [one["byte"] for one in found] == [ANSWER.index(" Local"), 0]


def test_each_layout_gives_its_conversation(rig):
    said = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": PROMPT}]
    speakers = [("system", "Be brief."), ("human", PROMPT), ("gpt", ANSWER)]
    rows = [
        row_of(ANSWER, {"messages": said}),
        {"messages": [*said, {"role": "assistant", "content": ANSWER}]},
        {"conversations": [{"from": who, "value": text} for who, text in speakers]},
        {"messages": said, "response": ANSWER},
    ]
    scorer = Scorer(rig)
    assert len(verify(scorer, rows, status=0)) == len(rows)
    asked = [seen.body.get("messages") for seen in scorer.server.asides if seen.raw]
    assert asked.count(said) == len(rows)


def test_what_cannot_be_scored_is_unchecked_with_the_reason(rig):
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    hidden = CHAT.whole(ANSWER) | {"usage": {"completion_tokens_details": {"reasoning_tokens": 90}}}
    rows = {
        "picture": row_of(ANSWER, CHAT.request(messages=picture)),
        "reasoning": {"request": GREEDY, "response": hidden},
        "missing": {"text": ANSWER},
        "penalty": row_of(DAMAGED, GREEDY | {"presence_penalty": 1}),
        "too long": row_of(ANSWER * 2),
    }
    scorer, refusal = Scorer(rig), {"error": {"message": "past the maximum context length"}}
    scorer.before_scoring = lambda call: (
        len(call.seen.body["prompt"]) > 150 and not call.whole(refusal, status=400)
    )
    for word, found in zip(rows, verify(scorer, rows.values(), status=0), strict=True):
        assert found["verdict"] == "unchecked" and word in found["reason"]


def test_flags_stand_for_the_sampling_that_a_row_leaves_out(rig):
    rows, scorer = [{"prompt": PROMPT, "text": DAMAGED}] * 3, Scorer(rig)
    assert "too unlikely for chance" in verify(scorer, rows)[0]["reason"]
    assert "top_p 0.5" in verify(scorer, rows, "--top-p", 0.5)[0]["reason"]
    done = cled("verify", "--against", scorer.url, given=as_lines(rows), status=1)
    assert "not the same model" in done.stderr


def test_requests_go_side_by_side_up_to_a_limit_and_a_429_is_tried_again(rig):
    scorer, three = Scorer(rig), threading.Barrier(3, timeout=30)

    def is_busy_at_first(call):
        if len(scorer.scored) > 3:
            return False
        three.wait()
        call.whole({}, status=429)
        return True

    scorer.before_scoring = is_busy_at_first
    row = {"request": GREEDY, "response": scorer.whole({"return_token_ids": True})}
    assert {one["verdict"] for one in verify(scorer, [row] * 6, "--concurrency", 3, status=0)} == {
        "clean"
    }
    assert len(scorer.scored) == 6 + 3


def test_what_was_verified_is_printed_though_it_is_stopped(rig, tmp_path):
    scorer = Scorer(rig)
    scorer.before_scoring = lambda call: len(call.seen.body["prompt"]) < 6 and call.hang()
    (log := tmp_path / "log.jsonl").write_text(
        as_lines(row_of(one) for one in ("The", "The harbour was rebuilt", "It was a cold day"))
    )
    command = [
        BUILD / "cled",
        "verify",
        log,
        "--against",
        scorer.url,
        "--json",
        "--concurrency",
        "2",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        eventually(lambda: len(scorer.scored) == 3)
        process.send_signal(signal.SIGTERM)
        assert parse_lines(process.stdout.read())[0]["byte"] == len("The harbour was rebuilt")
    assert process.returncode == 2


def test_a_server_that_cannot_score_is_refused_at_the_start(rig):
    url = Replica(rig, owner="library").url
    assert "cannot score" in cled("verify", "--against", url, status=2).stderr
    assert (
        "cannot score"
        in cled("serve", "--port", 0, "--upstream", url, "--verify", "1%", status=2).stderr
    )


def test_a_report_names_the_replica_and_marks_its_tokens(rig, tmp_path):
    rows = [
        row_of(
            DAMAGED if n % 3 == 0 and n > 60 else ANSWER,
            CHAT.request(f"Question {n}?", temperature=0),
        )
        | {"replica": f"gpu-{n % 3}", "time": 1_800_000_000 + n}
        for n in range(150)
    ]
    flags = "--against", Scorer(rig).url, "--out", tmp_path / "report.html", "--json"
    report = json.loads(cled("report", *flags, given=as_lines(rows)).stdout)
    assert [(one["replica"], one["kind"]) for one in report["findings"]] == [
        ("gpu-0", "unlikely_tokens")
    ]
    assert report["verification"]["flagged"] == 29
    assert "<mark> tourists</mark>" in (tmp_path / "report.html").read_text()
