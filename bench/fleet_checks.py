"""`cled probe --checks` on real servers: healthy, and behind relays that each add one fault."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from common import print_table, records_of
from corpora import Record
from fleet_servers import FILES, Llama, model_file
from relay import Forward, relay_to

RUNS = 20
BASELINE = FILES / "checks-baseline.json"
CONTEXT_TOKENS = 1024
Send = Callable[[Record], bytes]


def prompt_in(request: Record) -> str:
    return str(request["messages"][0]["content"])


def asking(request: Record, prompt: str) -> Record:
    return request | {"messages": [{"role": "user", "content": prompt}]}


class Faults:
    """Each gives the reply to a request, which `send` puts to the server."""

    def __init__(self) -> None:
        self.cached, self.under_way = list[str](), list[str]()

    def context(self, request: Record, send: Send) -> bytes:
        """One token takes over past 700 or so."""
        return send(
            request | {"logit_bias": {"260": 100}} if len(prompt_in(request)) > 3000 else request
        )

    def cache(self, request: Record, send: Send) -> bytes:
        """A prefix that is found in the cache has lost its last blocks."""
        prompt = prompt_in(request)
        is_found = prompt in self.cached and request.get("cache_prompt", True)
        self.cached.append(prompt)
        return send(asking(request, prompt[:-64]) if is_found else request)

    def load(self, request: Record, send: Send) -> bytes:
        """A request gets the prompt of one that is under way."""
        self.under_way.append(prompt := prompt_in(request))
        try:
            return send(asking(request, self.under_way[0]))
        finally:
            self.under_way.remove(prompt)

    def tools(self, request: Record, send: Send) -> bytes:
        """The streaming parser drops the pieces that hold a closing brace."""
        reply = send(request)
        return (
            re.sub(rb'("arguments":")[^}]*?\}"\}', rb'\1"}', reply)
            if request.get("stream")
            else reply
        )


def behind(url: str, fault: Callable[[Record, Send], bytes]) -> str:
    def answer(_: str, body: bytes, forward: Forward) -> bytes:
        if not body:
            return forward(body)
        return fault(json.loads(body), lambda request: forward(json.dumps(request).encode()))

    return f"http://127.0.0.1:{relay_to(url, answer)}"


def probe(url: str, names: str, *flags: object) -> Record:
    flags += "--checks", names, "--baseline", BASELINE, "--max-context", CONTEXT_TOKENS, "--json"
    return dict(records_of("cled", "probe", url, *flags)[0]["replicas"][0]["checks"])


def try_faults(url: str, names: list[str]) -> None:
    records_of("cled", "probe", url, "--save", BASELINE, "--json")
    rows = []
    for name in names:
        found = probe(behind(url, getattr(Faults(), name)), f"short,{name}")
        rows.append([name, found["short"]["verdict"], *found[name].values()])
    print_table(["A fault of", "`short`", "Its own check", "Which says"], rows)


def tell_of_healthy(runs: Iterable[Record]) -> None:
    verdicts = Counter((name, one["verdict"]) for run in runs for name, one in run.items())
    print_table(
        ["Healthy", "Verdict", "Runs"], ([*pair, count] for pair, count in verdicts.items())
    )


def checks() -> None:
    llama = Llama(model_file("Q8_0"), ["-np", 8, "--kv-unified"])
    try:
        try_faults(llama.url, ["context", "cache", "load"])
        tell_of_healthy(probe(llama.url, "all") for _ in range(RUNS))
    finally:
        llama.stop()


def tools() -> None:
    """llama.cpp cannot make so small a model call a tool, so this takes a running vLLM."""
    if not (url := os.environ.get("VLLM_URL")):
        return print("Set VLLM_URL to try the check of tools.\n")
    try_faults(url, ["tools"])
    with ThreadPoolExecutor(RUNS) as threads:
        return tell_of_healthy(
            threads.map(lambda _: probe(url, "tools", "--timeout", 120), range(RUNS))
        )
