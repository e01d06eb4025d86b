"""Time and memory on the worst inputs, and refusals past the limits, under a cap of 2 GiB."""

import gzip
import json
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

from common import print_table, scratch_folder
from corpora import BUILD, ROOT
from measures import never_learnt

SIZES = [10**6, 10**7]
TINY_MODEL = ROOT / "tests" / "data" / "models" / "llama"


def measured(work: Path, *command: object) -> tuple[str, str]:
    """Seconds and peak memory, and the last words on standard error."""
    timed = ["/usr/bin/time", "--quiet", "--output", work / "time", "--format", "%e %M"]
    whole = map(str, [*timed, "prlimit", f"--as={2 << 30}", *command])
    done = subprocess.run(list(whole), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode in (0, 1, 2), done.stderr
    seconds, kibibytes = (work / "time").read_text().split()
    refusal = done.stderr.replace(f"{work}/", "").splitlines()[0] if done.returncode == 2 else ""
    return f"{seconds} s, {int(kibibytes) * 1024 / 1e6:.0f} MB", refusal


def within_limits(work: Path) -> None:
    prose = "\n\n".join(record["text"] for record in never_learnt()["AlpacaEval"]).encode()
    makers: dict[str, Callable[[int], bytes]] = {
        "Chat answers": lambda size: prose[:size],
        "One endless word": lambda size: bytes(
            random.Random(0).choices(b"abcdefghijklmnopqrstuvwxyz", k=size)
        ),
        "One repeated character": lambda size: b"!" * size,
        "Opening brackets": lambda size: b"[" * size,
        "White space": lambda size: b" " * size,
        "Random bytes": lambda size: random.Random(0).randbytes(size),
    }
    rows = []
    for name, make in makers.items():
        row = [name]
        for detector in ("default", "paper"):
            for size in SIZES:
                (file := work / "text").write_bytes(make(size))
                row.append(
                    " ".join(
                        measured(work, BUILD / "cled", "check", file, "--detector", detector)
                    ).strip()
                )
        rows.append(row)
    print_table(["`cled check`", "1 MB", "10 MB", "`paper`, 1 MB", "`paper`, 10 MB"], rows)

    rows = []
    for name, make in makers.items():
        row = [name]
        for size in (10**5, 10**6):
            (file := work / "in.jsonl").write_text(
                json.dumps({"input": make(size).decode("latin-1")})
            )
            for model in (TINY_MODEL, "google-t5/t5-small"):
                row.append(
                    " ".join(
                        measured(
                            work, BUILD / "cled-lab", "tokenize", "--model", model, "--inputs", file
                        )
                    ).strip()
                )
        rows.append(row)
    print_table(
        ["`cled-lab tokenize`", "BPE, 0.1 MB", "Unigram, 0.1 MB", "BPE, 1 MB", "Unigram, 1 MB"],
        rows,
    )


def past_limits(work: Path) -> None:
    with (work / "line.jsonl").open("wb") as sparse:
        sparse.truncate(8 * 10**9)
    (work / "brackets.jsonl").write_bytes(b"[" * 10**6)
    (work / "bomb.jsonl.gz").write_bytes(gzip.compress(b"a" * 10**8) * 100)
    files = {
        "An 8 GB line": "line.jsonl",
        "A million brackets": "brackets.jsonl",
        "10 GB in a gzip bomb": "bomb.jsonl.gz",
    }
    commands = {
        "check": [BUILD / "cled", "check"],
        "train": [BUILD / "cled", "train", "--out", work / "out"],
        "as a detector": [BUILD / "cled", "check", "/dev/null", "--detector"],
        "generate": [BUILD / "cled-lab", "generate", "--model", TINY_MODEL, "--inputs"],
    }
    print_table(
        ["Input", "Command", "Cost", "Refusal"],
        (
            [name, use, *measured(work, *command, work / file)]
            for name, file in files.items()
            for use, command in commands.items()
        ),
    )


if __name__ == "__main__":
    with scratch_folder() as folder:
        within_limits(folder)
        past_limits(folder)
