"""What `cled verify` catches in a set of bench/verify_set.py, scored on a running server.

Each answer is verified three times: with its log-probabilities, with its ids alone, and from its
text. A relay sends a request that comes twice only once, and keeps the replies beside the set.
"""

import argparse
import copy
import hashlib
import threading
import zlib
from collections import defaultdict
from pathlib import Path
from statistics import mean

from common import judged, print_table, records_of
from corpora import Record, read_records
from relay import Forward, relay_to

VIEWS = {
    "Log-probabilities": [],
    "Ids": ["logprobs"],
    "Text": ["logprobs", "token_ids"],
}
WEIGHT_FLIPS = ("f32", "f16", "bf16", "scale", "several bits", "bit errors")


def remembering(url: str, cache: Path) -> int:
    cache.mkdir(exist_ok=True)

    def answer(path: str, body: bytes, forward: Forward) -> bytes:
        kept = cache / hashlib.sha256(path.encode() + body).hexdigest()
        if body and kept.exists():
            return zlib.decompress(kept.read_bytes())
        reply = forward(body)
        partial = cache / str(threading.get_native_id())
        partial.write_bytes(zlib.compress(reply, 1))
        partial.replace(kept)
        return reply

    return relay_to(url, answer)


def without(row: Record, names: list[str]) -> Record:
    reply = copy.deepcopy(row["response"])
    for name in names:
        del reply["choices"][0][name]
    return {"id": row["id"], "request": row["request"], "response": reply}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--against", required=True, metavar="URL")
    parser.add_argument("--list", action="store_true", help="Name the healthy answers accused")
    arguments = parser.parse_args()
    rows = [row for file in arguments.sets for row in read_records(file)]
    port = remembering(arguments.against, arguments.sets[0].with_suffix(".scores"))
    flags = ["--against", f"http://127.0.0.1:{port}", "--jsonl", "--json"]
    texts = judged([without(row, VIEWS["Text"]) for row in rows], "default")
    verdicts = {"`cled check`": texts} | {
        view: records_of("cled", "verify", *flags, given=(without(row, names) for row in rows))
        for view, names in VIEWS.items()
    }

    groups: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        kind = row.get("kind")
        names = ["All harmful", f"Harmful, {row['sampler']}", kind] if kind else ["Healthy"]
        for name in names + ["Weight flips"] * str(kind).endswith(WEIGHT_FLIPS):
            groups[name].append(index)

    def cell(view: str, name: str) -> str:
        hits = [verdicts[view][index]["verdict"] == "corrupted" for index in groups[name]]
        return f"{sum(hits)} ({mean(hits):.2%})" if name == "Healthy" else f"{mean(hits):.1%}"

    print_table(
        ["Accused", "Answers", *verdicts],
        (
            [name, len(groups[name]), *(cell(view, name) for view in verdicts)]
            for name in sorted(groups)
        ),
    )
    for view in VIEWS:
        print(view, sum(one["verdict"] == "unchecked" for one in verdicts[view]), "unchecked")
        for index in groups["Healthy"] * arguments.list:
            if (one := verdicts[view][index])["verdict"] != "clean":
                print(f"  {one['id']}: at byte {one['byte']}, {one['reason']}")


if __name__ == "__main__":
    main()
