"""Real vLLM servers. CLED_VLLM_PORTS names some that scripts/vllm has already started."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from conftest import ROOT
from servers import Endpoint, eventually, free_port


class Vllm(Endpoint):
    def __init__(self, port):
        super().__init__(port)
        self.url = f"http://127.0.0.1:{port}"

    def is_up(self):
        with suppress(OSError):
            return self.ask("/health").status == 200

    def call(self, method, *arguments):
        """A method of damage.py."""
        body = {"method": method, "args": list(map(str, arguments))}
        headers = {"Content-Type": "application/json"}
        assert self.ask("/collective_rpc", body, headers).status == 200
        assert self.ask("/reset_prefix_cache", {}, headers).status == 200

    @contextmanager
    def damaged(self, *how):
        self.call(*how)
        try:
            yield
        finally:
            self.call("repair")


@contextmanager
def running(count):
    ports = [int(port) for port in os.environ.get("CLED_VLLM_PORTS", "").split()][:count]
    fresh = [free_port() for _ in range(count - len(ports))]
    started = [
        subprocess.Popen([ROOT / "scripts/vllm", str(port)], start_new_session=True)
        for port in fresh
    ]
    try:
        servers = [Vllm(port) for port in ports + fresh]
        eventually(lambda: all(server.is_up() for server in servers), 900)
        yield servers
    finally:
        for process in started:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()
