"""The proxy under many streams, and beside large requests."""

import asyncio
import json
import multiprocessing
import resource
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise

from common import print_table
from corpora import Record
from loopback import (
    ROUTE,
    ask,
    chat_request,
    chat_server,
    cled_before,
    megabytes,
    metric_total,
    text_of,
)
from measures import never_learnt

STREAMS = 10_000
SPARE_FILES = 64  # cled's.
TEXT = "Ticket {} was closed on Friday, after the team had replaced a worn belt twice over. "
MORE = (
    "Nobody has reported the noise since then, although the night shift will keep listening for it."
)


@contextmanager
def in_a_process(write: Callable[[Record], AsyncIterator[str]]) -> Iterator[int]:
    """A chat server with descriptors and an event loop of its own."""

    async def serve() -> None:
        async with chat_server(write) as port:
            ports.put(port)
            await asyncio.Event().wait()

    ports: multiprocessing.SimpleQueue[int] = multiprocessing.SimpleQueue()
    process = multiprocessing.Process(target=lambda: asyncio.run(serve()))
    process.start()
    try:
        yield ports.get()
    finally:
        process.kill()


def streams() -> None:
    """No stream ends until all have begun."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    begun = multiprocessing.Value("i", 0)

    async def write(request: Record) -> AsyncIterator[str]:
        yield TEXT.format(request["user"])
        with begun.get_lock():
            begun.value += 1
        while begun.value < count:
            await asyncio.sleep(2)
        for word in MORE.split(" "):
            yield word + " "

    async def ask_all(ports: list[int]) -> list[bytes]:
        asked = []
        for user in range(count):
            request = chat_request(f"What became of ticket {user}?", stream=True, user=str(user))
            asked.append(asyncio.create_task(ask(ports[user % len(ports)], request)))
            while user - begun.value > 500:  # The kernel's queues are short.
                await asyncio.sleep(0.01)
        return await asyncio.wait_for(asyncio.gather(*asked), 300)

    # A stream takes two descriptors, so a low limit on them calls for a second instance.
    most = (files - SPARE_FILES) // 2
    for count, instances in (
        [(STREAMS, 1)] if most >= STREAMS else [(most, 1), (STREAMS, -(-STREAMS // most))]
    ):
        begun.value = 0
        with ExitStack() as stack:
            first, *others = (stack.enter_context(in_a_process(write)) for _ in range(3))
            flags = [f"--upstream=http://127.0.0.1:{port}" for port in others]
            served = [stack.enter_context(cled_before(first, *flags)) for _ in range(instances)]
            bodies = asyncio.run(ask_all([port for port, _ in served]))
            peak = sum(megabytes(process, "VmHWM") for _, process in served)
        whole = sum(
            text_of(body) == f"{TEXT.format(user)}{MORE} " for user, body in enumerate(bodies)
        )
        print(
            f"{count} streams at once, in {instances} of cled with {files} open files each: "
            f"{whole} arrived whole and unmixed, in {peak:.0f} MB."
        )


def post(port: int, path: str, body: bytes) -> bytes:
    """The status."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        with suppress(ConnectionError):
            connection.sendall(
                b"POST %s HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % (path.encode(), len(body))
            )
            connection.sendall(body)
        status = connection.recv(12)[-3:]
        with suppress(ConnectionError):
            while connection.recv(1 << 20):
                pass
        return status


