"""cled's detectors beside their peers, on the same held-out texts, each called from Python.

Words pick the methods whose names hold them. SIMURG takes most of the time.
"""

import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import nltk_paper
import simurg
from common import print_table
from corpora import Record
from fault_runs import study_runs
from material import Material
from measures import flagged, held_out_runs, never_learnt, rates, without_traffic
from real_texts import real_texts
from rule_peers import gopher_flags, whisper_flags

import cled
from examples import generated, usable

SAMPLE = 3000  # Of each kind of healthy text; the Python peers are slow.
CHUNK = 16  # Characters of a stream.


@dataclass
class Method:
    flags: Callable[[Record], bool]
    # How many characters of a flagged text it took; None for a method that needs them all.
    characters_to_alarm: Callable[[Record], int] | None = None


def cled_method(name: str, use_prompt: bool, threshold: float | None = None) -> Method:
    detector = cled.Detector(name)

    def report(record: Record) -> cled.Report:
        prompt = record.get("prompt") if use_prompt else None
        return cled.check(record["text"], prompt, threshold=threshold, detector=detector)

    return Method(lambda record: report(record).corrupted, lambda record: report(record).alarm_at)


def nltk_method() -> Method:
    runs = study_runs()
    detector = nltk_paper.Detector([run["text"] for run in runs], [run["label"] for run in runs])
    return Method(lambda record: detector.scores([record["text"]])[0] >= 0.5)


def simurg_method(with_model: bool) -> Method:
    weights = Path(simurg.__file__).parent / "weights" / "simurg_model.json"
    model = simurg.OnlineLogReg.load(str(weights)) if with_model else None

    def alarm(record: Record) -> int | None:
        watch, text = simurg.Simurg(model=model), record["text"]
        for at in range(0, len(text), CHUNK):
            if watch.feed(text[at : at + CHUNK]).state == simurg.CORRUPT:
                return at + CHUNK
        return len(text) if watch.finish().state == simurg.CORRUPT else None

    return Method(lambda record: alarm(record) is not None, lambda record: alarm(record) or 0)


def rule_method(flags: Callable[[str], bool]) -> Method:
    def alarm(record: Record) -> int:
        text = record["text"]
        ends = range(record["onset_index"] + CHUNK, len(text), CHUNK)
        return next((end for end in ends if flags(text[:end])), len(text))

    return Method(lambda record: flags(record["text"]), alarm)


def bytes_to_alarm(method: Method, loop: Record) -> int:
    end = method.characters_to_alarm(loop) if method.characters_to_alarm else None
    return len(loop["text"][loop["onset_index"] : end].encode())


def row(
    method: Method, runs: list[Record], healthy: list[list[Record]], loops: list[Record]
) -> list[str]:
    def judged(records: list[Record]) -> list[Record]:
        return [record | {"flagged": method.flags(record)} for record in records]

    start = time.process_time()
    answers = judged(healthy[0])
    microseconds = (time.process_time() - start) / len(answers) * 1e6
    shares = [*rates(judged(runs)), flagged(answers), *(flagged(judged(of)) for of in healthy[1:])]
    delays = [bytes_to_alarm(method, loop) for loop in loops if method.flags(loop)]
    return [
        *(f"{share:.1%}" for share in shares),
        f"{len(delays) / len(loops):.0%}",
        f"{median(delays):.0f}" if delays else "",
        f"{microseconds:,.0f}",
    ]


def main() -> None:
    chance, held_out = random.Random(0), usable(real_texts(), "held out")
    others = [record for record in without_traffic(held_out) if record["lang"] != "en"]
    healthy = [chance.sample(texts, SAMPLE) for texts in (never_learnt()["AlpacaEval"], others)]
    seen = {run["input_id"] for run in study_runs()}  # By the paper's method.
    runs = [run for run in held_out_runs() if run["input_id"] not in seen]
    loops = [
        record | {"onset_index": len(record["text"].encode()[: record["onset"]].decode())}
        for record in generated(Material(held_out, seed=2), share=0.25)
        if record["kind"] == "phrase_loop" and record.get("onset")
    ]
    print(f"{sum(run['harmful'] for run in runs)} harmful outputs, {len(loops)} loops.\n")
    methods = {
        "cled `default`, with the prompt": cled_method("default", use_prompt=True),
        "cled `default`, no prompt": cled_method("default", use_prompt=False),
        "cled `paper`": cled_method("paper", use_prompt=False),
        "cled `paper`, threshold 0.5": cled_method("paper", use_prompt=False, threshold=0.5),
        "The paper in NLTK and scikit-learn": nltk_method(),
        "SIMURG": simurg_method(with_model=False),
        "SIMURG with its learnt model": simurg_method(with_model=True),
        "Whisper's zlib ratio": rule_method(whisper_flags),
        "Gopher's repetition rules": rule_method(gopher_flags),
    }
    if words := sys.argv[1:]:
        methods = {name: one for name, one in methods.items() if any(w in name for w in words)}
    caught = ["Harmful caught", "Of those not blank"]
    alarms = ["Fault-free flagged", "Chat answers flagged", "Other languages flagged"]
    print_table(
        ["Method", *caught, *alarms, "Loops caught", "Bytes to alarm", "Microseconds a text"],
        ([name, *row(method, runs, healthy, loops)] for name, method in methods.items()),
    )


if __name__ == "__main__":
    main()
