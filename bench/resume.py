"""How late collapses end, and how long the first text is held. Needs build/integration.

An argument names another build of cled, which is measured in the same run.
"""

import asyncio
import random
import subprocess
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from common import judged, percent, print_table, scratch_folder
from corpora import BUILD, ROOT, SHARED, Record, files_in, read_records
from late_collapses import KINDS, MODEL, Collapse, collapse_of, shared_length, tokens_of
from loopback import (
    chat_request,
    chat_server,
    cled_before,
    client_at,
    deltas_from,
    draft_in,
    free_port,
    in_turns,
    listening,
    programs,
)
from openai import APIConnectionError, APIError, InternalServerError

TOKENS_A_SECOND = 50
AT_ONCE = 40
SCRIPTED_CASES = 500
REAL_PROMPTS, REAL_CASES, REAL_TOKENS = 8, 40, 110
TIMED_ANSWERS = 400
TOOLS = BUILD / "integration" / "bin"


@dataclass
class Ended:
    case: Collapse
    text: str
    whole: bool

    @property
    def garbage_bytes(self) -> int:
        """What the client got of the faulty stream after its onset. A continuation that goes on
        with the same garbage counts too."""
        end = shared_length(self.text, "".join(self.case.tokens))
        return len(self.text[self.case.onset : end].encode())


async def paced(tokens: Iterable[str]) -> AsyncIterator[str]:
    """It never catches up: a burst would let cled judge more before it lets any go."""
    for token in tokens:
        yield token
        await asyncio.sleep(1 / TOKENS_A_SECOND)


async def through_cled(
    cases: list[Collapse], fallback: int, at_once: int, program: Path
) -> list[Ended]:
    met = set[str]()

    async def collapses(request: Record) -> AsyncIterator[str]:
        if "cache_prompt" in request:  # The fault is permanent.
            raise ConnectionResetError
        met.add(request["user"])
        async for token in paced(cases[int(request["user"])].tokens):
            yield token

    async def ask(index: int) -> Ended:
        case, text = cases[index], ""
        request = chat_request(case.prompt, user=str(index), temperature=0)
        request["max_tokens"] = len(case.healthy)
        # A key of its own keeps the request from going around a primary that has been found sick.
        try:
            async for delta in deltas_from(client.with_options(api_key=str(index)), request):
                text += delta.get("content") or ""
        except APIError:
            return Ended(case, text, whole=False)
        return Ended(case, text, whole=True)

    flags = ["--fallback", f"http://127.0.0.1:{fallback}", "--backend", "llama.cpp"]
    async with chat_server(collapses) as primary:
        with cled_before(primary, *flags, "--max-reruns", "100%", program=program) as (port, _):
            async with client_at(port) as client:
                ended = await in_turns(ask, len(cases), at_once)
    assert len(met) == len(cases), "some requests went around their collapse"
    return ended


async def with_a_scripted_fallback(answers: list[Record], program: Path) -> list[Ended]:
    cases = [collapse_of(i, r["prompt"], tokens_of(r["text"])[:220]) for i, r in enumerate(answers)]

    async def continues(request: Record) -> AsyncIterator[str]:
        healthy = "".join(cases[int(request["user"])].healthy)
        for token in tokens_of(healthy[shared_length(healthy, draft_in(request)) :]):
            yield token

    async with chat_server(continues) as fallback:
        return await through_cled(cases, fallback, AT_ONCE, program)


async def with_llama_cpp(prompts: list[str], port: int) -> list[Ended]:
    answers: list[tuple[str, list[str]]] = []
    async with client_at(port) as client:
        while len(answers) < REAL_PROMPTS:
            request = chat_request(prompts[0], temperature=0, max_tokens=REAL_TOKENS)
            try:
                tokens = [
                    one["content"]
                    async for one in deltas_from(client, request)
                    if one.get("content")
                ]
            except (APIConnectionError, InternalServerError):  # It is loading the model.
                await asyncio.sleep(1)
                continue
            answer = {"prompt": prompts.pop(0), "text": "".join(tokens), "finish_reason": "length"}
            # So small a model often loops by itself.
            is_long = len(tokens) == REAL_TOKENS and len(answer["text"]) >= 450
            if is_long and not judged([answer], "default")[0]["flagged"]:
                answers.append((answer["prompt"], tokens))
    cases = [collapse_of(i, *answers[i % REAL_PROMPTS]) for i in range(REAL_CASES)]
    return await through_cled(cases, port, 1, BUILD / "cled")


