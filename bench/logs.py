"""Logs: what reading them costs beside plain records, and how well a report finds a bad replica.

`make bench-logs ARGS=speed`, `ARGS=memory` or `ARGS=onset` runs one part.
"""

import argparse
import bisect
import csv
import itertools
import json
import random
import statistics
import subprocess
import sys
import textwrap
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common import judged, output_of, percent, print_table, scratch_folder
from corpora import BUILD, ROOT, SHARED, Record, files_in, read_records, write_records
from fault_runs import shared_runs

# The tests have a writer for each layout.
sys.path.append(str(ROOT / "tests"))
from log_layouts import LAYOUTS, START, Exchange, message, rows_in
from tool_layouts import TOOL_LAYOUTS, subtitles

TIMED_ANSWERS = 4000  # So few that a layout of one document stays within its limit.
REPLICAS = 8
BAD_SHARE = 0.05


def chat_answers() -> list[Record]:
    return [row for file in files_in(SHARED / "data" / "chat") for row in read_records(file)]


def exchanges_of(rows: list[Record]) -> list[Any]:
    return [
        Exchange(f"{row['id']} {index}", row["text"], prompt=row["prompt"], model=row["model"])
        for index, row in enumerate(rows)
    ]


def with_bookkeeping(row: Record) -> Record:
    """About 3 KB, as a real payload of LiteLLM has beside the words."""
    prices = {f"cost_per_token_of_kind_{n}": None if n % 4 else 2.5e-06 for n in range(50)}
    metadata = {
        f"user_api_key_detail_{n}": None if n % 3 else "0123456789abcdef" for n in range(35)
    }
    return row | {"metadata": metadata, "model_map_information": {"model_map_value": prices}}


def records(exchanges: list[Any]) -> list[Record]:
    return [{"id": one.id, "prompt": one.prompt, "text": one.content} for one in exchanges]


def agents_log(exchanges: list[Any], turns: int = 4) -> list[Record]:
    said = [[one.asked[1], message(one)] for one in exchanges]
    return [
        {"messages": [turn for pair in said[at - at % turns : at + 1] for turn in pair]}
        for at in range(len(said))
    ]


def preferences(exchanges: list[Any]) -> list[Record]:
    pairs = zip(exchanges[::2], exchanges[1::2], strict=False)
    return [{"prompt": a.prompt, "chosen": a.content, "rejected": b.content} for a, b in pairs]


def batch_requests(exchanges: list[Any]) -> list[Record]:
    return [{"custom_id": one.id, "body": {"messages": one.asked}} for one in exchanges]


def write_copies(file: Path, rows: list[Record], copies: int) -> None:
    with file.open("w", encoding="utf-8", newline="") as out:
        if file.suffix == ".csv":
            writer = csv.DictWriter(out, list(rows[0]))
            writer.writeheader()
            for _ in range(copies):
                writer.writerows(rows)
        elif file.suffix == ".json":
            items = ",".join(map(json.dumps, rows))
            out.writelines(["[", items, *["," + items] * (copies - 1), "]"])
        else:
            out.writelines(["".join(json.dumps(row) + "\n" for row in rows)] * copies)


