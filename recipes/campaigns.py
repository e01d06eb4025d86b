"""Runs the fault campaigns that the default detector learns from; names pick some of them.

Each writes datasets/campaigns/NAME.jsonl.gz. All of them take about 40 minutes on two cores.
"""

import gzip
import json
import random
import subprocess
import sys
from collections.abc import Iterator

from cases import CAMPAIGNS, Campaign
from corpora import BUILD, DATASETS, Record, read_records, write_records

FAULTS_PER_INPUT = 2
ROLES = "W_Q,W_K,W_V,W_O,W_F1,W_F2,W_Fo,head"
KEPT = ["input_id", "text", "label", "regret", "tokens", "cut", "group"]


def runs_of(name: str, campaign: Campaign) -> Iterator[Record]:
    """Random flips are nearly all harmless, so these set bit 30, or a lower bit of a big weight."""
    inputs = sorted({text: key for key, text in campaign.case.inputs().items()}.items())
    random.Random(name).shuffle(inputs)
    top = campaign.inputs * 2 // 3
    # Most of the other models' weights with a 0 in bit 27 are tiny, and stay so.
    lower = "27-29" if "t5" in campaign.case.model else "28-29"
    for bits, chosen in [("30", inputs[:top]), (lower, inputs[top : campaign.inputs])]:
        folder = BUILD / "campaigns" / f"{name}-{bits}"
        folder.parent.mkdir(exist_ok=True)
        listed = folder.with_suffix(".jsonl")
        write_records(listed, ({"id": key, "input": text} for text, key in chosen))
        command = [
            *(BUILD / "cled-lab", "inject", *campaign.case.flags(), "--out", folder),
            *("--faults", FAULTS_PER_INPUT * len(chosen), "--inputs-per-fault", 1),
            *("--bits", bits, "--direction", "0to1", "--roles", ROLES, "--onset", campaign.onset),
            *("--seed", 1 + list(CAMPAIGNS).index(name)),
        ]
        with listed.open() as lines:
            subprocess.run(list(map(str, command)), stdin=lines, check=True)
        yield from read_records(folder / "records.jsonl")


def main() -> None:
    for name in sys.argv[1:] or CAMPAIGNS:
        runs = (
            {key: run[key] for key in KEPT if key in run} for run in runs_of(name, CAMPAIGNS[name])
        )
        lines = "".join(json.dumps(run, ensure_ascii=False) + "\n" for run in runs)
        file = DATASETS / "campaigns" / f"{name}.jsonl.gz"
        file.parent.mkdir(exist_ok=True)
        partial = file.with_suffix(".partial")
        partial.write_bytes(gzip.compress(lines.encode(), mtime=0))
        partial.replace(file)


if __name__ == "__main__":
    main()
