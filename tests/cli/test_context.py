import json

import pytest
from conftest import as_lines, cled, labelled_records, parse_lines

SHORT = "The committee agreed."


def checked(records, *options):
    done = cled("check", "--jsonl", "--json", *options, given=as_lines(records), status=None)
    return parse_lines(done.stdout)


def test_the_token_count_betrays_padding_in_any_log():
    log = [{"out": SHORT, "usage": {"n": n}, "why": "max_tokens"} for n in (5, 900)]
    fields = ["--text-field", "/out", "--tokens-field", "/usage/n", "--finish-reason-field", "/why"]
    assert [line["verdict"] for line in checked(log, *fields)] == ["clean", "corrupted"]


def test_tokens_that_are_no_count_are_ignored_unless_asked_for():
    record = {"text": SHORT, "tokens": ["The", "committee"], "n": "many"}
    assert checked([record]) == checked([{"text": SHORT}])
    done = cled("check", "--jsonl", "--tokens-field", "/n", given=as_lines([record]), status=2)
    assert "-:1: there is no whole number at /n" in done.stderr


def test_people_see_where_the_damage_is():
    text = "The committee agreed to publish its report on Tuesday." + "<pad>" * 5
    assert "Tuesday.[[<pad><pad><pad><pad><pad>]]" in cled("check", given=text, status=1).stdout


def test_calibration_keeps_its_budget_with_and_without_prompts(tmp_path):
    texts = [r["text"] for r in labelled_records(2000) if not r["label"]]
    prompted = [{"text": text, "prompt": "Summarise: " + text * 3} for text in texts]
    cled("calibrate", "--jsonl", "--out", tmp_path / "d", given=as_lines(prompted))
    for records in (prompted, [{"text": text} for text in texts]):
        lines = checked(records, "--detector", tmp_path / "d", "--budget", "10%")
        assert sum(line["verdict"] == "corrupted" for line in lines) <= 100
    assert checked([{"text": "the " * 300}], "--detector", tmp_path / "d")[0]["strict"]


def test_other_texts_can_be_held_out(labelled, tmp_path):
    (held_out := tmp_path / "other.jsonl").write_text(as_lines(labelled_records(1000)))
    done = cled("train", labelled, "--held-out", held_out, "--out", tmp_path / "d", "--json")
    figures = json.loads(done.stdout)
    assert (figures["trained_on"], figures["healthy"]) == (400, 500)
    assert figures["finest_budget"] <= 0.005


@pytest.mark.parametrize("onset", [-1, 99, "start"])
def test_an_onset_outside_the_text_is_refused(tmp_path, onset):
    record = as_lines([{"text": SHORT, "label": 1, "onset": onset}])
    done = cled("train", "--jsonl", "--out", tmp_path / "d", given=record, status=2)
    assert '-:1: "onset" is not a byte of the text' in done.stderr


@pytest.mark.parametrize("ending", [{}, {"finish_reason": "length"}])
def test_a_short_turn_or_an_opening_is_no_failure(ending):
    opening = "The sky looks blue because of the way sunlight is scattered by the gases in the air."
    texts = [
        {"text": "Now let's check if it compiles:"},
        {"text": "Let me run the tests again:", "prompt": "Edit applied."},
        {
            "text": opening + " Short wavelengths are scattered much",
            "prompt": "Why is the sky blue?",
        },
    ]
    assert [line["verdict"] for line in checked([t | ending for t in texts])] == ["clean"] * 3
