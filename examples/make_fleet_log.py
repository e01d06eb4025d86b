"""Writes fleet.jsonl.gz: real outputs with made-up replicas and times, as LiteLLM logs them."""

import gzip
import json
import random
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MORNING = 1_790_582_400  # 2026-09-28, 08:00 UTC.
HOURS = 6
ANSWERS = 2400
BAD_FROM = MORNING + 3.75 * 3600
BAD_SHARE = 0.25


def rows_of(data: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in data.splitlines()]


def main() -> None:
    chance = random.Random(0)
    inputs = rows_of((ROOT / "datasets/prompts/evaluation-chat.jsonl").read_bytes())
    prompts = {row["id"]: row["input"] for row in inputs}
    packed = (ROOT / "datasets/evaluation/smollm2_360m_chat.jsonl.gz").read_bytes()
    # In other languages this small model often loops with no fault.
    english = ("talk", "code", "json")
    outputs = [
        r for r in rows_of(gzip.decompress(packed)) if r["input_id"].split("-")[2] in english
    ]
    healthy, faulty = ([row for row in outputs if row["label"] == label] for label in (0, 1))
    lines = []
    for number in range(ANSWERS):
        time = MORNING + number * HOURS * 3600 // ANSWERS
        replica = f"gpu-{chance.randint(1, 4)}"
        is_bad = replica == "gpu-3" and time >= BAD_FROM and chance.random() < BAD_SHARE
        output = chance.choice(faulty if is_bad else healthy)
        choice = {
            "message": {"role": "assistant", "content": output["text"]},
            "finish_reason": "length" if output["cut"] else "stop",
        }
        row = {
            "id": f"chatcmpl-{number}",
            "call_type": "acompletion",
            "model": "SmolLM2-360M",
            "api_base": replica,
            "startTime": time,
            "messages": [{"role": "user", "content": prompts[output["input_id"]]}],
            "response": {"choices": [choice], "usage": {"completion_tokens": output["tokens"]}},
        }
        lines.append(json.dumps(row) + "\n")
    (ROOT / "examples/fleet.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
