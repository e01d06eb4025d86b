"""`cled serve --verify all` before three real vLLM servers, and what scoring costs on one.

Start them with scripts/vllm, and give their ports. The first is damaged while it serves.
"""

import asyncio
import json
import sys
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from common import judged, print_table, records_of
from corpora import BUILD, DATASETS, Record, read_records
from fleet_servers import fetch
from loopback import ROUTE, ask, chat_request, free_port, listening, metric_total, text_of
from relay import Forward, relay_to

HARMFUL, HEALTHY = 100, 36
HARMFUL_REGRET = 5  # Nats, as in the lab.
ANSWER_TOKENS = 20
AT_ONCE = 12
FLUENT = "scale_norm", "layers.20.post_attention_layernorm", "2"
PROMPTS = [r["input"] for r in read_records(DATASETS / "prompts" / "chat.jsonl")]


def call(port: int, method: str, *arguments: str) -> None:
    """A method of tests/vllm/damage.py."""
    fetch(port, "/collective_rpc", {"method": method, "args": arguments})
    urllib.request.urlopen(f"http://127.0.0.1:{port}/reset_prefix_cache", b"").close()


@contextmanager
def guarding(ports: list[int]) -> Iterator[int]:
    named = [f"--upstream=http://127.0.0.1:{one},name=r{i}" for i, one in enumerate(ports)]
    flags = "--backend", "vllm", "--verify", "all", "--mode", "buffer", "--no-probes"
    with listening(
        port := free_port(),
        BUILD / "cled",
        "serve",
        "--port",
        port,
        *named,
        *flags,
        "--rerun-timeout",
        300,
    ):
        yield port


def tapping(port: int, answers: dict[str, str | None]) -> int:
    """A relay that keeps the server's answer to each prompt."""

    def answer(path: str, body: bytes, forward: Forward) -> bytes:
        reply = forward(body)
        if path == ROUTE:
            answers.setdefault(json.loads(body)["messages"][0]["content"], text_of(reply))
        return reply

    return relay_to(f"http://127.0.0.1:{port}", answer)


def answer_at(port: int, number: int) -> str | None:
    request = chat_request(
        PROMPTS[number], temperature=0, max_tokens=ANSWER_TOKENS, stream=number % 2 == 0
    )
    return text_of(asyncio.run(ask(port, request)))


def regret(port: int, prompt: str, answer: str) -> float:
    start = fetch(port, "/tokenize", chat_request(prompt))[1]["tokens"]
    ids = fetch(port, "/tokenize", {"model": "m", "prompt": answer})[1]["tokens"] or [2]
    request = {"model": "m", "prompt": start + ids, "max_tokens": 1, "prompt_logprobs": 1}
    places = fetch(port, "/v1/completions", request)[1]["choices"][0]["prompt_logprobs"]
    return sum(
        float(max(one["logprob"] for one in place.values()) - place[str(token)]["logprob"])
        for token, place in zip(ids, places[len(start) :], strict=True)
    )


def damaged_writer(ports: list[int]) -> None:
    """Each request has a cled of its own, since one would soon take the replica out."""
    first: dict[str, str | None] = {}
    tapped = [tapping(ports[0], first), *ports[1:]]

    def trial(number: int) -> Record:
        with guarding(tapped) as port:
            got = answer_at(port, number)
        written = first[PROMPTS[number]] or ""
        is_harmful = regret(ports[1], PROMPTS[number], written) >= HARMFUL_REGRET
        return {
            "text": written,
            "finish_reason": "length",
            "harmful": is_harmful,
            "reached": got in (written, None),
        }

    harmful, asked = list[Record](), 0
    with ThreadPoolExecutor(AT_ONCE) as threads:
        while len(harmful) < HARMFUL:
            trials = threads.map(trial, range(asked, asked + AT_ONCE))
            harmful += [one for one in trials if one["harmful"]]
            asked += AT_ONCE
            print(f"{len(harmful)} harmful answers of {asked}", file=sys.stderr)
    del harmful[HARMFUL:]
    reached = sum(one["reached"] for one in harmful)
    flagged = sum(one["flagged"] for one in judged(harmful, "default"))
    print(f"Of {HARMFUL} harmful replies, {reached} reached the client.")
    print(f"Their text alone gives away {flagged}.\n")


def damaged_scorer(ports: list[int]) -> None:
    with guarding([*ports[1:], ports[0]]) as port, ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(lambda number: answer_at(port, number), range(HEALTHY)))
        rows, scored = fetch(port, "/cled/counts")[1], metric_total(port, "scored_tokens_total")
        metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    arrived = sum(one is not None for one in answers)
    print(f"{arrived} of {HEALTHY} answers arrived, and {scored:g} tokens were scored:")
    print(
        *(line for line in metrics.splitlines() if line.startswith("cled_scored_tokens")), sep="\n"
    )
    names = ["name", "answers", "flagged", "verified", "disproved", "state"]
    print_table(names, ([row[name] for name in names] for row in rows))


def cost(port: int) -> None:
    rows = []
    for size, tokens in ((0, 100), (3000, 20)):
        times = []
        for number in range(3):
            notes = " ".join(PROMPTS[number:])[:size]
            request = chat_request(
                f"{notes} Explain in detail how rain forms.", temperature=0, max_tokens=tokens
            )
            request |= {"return_token_ids": True, "cache_salt": str(time.time())}
            begun = time.monotonic()
            reply = fetch(port, ROUTE, request)[1]
            written = time.monotonic()
            records_of(
                "cled",
                "verify",
                "--json",
                "--against",
                f"http://127.0.0.1:{port}",
                given=[{"request": request, "response": reply}],
            )
            times.append((written - begun, time.monotonic() - written))
        again, scoring = (median(one) for one in zip(*times, strict=True))
        usage = reply["usage"]
        rows.append(
            [
                usage["prompt_tokens"],
                usage["completion_tokens"],
                f"{again:.1f} s",
                f"{scoring:.1f} s",
                f"{scoring / again:.0%}",
            ]
        )
    print_table(["Prompt, tokens", "Answer", "Running it again", "Verifying it", "Share"], rows)


def main() -> None:
    ports = list(map(int, sys.argv[1:]))
    if len(ports) != 3:
        sys.exit("Give the ports of three servers.")
    cost(ports[1])
    call(ports[0], *FLUENT)
    try:
        damaged_writer(ports)
        damaged_scorer(ports)
    finally:
        call(ports[0], "repair")


if __name__ == "__main__":
    main()