def cost_of(command: str, *files: Path) -> tuple[float, float]:
    """Core-seconds and peak MB, by GNU time: a child of Python starts with Python's memory."""
    times = files[0].with_name("time")
    timed = ["/usr/bin/time", "--quiet", "--output", times, "--format", "%U %S %M"]
    done = subprocess.run(
        list(map(str, [*timed, BUILD / "cled", command, "--json", *files])),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    assert done.returncode in (0, 1)
    user, system, kibibytes = map(float, times.read_text().split())
    return user + system, kibibytes * 1024 / 1e6


Write = Callable[[list[Any]], list[Record]]
LOGS: dict[str, Write] = {
    "records.jsonl": records,
    "records.csv": records,
    "chat.json": partial(rows_in, "chat"),
    "agent.jsonl": agents_log,
    "preference.jsonl": preferences,
    **{f"{name}.jsonl": partial(rows_in, name) for name in LAYOUTS},
    **{f"{name}.jsonl": write for name, (_, _, write) in TOOL_LAYOUTS.items()},
    "completion-reply.jsonl": partial(rows_in, "completion"),
    "litellm.jsonl": lambda all_: list(map(with_bookkeeping, rows_in("litellm", all_))),
}


def speed(rounds: int) -> None:
    """The same answers in each layout. They take turns, so a busy machine treats all alike."""
    exchanges = exchanges_of(random.Random(0).sample(chat_answers(), TIMED_ANSWERS))
    with scratch_folder() as work:
        for name, write in LOGS.items():
            write_copies(work / name, write(exchanges), 1)
        write_copies(work / "requests.jsonl", batch_requests(exchanges), 1)
        cues = [cue for one in exchanges for cue in textwrap.wrap(one.content, 60)]
        for form in ("srt", "vtt", "tsv"):
            (work / f"cues.{form}").write_text(subtitles(cues, form))
        runs = {name: [work / name] for name in [*LOGS, "cues.srt", "cues.vtt", "cues.tsv"]}
        runs["a batch with its requests"] = [work / "requests.jsonl", work / "openai-batch.jsonl"]
        times = [[cost_of("check", *files)[0] for files in runs.values()] for _ in range(rounds)]
        best = [min(column) for column in zip(*times, strict=True)]
        sizes = [sum(file.stat().st_size for file in files) / 1e6 for files in runs.values()]
    print(f"Plain records: {sizes[0] / best[0]:.0f} MB a core-second.\n")
    print_table(
        ["Beside plain records", "Answers a second", "Bytes a second"],
        [
            [name, f"{best[0] / seconds:.0%}", f"{size / seconds / (sizes[0] / best[0]):.0%}"]
            for name, size, seconds in zip(runs, sizes, best, strict=True)
        ],
    )


def memory() -> None:
    answers = chat_answers()
    short = [
        {"text": row["text"], "replica": index % REPLICAS, "time": START + index}
        for index, row in enumerate(read_records(SHARED / "data" / "multilingual" / "de.jsonl.gz"))
    ]
    table = []
    for name in ("short.jsonl", "chat.json", "agent.jsonl", "litellm.jsonl", "openai-batch.jsonl"):
        with scratch_folder() as work:
            exchanges = exchanges_of(answers)
            rows = LOGS[name](exchanges) if name in LOGS else short
            write_copies(file := work / name, rows, 1)
            write_copies(file, rows, copies := 10**9 // file.stat().st_size + 1)
            files = [file]
            if "batch" in name:
                files.append(work / "requests.jsonl")
                write_copies(files[1], batch_requests(exchanges), copies)
            seconds, peak = cost_of("report", *files)
            size = f"{file.stat().st_size / 1e9:.2f}"
            table.append([name, size, f"{copies * len(rows):,}", f"{seconds:.0f}", f"{peak:.0f}"])
    print_table(["`cled report` on", "GB", "Rows", "Core-seconds", "Peak MB"], table)


Dealt = list[tuple[Record, int]]  # Each answer, and its replica.
Findings = list[tuple[int, int]]  # Each replica, and the place in the log where it began.


def with_verdicts(rows: list[Record]) -> list[Record]:
    return [
        row | {"line": f"{row['flagged']:d} {row['score']} {zlib.crc32(row['prompt'].encode())}\n"}
        for row in judged([{"text": r["text"], "prompt": r["prompt"]} for r in rows], "default")
    ]


def dealt(answers: list[Record], count: int, chance: random.Random) -> Dealt:
    """To replicas at random. All are used before any comes again."""
    rounds = (chance.sample(answers, len(answers)) for _ in itertools.count())
    replicas = chance.choices(range(REPLICAS), k=count)
    return list(zip(itertools.chain.from_iterable(rounds), replicas, strict=False))


def by_the_program(log: Dealt) -> Findings:
    with scratch_folder() as work:
        rows = (
            {
                "text": row["text"],
                "prompt": row["prompt"],
                "replica": replica,
                "time": START + place,
            }
            for place, (row, replica) in enumerate(log)
        )
        write_records(work / "log.jsonl", rows)
        numbers = json.loads(output_of("cled", "report", "--json", work / "log.jsonl"))
    return [
        (int(one["replica"] or -1), int(one["began"]["place"].rpartition(":")[2]) - 1)
        for one in numbers["findings"]
    ]


def by_its_search(log: Dealt) -> Findings:
    """The same, without judging the same texts again."""
    lines = "".join(f"{replica} {row['line']}" for row, replica in log)
    printed = subprocess.check_output(BUILD / "find-episodes", input=lines, text=True)
    return [(int(one), int(first)) for one, first in map(str.split, printed.splitlines())]


def onset(count: int, logs: int, by_program: int) -> None:
    answers = chat_answers()
    prompts = {row["id"]: row["prompt"] for row in answers}
    faults = [
        run | {"prompt": prompts.get(run["input_id"], "")}
        for run in shared_runs()
        if run["harmful"]
    ]
    answers, faults = with_verdicts(answers), with_verdicts(faults)
    errors, wrong, accused = [], 0, 0
    for seed in range(logs):
        chance, find = random.Random(seed), by_the_program if seed < by_program else by_its_search
        accused += len(find(dealt(answers, count, chance)))
        log, bad = dealt(answers, count, chance), chance.randrange(REPLICAS)
        own = [place for place, (_, replica) in enumerate(log) if replica == bad]
        first = chance.randrange(len(own) // 10, len(own) * 9 // 10)
        for place in own[first:]:
            if chance.random() < BAD_SHARE:
                log[place] = (chance.choice(faults), bad)
        findings = find(log)
        right = [began for replica, began in findings if replica == bad][:1]
        wrong += len(findings) - len(right)
        errors += [abs(bisect.bisect_left(own, began) - first) for began in right]
        print(f"{seed + 1} of {logs}", end="\r", file=sys.stderr)
    print_table(
        [f"In {logs} logs of {count:,} answers", ""],
        [
            ["Real answers flagged", percent(row["flagged"] for row in answers)],
            ["Faulty outputs flagged", percent(row["flagged"] for row in faults)],
            ["The bad replica is named", len(errors)],
            ["Its onset is within 200 of its answers", sum(error <= 200 for error in errors)],
            ["That error, median and worst", f"{statistics.median(errors)}, {max(errors)}"],
            ["Other findings", wrong],
            ["Findings in as many logs with no fault", accused],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["speed", "memory", "onset"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--answers", type=int, default=200_000)
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--by-program", type=int, default=1, help="logs that are written out")
    options = parser.parse_args()
    if options.part in (None, "speed"):
        speed(options.rounds)
    if options.part in (None, "memory"):
        memory()
    if options.part in (None, "onset"):
        onset(options.answers, options.logs, options.by_program)


if __name__ == "__main__":
    main()
