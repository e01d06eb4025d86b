"""Start-up time, and memory on a file of 1 GB, beside programs that do no work on them."""

import gzip
import statistics
import subprocess
import time
from pathlib import Path

from common import print_table, scratch_folder
from corpora import BUILD, ROOT, SHARED


def median_milliseconds(*command: object) -> float:
    times = []
    for _ in range(200):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=False)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def peak_megabytes_and_seconds(work: Path, *command: object) -> list[str]:
    """By GNU time: a child of Python would start with Python's own memory on its account."""
    timed = ["/usr/bin/time", "--quiet", "--output", work / "time", "--format", "%M %e", *command]
    subprocess.run(list(map(str, timed)), stdout=subprocess.DEVNULL, check=False)
    kibibytes, seconds = (work / "time").read_text().split()
    return [f"{int(kibibytes) * 1024 / 1e6:.1f}", seconds]


def main() -> None:
    answers = gzip.decompress((SHARED / "data" / "chat" / "alpaca_eval.jsonl.gz").read_bytes())
    with scratch_folder() as work:
        with (large := work / "large.jsonl").open("wb") as file:
            while file.tell() < 10**9:
                file.write(answers)
        small = ROOT / "examples" / "outputs.jsonl"
        commands = {"cled check --json": [str(BUILD / "cled"), "check", "--json"], "wc": ["wc"]}
        print_table(
            ["", "Start to finish on a few texts, ms", "Peak MB on 1 GB", "Seconds on 1 GB"],
            [
                [
                    name,
                    f"{median_milliseconds(*command, small):.1f}",
                    *peak_megabytes_and_seconds(work, *command, large),
                ]
                for name, command in commands.items()
            ],
        )


if __name__ == "__main__":
    main()
