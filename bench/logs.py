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
import zlib
from collections.abc import Callable
from pathlib import Path

from common import judged, output_of, percent, print_table, scratch_folder
from corpora import BUILD, SHARED, Record, files_in, read_records, write_records
from fault_runs import shared_runs

START = 1_790_000_000
REPLICAS = 8
BAD_SHARE = 0.05


def chat_answers() -> list[Record]:
    return [row for file in files_in(SHARED / "data" / "chat") for row in read_records(file)]


def conversation(row: Record) -> Record:
    turns = [("user", row["prompt"]), ("assistant", row["text"])]
    return {"id": row["id"], "messages": [{"role": role, "content": said} for role, said in turns]}


def reply(row: Record) -> Record:
    choice = {"index": 0, "message": conversation(row)["messages"][1], "finish_reason": "stop"}
    return {
        "object": "chat.completion",
        "created": START,
        "model": row["model"],
        "choices": [choice],
    }


def litellm(row: Record) -> Record:
    """With about 3 KB of the bookkeeping that a real payload has beside the words."""
    prices = {f"cost_per_token_of_kind_{n}": None if n % 4 else 2.5e-06 for n in range(50)}
    metadata = {
        f"user_api_key_detail_{n}": None if n % 3 else "0123456789abcdef" for n in range(35)
    }
    return {
        "id": row["id"],
        "call_type": "acompletion",
        "status": "success",
        "startTime": START + 0.25,
        "model": row["model"],
        "api_base": "http://gpu-1:8000/v1",
        "metadata": metadata,
        "model_map_information": {"model_map_value": prices},
        "messages": conversation(row)["messages"][:1],
        "response": reply(row),
    }


def span(row: Record) -> Record:
    def messages(role: str, said: str) -> str:
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": said}]}])

    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.response.model": row["model"],
        "gen_ai.input.messages": messages("user", row["prompt"]),
        "gen_ai.output.messages": messages("assistant", row["text"]),
    }
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    one = {"spanId": row["id"], "startTimeUnixNano": f"{START}000000000", "attributes": pairs}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]}


def record(row: Record) -> Record:
    return {name: row[name] for name in ("id", "prompt", "text")}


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


def cost_of(command: str, file: Path) -> tuple[float, float]:
    """Core-seconds and peak MB, by GNU time: a child of Python starts with Python's memory."""
    times = file.with_name("time")
    timed = ["/usr/bin/time", "--quiet", "--output", times, "--format", "%U %S %M"]
    done = subprocess.run(
        list(map(str, [*timed, BUILD / "cled", command, "--json", file])),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    assert done.returncode in (0, 1)
    user, system, kibibytes = map(float, times.read_text().split())
    return user + system, kibibytes * 1024 / 1e6


LOGS: dict[str, tuple[str, Callable[[Record], Record]]] = {
    "Plain records": ("records.jsonl", record),
    "Records, as CSV": ("records.csv", record),
    "Chat messages": ("chat.jsonl", conversation),
    "Chat messages, as one array": ("chat.json", conversation),
    "LiteLLM": ("litellm.jsonl", litellm),
    "OpenTelemetry": ("spans.jsonl", span),
}


def speed(rounds: int) -> None:
    """The same answers in each layout. They take turns, so a busy machine treats all alike."""
    answers = chat_answers()
    runs = [(name, "check") for name in LOGS] + [("LiteLLM", "report")]
    with scratch_folder() as work:
        for file, convert in LOGS.values():
            write_copies(work / file, list(map(convert, answers)), 1)
        times = [[cost_of(c, work / LOGS[name][0])[0] for name, c in runs] for _ in range(rounds)]
        best = [min(column) for column in zip(*times, strict=True)]
        sizes = [(work / LOGS[name][0]).stat().st_size / 1e6 for name, _ in runs]
    print_table(
        ["Log", "Command", "MB a core-second", "Answers a second, beside plain records"],
        [
            [*run, f"{size / seconds:.0f}", f"{best[0] / seconds:.0%}"]
            for run, size, seconds in zip(runs, sizes, best, strict=True)
        ],
    )


def memory() -> None:
    answers = chat_answers()
    short = [
        {"text": row["text"], "replica": index % REPLICAS, "time": START + index}
        for index, row in enumerate(read_records(SHARED / "data" / "multilingual" / "de.jsonl.gz"))
    ]
    logs = [("Short records", "short.jsonl", short)] + [
        (name, LOGS[name][0], list(map(LOGS[name][1], answers)))
        for name in ("Chat messages, as one array", "LiteLLM")
    ]
    table = []
    for name, file_name, rows in logs:
        with scratch_folder() as work:
            write_copies(file := work / file_name, rows, 1)
            write_copies(file, rows, copies := 10**9 // file.stat().st_size + 1)
            seconds, peak = cost_of("report", file)
            size = f"{file.stat().st_size / 1e9:.2f}"
            table.append([name, size, f"{copies * len(rows):,}", f"{seconds:.0f}", f"{peak:.0f}"])
    print_table(["`cled report` on", "GB", "Answers", "Core-seconds", "Peak MB"], table)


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
