"""A scripted upstream, and a running `cled serve`."""

import http.client
import json
import queue
import re
import socket
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conftest import BUILD

reserved = []
whole_replies = {}  # Each path, request, reply and status that a script has given.
VERDICT = re.compile(rb',"cled":(\{"verdict".*?\})')


def without_verdict(stream):
    return VERDICT.sub(b"", stream)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return result


def free_port():
    """It refuses connections until a server is told to listen there."""
    # It stays bound, or the next server that asks for any port could get it, in any test.
    reserved.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    raw: bytes
    peer: tuple

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def is_aside(self):
        """Whether cled asks it besides the request, so that it takes no turn of the scripts."""
        is_health_check = self.method == "GET" and self.headers["User-Agent"] == "cled-probe"
        routes = ("/tokenize", "/detokenize", "/apply-template", "/metrics")
        return is_health_check or self.path in routes or b"_debug_render_only" in self.raw


def taking_asides(script):
    script.takes_asides = True
    return script


class Call(BaseHTTPRequestHandler):
    """What a script answers with."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def answer(self):
        upstream = self.server
        self.seen = Seen(
            self.command, self.path, self.headers, self.read_body(), self.client_address
        )
        with upstream.lock:
            script = upstream.scripts[0]
            if not self.seen.is_aside:
                upstream.seen.append(self.seen)
                del upstream.scripts[: min(1, len(upstream.scripts) - 1)]
            else:
                upstream.asides.append(self.seen)
                if not hasattr(script, "takes_asides"):
                    script = lambda call: call.whole({}, status=404)  # noqa: E731
        try:
            script(self)
        except OSError:
            self.close_connection = True
            upstream.cancelled.set()

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = answer

    def begin(self, content_type, status=200, headers=None, length=None):
        self.send_response(status)
        framing = {"Transfer-Encoding": "chunked"} if length is None else {"Content-Length": length}
        for name, value in ({"Content-Type": content_type} | framing | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()

    def whole(self, body, **head):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        if self.command == "POST" and not self.seen.is_aside and not head.get("headers"):
            whole_replies[self.path, self.seen.raw, data, head.get("status", 200)] = None
        self.begin("application/json", length=len(data), **head)
        if self.command != "HEAD":
            self.wfile.write(data)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def hang(self):
        """Until cled hangs up."""
        self.connection.recv(1)
        raise ConnectionResetError

    def die(self):
        self.close_connection = True

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    """Answers with its scripts in turn, and with the last from then on."""

    request_queue_size = 256

    def __init__(self, *scripts, tls=None, host="127.0.0.1", port=0):
        super().__init__((host, port), Call)
        self.connections = []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.scripts, self.seen, self.asides = list(scripts), [], []
        self.lock, self.cancelled = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        pass

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@dataclass
class Reply:
    status: int
    headers: object
    raw: bytes  # Less the verdict on a stream's last event.
    verdict: dict = None

    def __post_init__(self):
        if found := VERDICT.search(self.raw[-4096:]):
            self.verdict, self.raw = json.loads(found[1]), without_verdict(self.raw)

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def marks(self):
        return self.headers["X-Cled-Verdict"], int(self.headers["X-Cled-Attempts"])


class Endpoint:
    """Talks to a server on loopback."""

    def __init__(self, port):
        self.port = port

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def open(self, path, body=None, headers=None, method=None):
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection = self.connect()
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        response = connection.getresponse()
        response.connection = connection
        return response

    def ask(self, *arguments, **options):
        response = self.open(*arguments, **options)
        try:
            return Reply(response.status, response.headers, response.read())
        finally:
            response.connection.close()

    def send_raw(self, data):
        """All that comes back until cled closes the connection."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            with suppress(ConnectionError):
                connection.sendall(data)
            return connection.makefile("rb").read()


class Proxy(Endpoint):
    def __init__(self, *arguments, **options):
        command = [BUILD / "cled", "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        self.listening = json.loads(self.process.stderr.readline())
        self.url = self.listening["url"]
        super().__init__(int(self.url.rpartition(":")[2]))
        self.lines = queue.Queue()
        self.reader = threading.Thread(target=lambda: [*map(self.lines.put, self.process.stderr)])
        self.reader.start()

    def count(self, name, **labels):
        lines = re.findall(
            rf"^cled_{name}(\{{.*\}})? (\S+)$", self.ask("/metrics").raw.decode(), re.M
        )
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for found, value in lines if all(one in found for one in wanted))

    def events(self, name):
        return [line for line in map(json.loads, list(self.lines.queue)) if line["event"] == name]

    def states(self):
        return {row["name"]: row["state"] for row in self.ask("/cled/counts").body}

    def stop(self):
        self.process.terminate()
        status = self.process.wait(60)
        self.reader.join()
        assert status == 0, "".join(self.lines.queue)


class Rig:
    """Starts servers, and stops them at the end of a test."""

    def __init__(self):
        self.running = []

    def upstream(self, *scripts, **options):
        self.running.append(Upstream(*scripts, **options))
        return self.running[-1]

    def proxy(self, upstream, *arguments, drain=1, **options):
        url = getattr(upstream, "url", upstream)
        self.running.append(Proxy("--upstream", url, "--drain", drain, *arguments, **options))
        return self.running[-1]

    def serve(self, *arguments, **options):
        self.running.append(Proxy("--drain", 1, *arguments, **options))
        return self.running[-1]

    def pool(self, replicas, *arguments, every=0.05, **options):
        """The replicas are called r0, r1 and so on."""
        named = [f"--upstream={one.url},name=r{i}" for i, one in enumerate(replicas)]
        timer = [] if every is None else ["--probe-every", every]
        return self.serve(*named, *timer, *arguments, **options)

    def stop(self):
        for server in reversed(self.running):
            server.stop()
