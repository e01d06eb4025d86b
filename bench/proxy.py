"""`cled serve` beside nginx, which is the floor, and LiteLLM's two gateways, whole and streamed.

An argument names another build of cled, which is measured in the same run.
"""

import asyncio
import http.client
import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median

from common import print_table, scratch_folder
from loopback import chat_request, cled_before, free_port, programs
from measures import never_learnt
from proxy_apis import APIS, Api
from proxy_peers import KEY, litellm_before, nginx, nginx_before

import cled

ROUNDS = 5
PACE = 0.002  # Seconds between events: 500 tokens a second, which few models reach.
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}
HEADERS = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
RUST = "LiteLLM, Rust"

Ports = dict[str, int]


def request_for(prompt: str, *, stream: bool) -> str:
    return json.dumps(chat_request(prompt, stream=stream, max_tokens=4096))


def post(port: int, api: Api, request: str) -> tuple[http.client.HTTPResponse, str]:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", api.path, request, HEADERS)
        reply = connection.getresponse()
        return reply, reply.read().decode()


@contextmanager
def proxies_before(upstream: int, api: Api, work: Path) -> Iterator[Ports]:
    with ExitStack() as stack:
        start = stack.enter_context
        ports = {"Nothing": upstream, "nginx": start(nginx_before(upstream, work))}
        for name, program in programs().items():
            ports[name], _ = start(cled_before(upstream, program=program))
        if api.is_in_rust:
            ports[RUST] = start(litellm_before(upstream, work, api, rust=True))
        ports["LiteLLM, Python"] = start(litellm_before(upstream, work, api, rust=False))
        yield ports


def require_answer(ports: Ports, api: Api, request: str, text: str) -> None:
    for name, port in ports.items():
        reply, body = post(port, api, request)
        assert api.text_of(body) == text, f"{name} lost the answer: {body[:500]}"
        # The Rust gateway hands what it cannot serve to Python.
        gateway = reply.headers["X-LiteLLM-Gateway"]
        assert name != RUST or gateway == "rust", f"the request went to {gateway}"


def median_under_wrk(port: int, api: Api, script: Path) -> float:
    flags = "-t1", "-c1", "-d1", "--timeout=30", "--latency", "-s", str(script)
    command = ["wrk", *flags, f"http://127.0.0.1:{port}{api.path}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    ((number, unit),) = re.findall(r"50%\s+([\d.]+)(\w+)", output)
    return float(number) * MILLISECONDS[unit]


def at_once(ports: Ports, api: Api, request: str, text: str, work: Path) -> dict[str, float]:
    """Milliseconds for a reply that nginx sends from a file."""
    stream = json.loads(request)["stream"]
    (work / "answer").write_text("".join(api.events(text)) if stream else api.whole(text))
    (script := work / "post.lua").write_text(
        f'wrk.method = "POST"\nwrk.body = [===[{request}]===]\n'
        + "".join(f'wrk.headers["{name}"] = "{value}"\n' for name, value in HEADERS.items())
    )
    kind = "text/event-stream" if stream else "application/json"
    answering = f"default_type {kind}; try_files /answer =404; error_page 405 =200 /answer;"
    with nginx(work, ports["Nothing"], answering):
        require_answer(ports, api, request, text)
        rounds = [
            {name: median_under_wrk(port, api, script) for name, port in ports.items()}
            for _ in range(ROUNDS)
        ]
    return {name: median(one[name] for one in rounds) for name in ports}


async def paced(ports: Ports, api: Api, request: str, text: str) -> dict[str, float]:
    """Milliseconds from the server's last write until the client has it all."""
    *events, ending = (b"%x\r\n%s\r\n" % (len(e), e) for e in map(str.encode, api.events(text)))
    ended = 0.0

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal ended
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
                writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n")
                writer.write(b"Content-Type: text/event-stream\r\n\r\n")
                for event in events:
                    writer.write(event)
                    await asyncio.sleep(PACE)
                ended = time.perf_counter()
                writer.write(ending + b"0\r\n\r\n")
        writer.close()

    async def delay_at(port: int) -> float:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        headers = HEADERS | {"Host": "127.0.0.1", "Content-Length": str(len(request))}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        with closing(writer):
            writer.write(f"POST {api.path} HTTP/1.1\r\n{lines}\r\n{request}".encode())
            await reader.readuntil(b"\r\n0\r\n\r\n")
            return 1e3 * (time.perf_counter() - ended)

    async with await asyncio.start_server(serve, "127.0.0.1", ports["Nothing"]):
        await asyncio.to_thread(require_answer, ports, api, request, text)
        rounds = [{n: await delay_at(at) for n, at in ports.items()} for _ in range(2 * ROUNDS)]
    return {name: median(one[name] for one in rounds) for name in ports}


def compare(api: Api, prompt: str, text: str, work: Path) -> None:
    whole, streamed = (request_for(prompt, stream=stream) for stream in (False, True))
    with proxies_before(free_port(), api, work) as ports:
        columns = {
            "Whole": at_once(ports, api, whole, text, work),
            "A stream's end": asyncio.run(paced(ports, api, streamed, text)),
            f"{len(api.events(text))} events at once": at_once(ports, api, streamed, text, work),
        }

    def added(name: str, times: dict[str, float]) -> str:
        ms, floor = (times[one] - times["Nothing"] for one in (name, "nginx"))
        return f"{ms:.3f} ({ms / floor:.1f})"

    print_table(
        [f"Ms added to {api.path} (times nginx's)", *columns],
        ([name, *(added(name, one) for one in columns.values())] for name in list(ports)[1:]),
    )


def main() -> None:
    # A flagged answer would be asked for twice, which is not what is measured.
    answers = (
        r
        for r in never_learnt()["AlpacaEval"]
        if len(r["text"]) >= 2048 and cled.check(r["text"], r["prompt"]).score < 0.5
    )
    answer = min(answers, key=lambda r: len(r["text"].encode()))
    with scratch_folder() as work:
        for api in APIS:
            compare(api, answer["prompt"], answer["text"], work)


if __name__ == "__main__":
    main()
