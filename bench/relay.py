"""A server that stands before another, and may change or keep what passes."""

import threading
import urllib.error
import urllib.request
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Forward = Callable[[bytes], bytes]


def relay_to(url: str, answer: Callable[[str, bytes, Forward], bytes]) -> int:
    """Its port. `answer` gets the path, the body, and a way to put a body to the server."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            kind = "application/json"

            def forward(body: bytes) -> bytes:
                nonlocal kind
                headers = {"Content-Type": "application/json"}
                request = urllib.request.Request(url + self.path, body or None, headers)
                with urllib.request.urlopen(request) as reply:
                    kind = reply.headers["Content-Type"]
                    return bytes(reply.read())

            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, reply = 200, answer(self.path, body, forward)
            except urllib.error.HTTPError as error:
                status, reply = error.code, error.read()
            head = f"HTTP/1.0 {status} Relayed\r\nContent-Type: {kind}\r\n\r\n"
            self.wfile.write(head.encode() + reply)

        do_GET = do_POST

    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
