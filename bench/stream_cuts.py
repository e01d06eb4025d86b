"""Whether the proxy cuts or alters any text that every attempt gives, and how soon it stops real
runaways if it is told to."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Iterator

from common import print_table
from corpora import SHARED, Record, files_in, name_of, read_records
from loopback import (
    ask,
    chat_request,
    chat_server,
    cled_before,
    client_at,
    deltas_from,
    draft_in,
    events_of,
    in_turns,
)
from openai import APIError

PIECE_CHARACTERS = 24
PROSE = (
    "Here is what you asked for, with a few remarks first. I have kept to the format that you "
    "described, and checked each part against your notes. Where they left a choice open, I took "
    "the one that most readers would expect. If you would like it shorter, or laid out in another "
    "way, tell me and I will change it. Nothing below depends on anything else, so you can copy "
    "just the part that you need today.\n\n"
)
CHANNELS = {"reasoning": "reasoning", "tool_args": "arguments"}


def real_texts() -> Iterator[Record]:
    for folder in ("chat", "multilingual", "news", "translation", "traffic"):
        for file in files_in(SHARED / "data" / folder):
            name = name_of(file)
            for r in read_records(file):
                yield {
                    "id": f"{name}/{r['id']}",
                    "text": r.get("text", r.get("reference")),
                    "prompt": r.get("prompt", r.get("input", "")),
                    "channel": CHANNELS.get(name, "content"),
                }


def oddities() -> Iterator[Record]:
    for file in files_in(SHARED / "field"):
        for r in read_records(file):
            yield r | {"channel": "content"}
            yield r | {"channel": "content", "id": f"late {r['id']}", "text": PROSE + r["text"]}


def deltas_of(text: str, channel: str) -> Iterator[Record]:
    if channel == "arguments":
        yield {"tool_calls": [{"index": 0, "id": "c", "function": {"name": "f", "arguments": ""}}]}
    for at in range(0, len(text), PIECE_CHARACTERS):
        piece = text[at : at + PIECE_CHARACTERS]
        call = {"index": 0, "function": {"arguments": piece}}
        yield {"tool_calls": [call]} if channel == "arguments" else {channel: piece}
    if channel == "reasoning":
        yield {"content": "That is my answer."}


def text_in(delta: Record, channel: str) -> str:
    if channel != "arguments":
        return str(delta.get(channel) or "")
    return "".join(call["function"]["arguments"] for call in delta.get("tool_calls", []))


async def at_full_speed(records: list[Record]) -> list[Record]:
    """Those that were asked for twice, or did not arrive as they were sent."""
    asked = Counter[int]()
    sent: dict[int, bytes] = {}

    async def write(request: Record) -> AsyncIterator[str]:
        index = int(request["user"])
        asked[index] += 1
        events = events_of(deltas_of(records[index]["text"], records[index]["channel"]))
        sent[index] = events.encode()
        yield events

    async def passes(index: int) -> bool:
        body = await ask(port, chat_request(records[index]["prompt"], stream=True, user=str(index)))
        whole = body.startswith(sent.pop(index)) and body.endswith(b"[DONE]\n\n")
        return whole and asked[index] == 1

    async with chat_server(write) as upstream:
        with cled_before(upstream, "--backend", "llama.cpp", "--max-reruns", "100%") as (port, _):
            passed = await in_turns(passes, len(records), 4)
    return [record for record, fine in zip(records, passed, strict=True) if not fine]


async def piece_by_piece(
    records: list[Record], continues: bool, *flags: object
) -> list[tuple[str, bool]]:
    """What OpenAI's client got of each, and whether the stream was cut. Unless the server
    `continues`, it sends the whole text again whatever it is asked."""

    async def write(request: Record) -> AsyncIterator[str]:
        record = records[int(request["user"])]
        text = record["text"].removeprefix(draft_in(request) if continues else "")
        for delta in deltas_of(text, record["channel"]):
            yield events_of([delta])
            await asyncio.sleep(0.001)

    async def read(index: int) -> tuple[str, bool]:
        record, text = records[index], ""
        try:
            async for delta in deltas_from(client, chat_request(record["prompt"], user=str(index))):
                text += text_in(delta, record["channel"])
        except APIError as error:
            assert "looks corrupted" in str(error), error
            return text, True
        return text, False

    async with chat_server(write) as upstream:
        with cled_before(upstream, "--backend", "llama.cpp", "--max-reruns", "100%", *flags) as (
            port,
            _,
        ):
            async with client_at(port) as client:
                return await in_turns(read, len(records), 16)


def show_all_texts() -> None:
    records, odd = list(real_texts()), list(oddities())
    flagged = asyncio.run(at_full_speed(records))
    print(f"Of {len(records):,} texts, {len(flagged)} were run again. With {len(odd)} oddities:\n")
    again, rows = flagged + odd, []
    for continues in (True, False):
        for r, (text, cut) in zip(
            again, asyncio.run(piece_by_piece(again, continues)), strict=True
        ):
            if cut or text != r["text"]:
                server = "continues" if continues else "begins again"
                ending = json.dumps(r["text"][: len(text)][-60:], ensure_ascii=False)
                rows.append([r["id"], server, "cut" if cut else "altered", len(text), ending])
    print(f"{len(rows)} were cut or altered.\n")
    print_table(["Text", "The server", "Was", "At character", "After"], sorted(rows))


def show_runaways() -> None:
    runaways = list(read_records(SHARED / "data" / "traffic" / "runaway.jsonl.gz"))
    rows = []
    for channel in ("content", "reasoning"):
        records: list[Record] = [r | {"channel": channel} for r in runaways]
        got = asyncio.run(piece_by_piece(records, True, "--runaway-bytes", 8192))
        past = [len(text.encode()) - r["onset"] for r, (text, _) in zip(records, got, strict=True)]
        rows.append([channel, len(records), sum(cut for _, cut in got), f"{max(past):,}"])
    print_table(["Sent as", "Runaways", "Cut", "Most bytes shown past the onset"], rows)


if __name__ == "__main__":
    show_runaways()
    show_all_texts()
