"""How soon `default` raises the alarm, which decides how much garbage a stream delivers."""

import random
import re
import string
from statistics import quantiles

import pytest
from conftest import ROOT, as_lines, cled, parse_lines, read_lines

RUNS = ROOT / "datasets" / "campaigns" / "smollm2_long_sampled.jsonl.gz"


def loop(chance, opening, words):
    return (" " + " ".join(opening.split(" ")[-chance.randint(2, 10) :])) * 200


def symbols(chance, opening, words):
    return "".join(chance.choices(string.punctuation + string.digits + " ", k=2000))


def pieces(chance, opening, words):
    drawn = chance.choices(words, k=400)
    return "".join(chance.choice([" " + word, word[3:], word.capitalize()]) for word in drawn)


@pytest.mark.parametrize(("garbage", "most_bytes"), [(loop, 384), (symbols, 128), (pieces, 512)])
def test_three_in_four_late_collapses_are_flagged_within_a_few_windows(garbage, most_bytes):
    runs = read_lines(RUNS)
    answers = [run["text"] for run in runs if not run["label"] and len(run["text"]) > 1000]
    words = sorted(set(re.findall("[a-z]{5,}", " ".join(answers))))
    chance = random.Random(0)
    openings = [text[: chance.randint(500, 1000)] for text in chance.choices(answers, k=200)]
    records = [{"text": one + garbage(chance, one, words)} for one in openings]
    done = cled("check", "--jsonl", "--json", given=as_lines(records), status=1)
    delays = [
        line["alarm_at"] - len(opening.encode())
        for line, opening in zip(parse_lines(done.stdout), openings, strict=True)
    ]
    assert 0 < quantiles(delays, n=4)[2] <= most_bytes
