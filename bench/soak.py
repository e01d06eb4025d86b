"""The proxy's memory and descriptors under mixed traffic. The argument is minutes (20)."""

import asyncio
import random
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from corpora import Record
from loopback import ask, chat_request, chat_server, cled_before, draft_in, megabytes, text_of
from measures import never_learnt

CLIENTS = 32
KINDS = {"healthy": 70, "corrupted": 8, "collapses late": 4, "abandoned": 14, "upstream dies": 4}


async def soak(minutes: float) -> None:
    answers, chance = never_learnt()["AlpacaEval"], random.Random(0)
    faulty: set[int] = set()
    sent = Counter[str]()

    async def write(request: Record) -> AsyncIterator[str]:
        text = answers[request["answer"]]["text"]
        if request["serial"] in faulty:  # Once only, as a transient fault.
            faulty.remove(request["serial"])
            text = text[:30] + " and so" * 200
        elif request["kind"] == "collapses late" and "cache_prompt" not in request:
            text = text[: len(text) // 2] + "!" * 900
        text = text.removeprefix(draft_in(request))
        for at in range(0, len(text), 40):
            await asyncio.sleep(0.005)
            yield text[at : at + 40]
        if request["kind"] == "upstream dies":
            raise ConnectionResetError

    async def client(port: int) -> None:
        while time.monotonic() < end:
            (kind,) = chance.choices(list(KINDS), list(KINDS.values()))
            index, serial = chance.randrange(len(answers)), chance.getrandbits(62)
            request = chat_request(
                answers[index]["prompt"],
                stream=chance.random() < 0.6,
                answer=index,
                kind=kind,
                serial=serial,
            )
            if kind == "corrupted":
                faulty.add(serial)
            with suppress(TimeoutError):
                patience = chance.uniform(0, 0.1) if kind == "abandoned" else None
                body = await asyncio.wait_for(ask(port, request), patience)
                if kind in ("healthy", "corrupted", "collapses late"):
                    sent[f"{kind}, answered right"] += text_of(body) == answers[index]["text"]
            sent[kind] += 1

    async with chat_server(write) as upstream:
        with cled_before(upstream, "--backend", "llama.cpp") as (port, process):

            def show(when: str) -> None:
                descriptors = len(list(Path(f"/proc/{process.pid}/fd").iterdir()))
                requests, memory = sum(sent[kind] for kind in KINDS), megabytes(process, "VmRSS")
                print(f"{when}: {requests} requests, {memory:.1f} MB, {descriptors} descriptors")
                sys.stdout.flush()

            show("Idle")
            end = time.monotonic() + 60 * minutes
            clients = asyncio.gather(*(client(port) for _ in range(CLIENTS)))
            for step in range(1, 11):
                await asyncio.sleep(6 * minutes - 0.1)
                show(f"Minute {step * minutes / 10:g}")
            await clients
            await asyncio.sleep(10)
            show("Idle")
    print(dict(sorted(sent.items())))


if __name__ == "__main__":
    asyncio.run(soak(float(sys.argv[1]) if sys.argv[1:] else 20))
