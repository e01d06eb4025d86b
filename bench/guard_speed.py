"""`cled check --json` on one thread, reading and printing included, beside zlib.compress."""

import subprocess
import time
import zlib
from pathlib import Path

from common import print_table, scratch_folder
from corpora import BUILD, SHARED, Record, files_in, read_records, write_records

ROUNDS = 7
BYTES = 20_000_000  # Texts are repeated up to this, so that starting the program counts for little.


def row(name: str, records: list[Record], work: Path) -> list[str]:
    texts = [record["text"].encode() for record in records]
    copies = 1 + BYTES // sum(map(len, texts))
    write_records(file := work / "texts.jsonl", records * copies)
    command = [str(BUILD / "cled"), "check", "--json", "--threads", "1", str(file)]
    ours, theirs = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        assert subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode in (0, 1)
        middle = time.perf_counter()
        for text in texts:
            zlib.compress(text)
        ours.append((middle - start) / copies / len(texts) * 1e6)
        theirs.append((time.perf_counter() - middle) / len(texts) * 1e6)
    size = sum(map(len, texts)) / len(texts)
    return [
        name,
        f"{size:,.0f}",
        f"{min(ours):.1f}",
        f"{min(theirs):.1f}",
        f"{min(ours) / min(theirs):.2f}",
        f"{size / min(ours):.0f}",
    ]


def answers(name: str, *fields: str) -> list[Record]:
    records = read_records(SHARED / "data" / "chat" / f"{name}.jsonl.gz")
    return [
        {key: r[key] for key in ("text", *fields)}
        for r in records
        if len(r["text"].encode()) > 2000
    ][:3000]


def main() -> None:
    news = [file for file in files_in(SHARED / "data" / "news") if file.name.startswith("cnndm")]
    corpora = {
        "CNN/DailyMail summaries": [
            {"text": r["reference"]} for file in news for r in read_records(file)
        ],
        "Long English answers": answers("alpaca_eval"),
        "The same, with prompts": answers("alpaca_eval", "prompt"),
        "Code": answers("arena_hard"),
        "Russian": answers("arena_ru"),
        "Chinese": answers("arena_zh"),
    }
    with scratch_folder() as work:
        print_table(
            ["Texts", "Bytes each", "cled, microseconds", "zlib", "Ratio", "cled, MB/s"],
            (row(name, records, work) for name, records in corpora.items()),
        )


if __name__ == "__main__":
    main()
