"""What counts as harm, and the replies from which verification must find it."""

import math

import pytest
from conftest import as_lines, cled, parse_lines, read_lines
from labs import INPUTS, MODELS, TINY, generate, lab, read_faults, refusal

CHAT = ["--model", MODELS / "qwen3", "--max-new", 10, "--inputs", INPUTS]
SAMPLERS = [[], ["--temperature", 0.7, "--top-p", 0.9], ["--temperature", 1]]


def test_a_blank_is_harmful_whatever_its_regret(tmp_path):
    flags = ["--model", MODELS / "t5-gated", "--max-new", 1, "--inputs", INPUTS]
    lab("inject", *flags, "--faults", 150, "--bits", 30, "--out", tmp_path)
    records = read_lines(tmp_path / "records.jsonl")
    healthy = {r["input_id"]: r["text"] for r in records if not r["label"]}
    mild = [r for r in records if r["regret"] < 5]
    blanked = [r for r in mild if not r["text"].strip() and healthy[r["input_id"]].strip()]
    assert len(blanked) > 3 and [r for r in mild if r["harmful"]] == blanked
    assert sum(int(f["harmful"]) for f in read_faults(tmp_path)) == sum(
        r["harmful"] for r in records
    )
    again = generate(*flags, "--fault", blanked[0]["group"])
    assert next(r for r in again if r["input_id"] == blanked[0]["input_id"])["harmful"]


def test_a_sample_that_a_slight_fault_turned_is_not_harmful(tmp_path):
    flags = ["--model", MODELS / "qwen3", "--max-new", 40, "--inputs", INPUTS, "--temperature", 1]
    lab("inject", *flags, "--faults", 120, "--bits", "19-20", "--out", tmp_path)
    changed = [r for r in read_lines(tmp_path / "records.jsonl") if r["changed"]]
    assert len(changed) > 10 and all(0 < r["regret"] < 1 for r in changed)
    grave = generate(*flags, "--fault", "model.layers.0.mlp.down_proj.weight:5:30")
    assert all(r["harmful"] for r in grave)


def choice_of(row):
    [choice] = row["response"]["choices"]
    return choice


def logprobs_of(row):
    return [entry["logprob"] for entry in choice_of(row)["logprobs"]["content"]]


@pytest.mark.parametrize("sampler", SAMPLERS, ids=["greedy", "nucleus", "plain"])
def test_replies_are_the_campaigns_records_as_a_server_gives_them(tmp_path, sampler):
    goal = ["--site", "deployment", "--faults", 24, "--inputs-per-fault", 2]
    lab("inject", *CHAT, *sampler, *goal, "--replies", "--out", tmp_path)
    rows, inputs = read_lines(tmp_path / "replies.jsonl"), read_lines(INPUTS)
    for row, record in zip(rows, read_lines(tmp_path / "records.jsonl"), strict=True):
        choice, request = choice_of(row), row["request"]
        assert record.pop("text") == choice["message"]["content"] and record.items() <= row.items()
        assert row["kind"] == (record["fault"] and record["fault"]["kind"])
        assert len(choice["token_ids"]) == len(logprobs_of(row))
        given = next(one["input"] for one in inputs if one["id"] == row["input_id"])
        assert request["messages"] == [{"role": "user", "content": given}]
        assert request["temperature"] == (sampler[1] if sampler else 0)
    assert len({row["kind"] for row in rows}) > 6
    judged = parse_lines(cled("check", "--json", tmp_path / "replies.jsonl", status=None).stdout)
    assert len(judged) == len(rows)


def test_log_probabilities_are_the_faulty_models():
    healthy = generate(*CHAT, "--replies")
    for fault in ("cache/layers.0.values:5:24@4", "lost-blocks:0:1@4", "rope-scale:2@4"):
        for before, row in zip(
            healthy, generate(*CHAT, "--replies", "--fault", fault), strict=True
        ):
            assert logprobs_of(row)[:4] == logprobs_of(before)[:4]
            assert len(logprobs_of(before)) < 5 or logprobs_of(row)[4] != logprobs_of(before)[4]
    doubled = generate(*CHAT, "--replies", "--fault", "doubled-tokens:1")
    assert logprobs_of(doubled[0])[:6:2] == logprobs_of(healthy[0])[:3]
    assert all(0 < math.exp(value) <= 1 for row in healthy for value in logprobs_of(row))


def test_only_a_run_that_a_chat_request_can_state_has_a_reply():
    assert "no chat template" in refusal("generate", *TINY, "--inputs", INPUTS, "--replies")
    assert "cannot state --beams" in refusal("generate", *CHAT, "--replies", "--beams", 2)
    long = as_lines([{"input": "word " * 99}])
    cut = ["generate", *CHAT[:-1], "-", "--replies", "--max-input", 80]
    assert "-:1: the input would be cut" in refusal(*cut, given=long)
