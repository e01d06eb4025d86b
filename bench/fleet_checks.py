"""`cled probe --checks` on a real llama.cpp: healthy, and behind relays that each add one fault."""

import json
import re
import threading
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from common import print_table, records_of
from corpora import Record
from fleet_servers import FILES, Llama, model_file

RUNS = 20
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


def relay_to(url: str, fault: Callable[[Record, Send], bytes]) -> str:
    class Relay(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            def send(request: Record | None) -> bytes:
                body = json.dumps(request).encode() if request else None
                headers = {"Content-Type": "application/json"}
                return bytes(
                    urllib.request.urlopen(
                        urllib.request.Request(url + self.path, body, headers)
                    ).read()
                )

            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, reply = 200, fault(json.loads(body), send) if body else send(None)
            except urllib.error.HTTPError as error:
                status, reply = error.code, error.read()
            self.wfile.write(b"HTTP/1.0 %d Relayed\r\n\r\n%s" % (status, reply))

        do_GET = do_POST

    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def checks() -> None:
    llama, baseline = Llama(model_file("Q8_0"), ["-np", 8, "--kv-unified"]), FILES / "checks.json"

    def probe(url: str, names: str) -> Record:
        flags = "--checks", names, "--baseline", baseline, "--max-context", CONTEXT_TOKENS, "--json"
        return dict(records_of("cled", "probe", url, *flags)[0]["replicas"][0]["checks"])

    try:
        records_of("cled", "probe", llama.url, "--save", baseline, "--json")
        rows = []
        for name in ("context", "cache", "load", "tools"):
            found = probe(relay_to(llama.url, getattr(Faults(), name)), f"short,{name}")
            rows.append([name, found["short"]["verdict"], *found[name].values()])
        print_table(["A fault of", "`short`", "Its own check", "Which says"], rows)
        verdicts = Counter(
            (name, one["verdict"])
            for _ in range(RUNS)
            for name, one in probe(llama.url, "all").items()
        )
        print_table(
            ["Healthy", "Verdict", "Runs"], ([*pair, count] for pair, count in verdicts.items())
        )
    finally:
        llama.stop()