@contextmanager
def canned(reply_to: Callable[[bytes], bytes], delay: float = 0) -> Iterator[int]:
    """A server that keeps only the start of a request, from which it chooses the whole response."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            left = int(head.partition(b"content-length: ")[2].split()[0])
            start = await reader.readexactly(min(left, 200))
            left -= len(start)
            while left and (piece := await reader.read(min(left, 1 << 20))):
                left -= len(piece)
            await asyncio.sleep(delay)
            writer.write(reply_to(start))
            await writer.drain()
        writer.close()

    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener)).serve_forever()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.Process(target=lambda: asyncio.run(serve()))
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()


def response_of(texts: list[str], stream: bool) -> bytes:
    choices: list[Record] = [
        {"index": i, "delta" if stream else "message": {"content": text}, "finish_reason": "stop"}
        for i, text in enumerate(texts)
    ]
    if stream:
        return stream_of(choices)
    return with_head("application/json", json.dumps({"choices": choices}))


def stream_of(choices: list[Record]) -> bytes:
    events = [*(json.dumps({"choices": [one]}) for one in choices), "[DONE]"]
    return with_head("text/event-stream", "".join(f"data: {event}\n\n" for event in events))


def with_head(kind: str, body: str) -> bytes:
    return f"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: {kind}\r\n\r\n{body}".encode()


def longest_wait(port: int, seconds: float) -> float:
    """For /healthz, which the one event loop answers between its other work."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        times = [time.monotonic()]
        while times[-1] < times[0] + seconds:
            time.sleep(0.001)
            connection.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            connection.recv(1000)
            times.append(time.monotonic())
    return max(later - earlier for earlier, later in pairwise(times))


def stalls() -> None:
    records = [r for r in never_learnt()["AlpacaEval"] if len(r["text"]) > 3000]
    texts = [r["text"] for r in records]
    prose = ("\n".join(texts) * 30)[: 29 << 20]
    loop = response_of(["so" + " and so" * 99], False)
    # So many events that the first are released before the loop is read.
    late = [{"delta": {"content": letter}} for letter in texts[0] + " and so" * 200]
    replies = {
        b"whole": response_of(texts[:128], False),
        b"stream": response_of(texts[:128], True),
        b"loop": loop,
        b"late": stream_of(late),
    }
    plain = response_of([TEXT], False)
    loads = {
        "Nothing": ("/healthz", {}),
        "A request of 30 MB": (ROUTE, chat_request(prose)),
        "The same, run again": (ROUTE, {"user": "loop"} | chat_request(prose)),
        "The same, resumed": (ROUTE, {"user": "late"} | chat_request(prose, stream=True)),
        "`n=128`": (ROUTE, {"user": "whole"} | chat_request(texts[-1], n=128)),
        "`n=128`, streamed": (
            ROUTE,
            {"user": "stream"} | chat_request(texts[-1], n=128, stream=True),
        ),
        "`/v1/check` of 10 MB": ("/v1/check", [{"text": text} for text in (texts * 9)[:2500]]),
    }

    def reply_to(start: bytes) -> bytes:
        return next(
            (reply for name, reply in replies.items() if start.startswith(b'{"user": "' + name)),
            plain,
        )

    rows = []
    with (
        canned(reply_to) as upstream,
        cled_before(upstream, "--threads", 1, "--backend", "llama.cpp") as (port, _),
        ProcessPoolExecutor(1) as aside,
    ):
        aside.submit(int).result()
        for name, (path, request) in loads.items():
            body, waiting = json.dumps(request).encode(), aside.submit(longest_wait, port, 3)
            before = metric_total(port, "reruns_total")
            while request and not waiting.done():
                assert post(port, path, body) == b"200"
            reruns = metric_total(port, "reruns_total") - before
            rows.append([name, f"{1000 * waiting.result():.0f}", f"{reruns:.0f}"])
    print_table(["Beside", "Another client's longest wait, ms", "Re-runs"], rows)


def memory() -> None:
    bodies = {
        "One long prompt": json.dumps(chat_request("word " * (4 << 20))),
        "Many turns": json.dumps(
            {"messages": [{"role": "user", "content": "word " * 20}] * 150_000}
        ),
        "Token ids": json.dumps({"prompt": [7] * 3_000_000}),
    }
    rows = []
    for name, body in bodies.items():
        with (
            canned(lambda _: response_of([TEXT], False), 3) as upstream,
            cled_before(upstream) as (port, process),
            ThreadPoolExecutor(40) as clients,
        ):
            statuses = list(clients.map(post, [port] * 40, [ROUTE] * 40, [body.encode()] * 40))
            peak = megabytes(process, "VmHWM") * 1e6 / 2**20
        rows.append(
            [
                f"{name}, {len(body) / 1e6:.0f} MB",
                statuses.count(b"200"),
                statuses.count(b"503"),
                f"{peak:.0f}",
            ]
        )
    print_table(["40 requests at once", "Served", "Refused", "Peak, MiB"], rows)
