"""Servers and clients on loopback, for the proxy's benchmarks."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from corpora import BUILD, Record
from openai import AsyncOpenAI

ROUTE = "/v1/chat/completions"
Process = subprocess.Popen[bytes]
T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def listening(port: int, *command: object, log: IO[str] | None = None) -> Iterator[Process]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=log or quiet) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            assert process.poll() is None, f"{command[0]} did not start"
            yield process
        finally:
            process.terminate()


@contextmanager
def cled_before(
    upstream: int, *flags: object, program: Path = BUILD / "cled"
) -> Iterator[tuple[int, Process]]:
    port, url = free_port(), f"http://127.0.0.1:{upstream}"
    # A scripted server cannot answer a probe.
    command = program, "serve", "--port", port, "--upstream", url, "--no-probes", *flags
    with listening(port, *command) as process:
        yield port, process


def programs() -> dict[str, Path]:
    """This cled, and another build of it if the arguments name one."""
    paths = BUILD / "cled", *map(Path, sys.argv[1:2])
    return dict(zip(("cled", "The other cled"), paths, strict=False))


def metric_total(port: int, metric: str) -> float:
    """One of cled's counters, summed over its labels."""
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
        return sum(
            map(float, re.findall(rf"^cled_{metric}{{.*}} (\S+)$", reply.read().decode(), re.M))
        )


def megabytes(process: Process, field: str) -> float:
    """VmRSS is the resident memory now, and VmHWM its peak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def chat_request(prompt: str, **more: object) -> Record:
    return {"model": "m", "messages": [{"role": "user", "content": prompt}], **more}


def chat_reply(field: str, text: str, finish_reason: str | None) -> str:
    choice = {
        "index": 0,
        field: {"role": "assistant", "content": text},
        "finish_reason": finish_reason,
    }
    return json.dumps(
        {"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    )


class Events(str):
    """Among the pieces of a stream, events that are to be sent as they are."""


def events_of(deltas: Iterable[Record]) -> Events:
    start = 'data: {"id":"r","model":"m","choices":[{"index":0,"delta":'
    return Events("".join(f"{start}{json.dumps(delta)}}}]}}\n\n" for delta in deltas))


def draft_in(request: Record) -> str:
    """What the request asks the server to continue."""
    last = request["messages"][-1]
    return str(last["content"]) if last["role"] == "assistant" else ""


@asynccontextmanager
async def chat_server(write: Callable[[Record], AsyncIterator[str]]) -> AsyncIterator[int]:
    """Answers each request with the pieces that `write` gives for it. Yields its port."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def send(text: str) -> None:
            writer.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))
            await writer.drain()

        with suppress(OSError, asyncio.IncompleteReadError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                size = sum(map(int, re.findall(rb"(?i)content-length: (\d+)", head)))
                request = json.loads(await reader.readexactly(size) or "{}")
                if ROUTE.encode() not in head:
                    writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                    continue
                kind = b"text/event-stream" if request["stream"] else b"application/json"
                writer.write(
                    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Type: %s\r\n\r\n"
                    % kind
                )
                if request["stream"]:
                    async for piece in write(request):
                        is_text = not isinstance(piece, Events)
                        await send(events_of([{"content": piece}]) if is_text else piece)
                    await send(f"data: {chat_reply('delta', '', 'stop')}\n\ndata: [DONE]\n\n")
                else:
                    await send(
                        chat_reply(
                            "message", "".join([piece async for piece in write(request)]), "stop"
                        )
                    )
                await send("")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, backlog=4096) as server:
        yield server.sockets[0].getsockname()[1]


async def ask(port: int, request: Record) -> bytes:
    """The body. HTTP/1.0 leaves it unchunked."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    body = json.dumps(request).encode()
    writer.write(
        b"POST %s HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
        % (ROUTE.encode(), len(body), body)
    )
    try:
        return (await reader.read()).partition(b"\r\n\r\n")[2]
    finally:
        writer.close()


async def deltas_from(client: AsyncOpenAI, request: Record) -> AsyncIterator[Record]:
    """Through OpenAI's own client, which raises APIError for a stream that is cut."""
    fields = {name: value for name, value in request.items() if name not in ("model", "messages")}
    async with await client.chat.completions.create(
        model="m", messages=request["messages"], stream=True, extra_body=fields
    ) as chunks:
        async for chunk in chunks:
            for choice in chunk.choices:
                yield choice.delta.to_dict()


def client_at(port: int) -> AsyncOpenAI:
    return AsyncOpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)


async def in_turns(work: Callable[[int], Awaitable[T]], count: int, at_once: int) -> list[T]:
    """The results of work(0), work(1) and so on."""
    indices, results = iter(range(count)), dict[int, T]()

    async def worker() -> None:
        for index in indices:
            results[index] = await work(index)

    await asyncio.gather(*(worker() for _ in range(at_once)))
    return [results[index] for index in range(count)]


def text_of(body: bytes) -> str | None:
    """None if the answer is not whole."""
    if body.startswith(b"{"):
        return str(json.loads(body)["choices"][0]["message"]["content"])
    if not body.endswith(b"data: [DONE]\n\n"):
        return None
    events = [json.loads(event[6:]) for event in body.split(b"\n\n")[:-2] if event[:1] != b":"]
    return "".join(event["choices"][0]["delta"].get("content") or "" for event in events)
