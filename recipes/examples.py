"""Puts together what the default detector learns from, and what it is calibrated on."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from cases import CAMPAIGNS
from corpora import Part, Record, is_degenerate
from failures import failures
from fault_runs import campaign_runs, described_study_runs, shared_runs
from material import Material, sentences_of, units_of
from oddities import EXCUSED, oddities

FAILURES_OF_A_KIND = 1200
ODDITIES_OF_A_KIND = 400
# Under sampling, any other answer as good differs in regret by several nats.
SAMPLED_HARM = 25


def with_an_ending(record: Record, chance: random.Random) -> Record:
    """A likely count of tokens where none is known: from one a byte in rare scripts, to six."""
    if record.get("needs_context") and not record.get("cut") and chance.random() < 0.7:
        return {key: value for key, value in record.items() if key != "cut"}  # As training would.
    size = len(record["text"].encode())
    is_plain = len(re.findall("[a-z ]", record["text"][:400])) > 0.85 * min(size, 400)
    bytes_per_token = chance.triangular(2 if is_plain else 1, 6, 4)
    reason = "length" if record.get("cut") or chance.random() < 0.5 * record["label"] else "stop"
    known = {"finish_reason": "length" if record["cut"] else "stop"} if "cut" in record else {}
    return {"tokens": 1 + round(size / bytes_per_token), "finish_reason": reason} | known | record


def with_parts(texts: Iterable[Record], m: Material, share: float) -> Iterator[Record]:
    """Adds openings and sentences as short as the campaigns' outputs, so length tells nothing."""
    for record in texts:
        yield record
        text = record["text"]
        if len(text) > 200 and m.chance(share):
            yield record | {
                "text": m.opening(text, 120, min(len(text), m.pick(500, 500, 5000))),
                "cut": True,
            }
        # So few tokens were allowed, as its ending says.
        if len(text) > 120 and m.chance(share / 6):
            yield record | {"text": m.opening(text, 2, 100), "cut": True, "needs_context": True}
        plain = [
            s for s in sentences_of(text)[1:] if s[0].isupper() and s[-1] in ".!?" and len(s) > 8
        ]
        if plain and m.chance(share):  # Which would be no answer to the prompt.
            yield record | {"text": min(m.sample(plain, min(2, len(plain))), key=len), "prompt": ""}


def is_clear_example(run: Record) -> bool:
    """A harmless change, or a loop with no fault, would teach either class the wrong thing."""
    if not run["label"]:
        return not is_degenerate(run["text"])
    sampled = run["source"] in CAMPAIGNS and "temperature" in CAMPAIGNS[run["source"]].case.search
    return bool(run["harmful"]) and not (sampled and run["regret"] < SAMPLED_HARM)


def runs_to_learn_from(chance: random.Random) -> Iterator[Record]:
    """With few copies of any one text or fault, and with prompts as whole or as bare as users'."""
    copies: Counter[object] = Counter()
    for run in [*shared_runs(), *campaign_runs(), *described_study_runs()]:
        if run["part"] != "training" or not is_clear_example(run):
            continue
        copies.update(keys := [(run["source"], run["text"]), run.get("group") or run["id"]])
        if max(copies[key] for key in keys) <= 8:
            prompt = run["prompt"]
            bare = (
                prompt.split(": ", 1)[-1]
                if prompt.startswith(("summarize", "translate"))
                else prompt
            )
            yield run | {"prompt": chance.choice([prompt, prompt, bare, prompt[:1200]])}


def has_a_stray_script(record: Record) -> bool:
    """Some real answers have this failure too: a foreign word unasked, in mid-sentence."""
    found = re.search(r"[a-z] ?[\u0400-\u0dff\u3040-\ud7a3]+ ?[a-z,.]", record["text"])
    mostly_ascii = len(record["text"].encode()) < 1.1 * len(record["text"])
    return bool(found) and mostly_ascii and record["prompt"].isascii()


def usable(texts: Iterable[Record], part: Part) -> list[Record]:
    return [r for r in texts if r["part"] == part and not is_degenerate(r["text"])]


def brief_prompt(m: Material, record: Record) -> str:
    """Real prompts here are nearly all long, and users' are often a few words."""
    start = "".join(units_of(record["prompt"] or record["text"])[: m.size(1, 10)])
    return m.pick(start, start, m.phrase(1, 8)) + m.pick("?", "?", ".", "")


def generated(m: Material, share: float = 1) -> list[Record]:
    """The two classes share prompts, or the trees would tell them apart by those."""
    odd = oddities(m, round(share * ODDITIES_OF_A_KIND))
    prompts = [record["prompt"] for record in odd if record["kind"] not in EXCUSED]
    failed = failures(m, round(share * FAILURES_OF_A_KIND))
    for record in failed:
        if record["kind"] != "early_stop" and m.chance(0.45):
            record["prompt"] = m.pick(m.choice(prompts), brief_prompt(m, record))
    for record in odd:
        if record["kind"] not in EXCUSED and m.chance(0.15):
            record["prompt"] = m.choice(m.answers)["prompt"] + "\n" + record["prompt"]
    return failed + odd


def training_examples(real: list[Record]) -> list[Record]:
    texts = [record for record in usable(real, "training") if not has_a_stray_script(record)]
    m = Material(texts, seed=0)
    # Copies are weights: real faults are few, and so are long answers in other scripts.
    scarce = [r for r in texts if r["source"].startswith("chat/") and r["lang"] != "en"]
    runs = [run for run in runs_to_learn_from(m) for _ in range(4 if run["label"] else 1)]
    asked = [r for r in texts if r["prompt"] and m.chance(0.8 if "chat/" in r["source"] else 0.12)]
    briefly = [record | {"prompt": brief_prompt(m, record)} for record in asked]
    records = [*with_parts(texts, m, 0.4), *briefly, *scarce * 2, *generated(m), *runs]
    return [with_an_ending(record, m) for record in records]


def held_out_examples(real: list[Record]) -> list[Record]:
    """Real text sets the thresholds. Small models' own outputs are too often poor for that."""
    texts = [record for record in usable(real, "held out") if not has_a_stray_script(record)]
    m = Material(texts, seed=1)
    # Short translations are easy and most of the data, so they would leave chat over its budget.
    texts = [
        r for r in texts if r["source"] not in ("multilingual", "translation") or m.chance(0.3)
    ]
    runs = [run for run in [*shared_runs(), *campaign_runs()] if run["part"] == "held out"]
    harmful = [run for run in runs if run["harmful"]]
    parts = (r for r in with_parts(texts, m, 0.2) if not r.get("needs_context"))
    return [with_an_ending(record, m) for record in [*parts, *harmful]]
