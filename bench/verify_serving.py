"""`cled serve --verify all` before three real vLLM servers, and what scoring costs on one.

Start them with scripts/vllm, and give their ports. The first is damaged while it serves.
"""

import asyncio
import json
import re
import sys
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from statistics import median

from common import judged, print_table, records_of
from corpora import Record
from fleet_faults import HARMFUL_REGRET, Guard, guarding, questions
from fleet_servers import fetch
from loopback import ROUTE, ask, chat_request, text_of
from relay import Forward, relay_to

HARMFUL, SCORED = 100, 72
ANSWER_TOKENS = 20
AT_ONCE = 26
IN_A_POOL = 12
FLUENT = "scale_norm", "layers.20.post_attention_layernorm", "2"
PROMPTS = questions()
FirstAnswers = dict[str, tuple[int, str | None]]  # For each prompt, the server's port and its text.


def call(port: int, method: str, *arguments: str) -> None:
    """A method of tests/vllm/damage.py."""
    fetch(port, "/collective_rpc", {"method": method, "args": arguments})
    urllib.request.urlopen(f"http://127.0.0.1:{port}/reset_prefix_cache", b"").close()


def verifying(replicas: list[str]) -> AbstractContextManager[Guard]:
    flags = "--verify", "all", "--mode", "buffer", "--no-probes", "--rerun-timeout", 300
    return guarding(replicas, *flags, backend="vllm")


def tapping(port: int, first: FirstAnswers) -> str:
    def answer(path: str, body: bytes, forward: Forward) -> bytes:
        reply = forward(body)
        if path == ROUTE:
            first.setdefault(json.loads(body)["messages"][0]["content"], (port, text_of(reply)))
        return reply

    return f"http://127.0.0.1:{relay_to(f'http://127.0.0.1:{port}', answer)}"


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
    first: FirstAnswers = {}
    replicas = [tapping(port, first) for port in ports]

    def trial(number: int) -> Record:
        with verifying(replicas) as guard:
            got = answer_at(guard.port, number)
        writer, written = first[PROMPTS[number]]
        assert writer == ports[0] and written is not None
        is_harmful = (
            not written.strip() or regret(ports[1], PROMPTS[number], written) >= HARMFUL_REGRET
        )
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
    """A cled takes the damaged replica out within a few votes, so each serves only a few."""
    first: FirstAnswers = {}
    replicas = [tapping(port, first) for port in (ports[1], ports[0], ports[2])]

    def pool(start: int) -> tuple[list[str | None], set[str], float]:
        with verifying(replicas) as guard, ThreadPoolExecutor(3) as threads:
            numbers = range(start, start + IN_A_POOL)
            answers = list(threads.map(partial(answer_at, guard.port), numbers))
            return answers, guard.sick(), scored_by(guard, "r1")

    with ThreadPoolExecutor() as pools:
        answers, sick, scored = zip(*pools.map(pool, range(0, SCORED, IN_A_POOL)), strict=True)
    arrived = [
        got == first[prompt][1]
        for prompt, got in zip(PROMPTS, chain(*answers), strict=False)
        if first[prompt][0] != ports[0]
    ]
    print(f"The damaged replica, r1, scored {sum(scored):g} tokens.")
    print(
        f"Of {len(arrived)} first answers of healthy replicas, {sum(arrived)} reached the client."
    )
    print(f"Taken out of {len(sick)} pools: {dict(Counter(chain(*sick)))}\n", flush=True)


def scored_by(guard: Guard, replica: str) -> float:
    metrics = urllib.request.urlopen(f"http://127.0.0.1:{guard.port}/metrics").read().decode()
    found = re.findall(rf'^cled_scored_tokens_total{{.*"{replica}".*}} (\S+)$', metrics, re.M)
    return sum(map(float, found))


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
    call(ports[0], *FLUENT)
    try:
        damaged_writer(ports)
        damaged_scorer(ports)
    finally:
        call(ports[0], "repair")
    cost(ports[1])


if __name__ == "__main__":
    main()