def row_of(name: str, ended: list[Ended]) -> list[object]:
    records = [{"text": e.text, "prompt": e.case.prompt, "finish_reason": "length"} for e in ended]
    repaired = [
        one.whole and not record["flagged"] and one.text != "".join(one.case.tokens)
        for one, record in zip(ended, judged(records, "default"), strict=True)
    ]
    shown = sorted(one.garbage_bytes for one in ended)
    same = [one.text == "".join(one.case.healthy) for one in ended if one.garbage_bytes == 0]
    spread = f"{median(shown):g}; {shown[len(shown) * 9 // 10]}"
    return [name, len(ended), percent(repaired), spread, f"{sum(same)} of {len(same)}"]


async def first_text_delays(answers: list[Record], program: Path) -> list[float]:
    tokens = [tokens_of(answer["text"][:1000]) for answer in answers]
    begun: dict[int, float] = {}

    async def write(request: Record) -> AsyncIterator[str]:
        index = int(request["user"])
        start = begun.setdefault(index, time.monotonic())
        for at, token in enumerate(tokens[index]):
            await asyncio.sleep(start + at / TOKENS_A_SECOND - time.monotonic())
            yield token

    async def delay(index: int) -> float:
        request = chat_request(answers[index]["prompt"], user=str(index))
        async for delta in deltas_from(client, request):
            if delta.get("content"):
                break
        return time.monotonic() - begun[index]

    async with chat_server(write) as upstream:
        with cled_before(upstream, "--backend", "llama.cpp", program=program) as (port, _):
            async with client_at(port) as client:
                return await in_turns(delay, len(answers), 4)


def main() -> None:
    chance = random.Random(0)
    answers = [r for file in files_in(SHARED / "data" / "chat") for r in read_records(file)]
    timed = chance.sample(answers, TIMED_ANSWERS)
    for name, program in programs().items():
        delays = asyncio.run(first_text_delays(timed, program))
        print(
            f"{name}: at {TOKENS_A_SECOND} tokens a second, the first text of {len(delays)} "
            f"answers is {median(delays):.2f} s late at the median, and "
            f"{quantiles(delays, n=10)[-1]:.2f} s at the 90th percentile.\n"
        )

    long = chance.sample([r for r in answers if len(r["text"]) >= 1200], 2 * SCRIPTED_CASES)
    # In some scripts the tokens that are streamed make too short a text to collapse late.
    long = [r for r in long if len("".join(tokens_of(r["text"][:1200])[:180])) >= 300]
    sound = [r for r in judged(long, "default") if not r["flagged"]][:SCRIPTED_CASES]
    scripted, *others = (
        asyncio.run(with_a_scripted_fallback(sound, one)) for one in programs().values()
    )
    prompts = [r["prompt"] for r in long if r["prompt"].isascii() and len(r["prompt"]) < 100]
    with scratch_folder() as work:
        file, port = work / "model.gguf", free_port()
        convert = ROOT / "tests" / "integration" / "llama_file.py"
        subprocess.run([TOOLS / "python", convert, MODEL, file], check=True, capture_output=True)
        with listening(
            port, TOOLS / "llama-server", "-m", file, "--port", port, "-c", 1024, "-t", 1
        ):
            real = asyncio.run(with_llama_cpp(list(dict.fromkeys(prompts)), port))
    print_table(
        [
            "",
            "Collapses",
            "Complete and clean",
            "Garbage shown, bytes: median; 90th percentile",
            "Same as the healthy answer, where none was shown",
        ],
        [
            *(row_of(kind, [one for one in scripted if one.case.kind == kind]) for kind in KINDS),
            row_of("All five kinds", scripted),
            *(row_of("All five kinds, with the other cled", other) for other in others),
            row_of("All five, with llama.cpp as the fallback", real),
        ],
    )


if __name__ == "__main__":
    main()
