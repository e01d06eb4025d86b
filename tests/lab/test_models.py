"""Every architecture beside what PyTorch generated; see tests/data/make_checkpoints.py."""

import json
from collections import defaultdict

import pytest
from conftest import as_lines, cled, parse_lines, read_lines
from labs import INPUTS, MODELS, generate, lab

NAMES = ["t5-gated", "t5-plain", "marian", "bart", "llama", "llama3", "qwen2", "qwen3", "mistral"]


def flags_for(search):
    for name, value in search.items():
        yield "--" + name.removeprefix("num_").removesuffix("_tokens").replace("_", "-")
        if value is not True:
            yield value


@pytest.mark.parametrize("name", NAMES)
def test_token_ids_are_those_of_transformers(name):
    theirs = [r for r in read_lines(MODELS / f"{name}.jsonl.gz") if "token_ids" in r]
    arguments = ["--model", MODELS / name, "--inputs", "-", "--max-input", 96]
    ours = parse_lines(lab("tokenize", *arguments, given=as_lines(theirs)).stdout)
    assert [r["token_ids"] for r in ours] == [r["token_ids"] for r in theirs]


@pytest.mark.parametrize("name", NAMES)
def test_texts_are_those_of_pytorch_healthy_and_under_nan_infinity_and_overflow(name):
    by_search = defaultdict(list)
    for record in read_lines(MODELS / f"{name}.jsonl.gz"):
        by_search[json.dumps(record["search"])].append(record)
    assert len(by_search) == 4
    for search, theirs in by_search.items():
        arguments = ["--model", MODELS / name, "--max-input", 96, *flags_for(json.loads(search))]
        ours = generate(
            *arguments, "--inputs", "-", "--fault-field", "fault", given=as_lines(theirs)
        )
        differences = [
            (expected["fault"], expected["input"], expected["text"], record["text"])
            for record, expected in zip(ours, theirs, strict=True)
            if "".join(record["text"].split()) != "".join(expected["text"].split())
        ]
        assert differences == [], search


def test_tied_cuts_of_a_word_fall_as_in_transformers():
    given = as_lines([{"input": "The Federation (FFF) made xxx for 66,666 of the b**** wowwww!"}])
    done = lab("tokenize", "--model", "google-t5/t5-small", "--inputs", "-", given=given)
    assert parse_lines(done.stdout)[0]["token_ids"] == [
        37, 14828, 41, 371, 9089, 61, 263, 3, 226, 19230, 21, 3, 3539, 6, 948, 3539, 13, 8, 3, 115,
        1935, 10647, 2275, 210, 1986, 55, 1,
    ]  # fmt: skip


def test_a_real_checkpoint_translates_until_a_bit_flips():
    arguments = ["--model", "google-t5/t5-small", "--inputs", INPUTS, "--max-new", 40]
    arguments += ["--prefix", "translate English to German: "]
    healthy = lab("generate", *arguments).stdout
    assert json.loads(lab("score", "--json", given=healthy).stdout)["bleu"] > 40
    cled("check", "--jsonl", given=healthy, status=0)

    fault = "encoder.block.2.layer.0.SelfAttention.v.weight:1000:30"
    faulty = lab("generate", *arguments, "--fault", fault).stdout
    assert any(record["regret"] > 5 for record in parse_lines(faulty))
    cled("check", "--jsonl", given=faulty, status=1)


def test_tied_beams_fall_as_in_pytorch():
    """The fault ties the scores, so only their order writes the text, which is PyTorch's."""
    fault = "decoder.block.2.layer.0.SelfAttention.o.weight:1000:30"
    search = ["--beams", 4, "--no-repeat-ngram-size", 3, "--min-length", 12, "--max-new", 16]
    arguments = [
        "--model",
        "google-t5/t5-small",
        "--inputs",
        INPUTS,
        "--limit",
        1,
        "--fault",
        fault,
    ]
    [record] = parse_lines(lab("generate", *arguments, *search).stdout)
    assert record["text"] == "the"
