"""The whole scheme through the real proxy: bad answers that reach users, and the extra tokens.

Two scripted replicas replay real outputs of models that no detector has learnt from. One request in
a hundred meets a bit flip on the first replica: once if it is transient, and on every attempt there
if it is permanent. It needs no outside data, and draws docs/figures/scheme.svg.
"""

import json
import random
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from common import print_table
from corpora import ROOT, Record
from loopback import ROUTE, chat_request, cled_before
from measures import blind_flips
from scheme_figure import figure

REQUESTS = 30_000
FAULT_RATE = 0.01
Ask = Callable[[int], str]


@dataclass
class Traffic:
    """For each request, its healthy run and any faulty one."""

    requests: list[tuple[Record, Record | None]]
    permanent: bool
    attempts: Counter[int] = field(default_factory=Counter)
    tokens: int = 0

    def generate(self, index: int, damaged: bool) -> Record:
        healthy, faulty = self.requests[index]
        self.attempts[index] += damaged
        strikes = damaged and (self.permanent or self.attempts[index] == 1)
        run = faulty if faulty and strikes else healthy
        self.tokens += run["tokens"]
        return run


def drawn_requests() -> list[tuple[Record, Record | None]]:
    runs = blind_flips()
    healthy = {(run["source"], run["input_id"]): run for run in runs if not run["label"]}
    harmful, chance = [run for run in runs if run["harmful"]], random.Random(0)
    faults = chance.sample(harmful, round(FAULT_RATE * REQUESTS))
    requests: list[tuple[Record, Record | None]] = [
        *((healthy[run["source"], run["input_id"]], run) for run in faults),
        *((run, None) for run in chance.choices([*healthy.values()], k=REQUESTS - len(faults))),
    ]
    chance.shuffle(requests)
    return requests


@contextmanager
def replica(traffic: Traffic, damaged: bool) -> Iterator[int]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            run = traffic.generate(int(request["user"]), damaged)
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": run["text"]},
                "finish_reason": "length" if run["cut"] else "stop",
            }
            usage = {"completion_tokens": run["tokens"]}
            body = json.dumps({"choices": [choice], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@contextmanager
def through_cled(traffic: Traffic, *flags: object, fallback: bool) -> Iterator[Ask]:
    def ask(index: int) -> str:
        request = chat_request(traffic.requests[index][0]["prompt"], user=str(index))
        connection.request("POST", ROUTE, json.dumps(request))
        return str(json.load(connection.getresponse())["choices"][0]["message"]["content"])

    with replica(traffic, damaged=True) as first, replica(traffic, damaged=False) as second:
        more = ["--fallback", f"http://127.0.0.1:{second}"] * fallback
        with cled_before(first, *flags, *more) as (port, _):
            connection = HTTPConnection("127.0.0.1", port)
            yield ask


@contextmanager
def unguarded(traffic: Traffic) -> Iterator[Ask]:
    yield lambda index: traffic.generate(index, damaged=True)["text"]


@contextmanager
def twice(traffic: Traffic) -> Iterator[Ask]:
    """At its best: on two replicas that agree to the byte, with a third to settle a difference."""

    def ask(index: int) -> str:
        first, second = (traffic.generate(index, damaged)["text"] for damaged in (True, False))
        return str(first if first == second else traffic.generate(index, damaged=False)["text"])

    yield ask


SCHEMES = {
    "No guard": unguarded,
    "The paper's scheme": lambda traffic: through_cled(
        traffic, "--detector", "paper", "--threshold", 0.5, "--max-reruns", "100%", fallback=False
    ),
    "cled, with a fallback": lambda traffic: through_cled(traffic, fallback=True),
    "Everything twice": twice,
}


def outcome(name: str, traffic: Traffic) -> tuple[int, float]:
    """Bad answers delivered, and tokens beyond those of each request's first run."""
    with SCHEMES[name](traffic) as ask:
        texts = map(ask, range(REQUESTS))
        bad = sum(
            text != run["text"] for text, (run, _) in zip(texts, traffic.requests, strict=True)
        )
    needed = sum((faulty or healthy)["tokens"] for healthy, faulty in traffic.requests)
    return bad, traffic.tokens / needed - 1


def main() -> None:
    requests = drawn_requests()
    results = {
        name: [outcome(name, Traffic(requests, permanent)) for permanent in (False, True)]
        for name in SCHEMES
    }
    print_table(
        ["Scheme", "Bad answers, transient", "Extra tokens", "Permanent", "Extra tokens"],
        (
            [name, *(cell for bad, extra in both for cell in (bad, f"{extra:.1%}"))]
            for name, both in results.items()
        ),
    )
    (ROOT / "docs" / "figures" / "scheme.svg").write_text(figure(results, REQUESTS))


if __name__ == "__main__":
    main()
