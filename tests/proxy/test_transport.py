"""What passes through, and what happens when either side misbehaves."""

import gzip
import http.client
import json
import socket
import ssl
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import Call, eventually, free_port, without_verdict
from wires import BAD, CHAT, GOOD, MESSAGES, OLLAMA_CHAT, WIRES, answer_of, event, says

STREAM = CHAT.request(stream=True)
FRAMES = CHAT.frames(GOOD)


def sends(chunks, wire=CHAT, then=lambda call: call.chunk(b""), **head):
    def script(call):
        call.begin(wire.content_type, **head)
        for chunk in chunks:
            call.chunk(chunk)
        then(call)

    return script


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "PUT", "DELETE"])
def test_other_routes_pass_untouched(rig, method):
    upstream = rig.upstream(
        lambda call: call.whole(BAD.encode(), status=418, headers={"X-Up": "1"})
    )
    body = b"\x00\xff" if method.startswith("P") else None
    reply = rig.proxy(upstream.url + "/api/v1/").ask(
        "/v1/files?a=%20", body, {"X-Down": "2"}, method
    )
    assert (reply.status, reply.headers["X-Up"], reply.headers["X-Cled-Verdict"]) == (
        418,
        "1",
        None,
    )
    assert reply.raw == (b"" if method == "HEAD" else BAD.encode())
    assert reply.headers["Content-Length"] == str(len(BAD))
    (seen,) = upstream.seen
    assert (seen.method, seen.path, seen.raw) == (method, "/api/v1/files?a=%20", body or b"")
    assert seen.headers["X-Down"] == "2"


@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_may_be_larger_than_a_checked_request(rig, chunked):
    upstream = rig.upstream(lambda call: call.whole({"crc": zlib.crc32(call.seen.raw)}))
    data = bytes(range(256)) * (1 << 12) * (2 if chunked else 70)
    reply = rig.proxy(upstream).ask(
        "/v1/files", iter([data]) if chunked else data, {"Expect": "100-continue"}
    )
    assert reply.body == {"crc": zlib.crc32(data)}


def test_a_websocket_is_tunnelled(rig):
    def echoes(call):
        call.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
        call.wfile.write(call.rfile.read(4).upper())
        call.die()

    request = b"GET /v1/realtime HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nping"
    assert rig.proxy(rig.upstream(echoes)).send_raw(request).endswith(b"websocket\r\n\r\nPING")


def test_upstream_errors_pass_untouched_and_are_not_run_again(rig):
    own_error = [*FRAMES[:3], event({"error": {"message": "out of memory"}})]
    limited = lambda call: call.whole(b"slow down", status=429, headers={"Retry-After": "3"})  # noqa: E731
    upstream = rig.upstream(limited, sends(own_error), limited)
    proxy = rig.proxy(upstream)
    reply = proxy.ask(CHAT.path, CHAT.request())
    assert (reply.status, reply.headers["Retry-After"], reply.raw) == (429, "3", b"slow down")
    assert proxy.ask(CHAT.path, STREAM).raw == b"".join(own_error)
    assert proxy.ask(CHAT.path, b"{not json").marks == ("unchecked", 1)
    assert [seen.raw for seen in upstream.seen[2:]] == [b"{not json"]


@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: type(wire).__name__)
def test_frames_may_be_split_at_every_byte(rig, wire):
    def bytewise(text):
        return sends([bytes([byte]) for byte in b"".join(wire.frames(text))], wire)

    text = "Das Café am Hafen öffnet im Frühling wieder – 港口 heißt er auf Chinesisch. 🚢"
    proxy = rig.proxy(rig.upstream(bytewise("港" * 60), bytewise(text)), "--threshold", 0.8)
    assert answer_of(wire, proxy, True) == text


@pytest.mark.parametrize("encode", [gzip.compress, zlib.compress])
def test_a_compressed_reply_is_checked(rig, encode):
    def compressed(text):
        def script(call):
            headers = {"Content-Encoding": "gzip" if encode is gzip.compress else "deflate"}
            if not call.seen.body.get("stream"):
                return call.whole(encode(json.dumps(CHAT.whole(text)).encode()), headers=headers)
            data = encode(b"".join(CHAT.frames(text)))
            return sends([data[i : i + 7] for i in range(0, len(data), 7)], headers=headers)(call)

        return script

    proxy = rig.proxy(rig.upstream(*[compressed(BAD), compressed(GOOD)] * 2))
    assert [answer_of(CHAT, proxy, stream) for stream in (False, True)] == [GOOD, GOOD]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"<html>", {}),
        (b'{"unknown": "shape"}', {}),
        (b"[" * 1_000_000, {}),
        (b"\x0b\x02\x80", {"Content-Encoding": "br"}),
        (gzip.compress(bytes(80 << 20), 1), {"Content-Encoding": "gzip"}),
    ],
    ids=["html", "shape", "nesting", "brotli", "bomb"],
)
def test_what_the_guard_cannot_read_passes(rig, body, headers):
    proxy = rig.proxy(rig.upstream(lambda call: call.whole(body, headers=headers)))
    reply = proxy.ask(CHAT.path, CHAT.request())
    assert reply.marks == ("unchecked", 1)
    assert reply.raw == (gzip.decompress(body) if "gzip" in headers.values() else body)
    assert proxy.count("guard_failures_total") == 1


def test_malformed_events_pass_and_the_rest_is_still_checked(rig):
    junk = [b"data: {broken\n\n", b": ping\n\n", b'data: {"choices": 7}\n\n', b"\xff\xfe\n\n"]
    proxy = rig.proxy(rig.upstream(sends(junk + CHAT.frames(BAD)), sends(junk + FRAMES)))
    assert proxy.ask(CHAT.path, STREAM).raw == b"".join(junk + FRAMES)


def test_a_stream_that_ends_early_gets_an_error_event(rig):
    lines = OLLAMA_CHAT.frames(GOOD)
    upstream = rig.upstream(sends([*lines[:-1], lines[-1][:9]], OLLAMA_CHAT), sends(FRAMES[:-1]))
    proxy = rig.proxy(upstream, "--hold-bytes", 0)
    *passed, last = proxy.ask(OLLAMA_CHAT.path, OLLAMA_CHAT.request(stream=True)).raw.splitlines(
        True
    )
    assert passed == lines[:-1] and "ended before" in json.loads(last)["error"]
    assert proxy.ask(CHAT.path, STREAM).raw == b"".join(FRAMES[:-1])  # It only lacks [DONE].


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (Call.hang, 504),
        (sends(FRAMES[:2], then=Call.hang), 504),
        (Call.die, 502),
        (sends(FRAMES[:2], then=Call.die), 502),
        (lambda call: call.wfile.write(b"not http\r\n\r\n"), 502),
        (sends([b"not gzip"], headers={"Content-Encoding": "gzip"}), 502),
        (lambda call: call.whole({}, headers={"X-Long": "x" * 70000}), 502),
    ],
)
def test_an_upstream_that_fails_before_release_gives_a_proper_error(rig, script, status):
    proxy = rig.proxy(rig.upstream(script, says(GOOD)), "--timeout", 1, "--hold-ms", 30000)
    reply = proxy.ask(CHAT.path, STREAM)
    assert (reply.status, reply.body["error"]["type"]) == (status, "server_error")
    assert proxy.count("upstream_errors_total") == 1
    assert proxy.ask(CHAT.path, STREAM).marks == ("clean", 1)


def test_a_relayed_body_that_breaks_off_is_not_passed_as_whole(rig):
    with pytest.raises(http.client.IncompleteRead):
        rig.proxy(rig.upstream(sends([b"half"], then=Call.die))).ask("/v1/files/1")


def test_an_unreachable_upstream_is_reported_in_the_routes_format(rig):
    reply = rig.proxy(f"http://127.0.0.1:{free_port()}").ask(MESSAGES.path, MESSAGES.request())
    assert (reply.status, reply.body["error"]["type"]) == (502, "api_error")


@pytest.mark.parametrize(
    "script", [Call.hang, says(GOOD, then=Call.hang)], ids=["held", "released"]
)
def test_a_client_that_leaves_cancels_the_upstream(rig, script):
    upstream = rig.upstream(script)
    proxy = rig.proxy(upstream, "--hold-bytes", 0)
    connection = proxy.connect()
    connection.request("POST", CHAT.path, json.dumps(STREAM))
    eventually(lambda: upstream.seen)
    connection.close()
    assert upstream.cancelled.wait(20)
    eventually(lambda: proxy.count("requests_total", outcome="abandoned") == 1)


def test_a_slow_client_holds_the_upstream_back(rig):
    sent, ping = [], b": " + b"x" * (1 << 20) + b"\n\n"

    def floods():
        for _ in range(80):
            sent.append(1)
            yield ping
        yield from FRAMES

    proxy = rig.proxy(rig.upstream(sends(floods())))
    response = proxy.open(CHAT.path, STREAM)
    time.sleep(1)
    assert len(sent) < 40
    assert proxy.ask("/healthz").status == 200
    assert without_verdict(response.read()) == ping * 80 + b"".join(FRAMES)


def test_connections_are_pooled_and_a_closed_one_is_replaced(rig):
    upstream = rig.upstream(says(GOOD), says(GOOD), Call.die, says(GOOD))
    proxy = rig.proxy(upstream, "--threads", 1)
    assert [proxy.ask(CHAT.path, STREAM).status for _ in range(3)] == [200] * 3
    first, second, third, fourth = (seen.peer for seen in upstream.seen)
    assert first == second == third != fourth


def test_concurrent_streams_are_not_mixed(rig):
    def script(call):
        says(f"{call.seen.body['user']}. {GOOD}", pause=0.001)(call)

    proxy = rig.proxy(rig.upstream(script), "--threads", 2)
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda user: proxy.ask(CHAT.path, STREAM | {"user": user}), range(96))
        for user, reply in enumerate(replies):
            assert reply.raw == b"".join(CHAT.frames(f"{user}. {GOOD}"))


def post(body, framing=None):
    framing = framing or b"Content-Length: %d" % len(body)
    return b"POST /v1/completions HTTP/1.1\r\nConnection: close\r\n%s\r\n\r\n%s" % (framing, body)


CHUNKED = b"Transfer-Encoding: chunked"
REFUSED = {
    "long body": (lambda: post(b"", b"Content-Length: 8000000000"), 413),
    "endless body": (lambda: post(b"5000000\r\n" + bytes(65 << 20), CHUNKED), 413),
    "long headers": (lambda: post(b"", b"X-Long: " + b"x" * 70000), 431),
    "many headers": (lambda: post(b"", b"A: b\r\n" * 20000 + b"C: d"), 431),
    "nesting": (lambda: post(b"[" * 1_000_000), 400),
    "values": (lambda: post(b"[" + b"0," * 4_100_000 + b"0]"), 400),
    "two framings": (lambda: post(b"0\r\n\r\n", b"Content-Length: 5\r\n" + CHUNKED), 400),
    "bad chunk": (lambda: post(b"zz\r\n", CHUNKED), 400),
    "a URL as the target": (lambda: b"GET http://127.0.0.1/ HTTP/1.0\r\n\r\n", 400),
    "not http": (lambda: b"\x16\x03\x01\r\n\r\n", 400),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_request_past_a_limit_is_refused(rig, name):
    request, status = REFUSED[name]
    upstream = rig.upstream()
    head, _, body = rig.proxy(upstream).send_raw(request()).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 %d" % status) and json.loads(body)["error"]["message"]
    assert not upstream.seen


def test_pipelined_and_http_1_0_requests_are_served(rig):
    body = json.dumps(STREAM).encode()
    old = b"POST /v1/chat/completions HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    proxy = rig.proxy(rig.upstream(says(GOOD)))
    received = without_verdict(proxy.send_raw(b"GET /healthz HTTP/1.1\r\n\r\n" + old))
    assert received.count(b"200 OK") == 2 and received.endswith(b"\r\n\r\n" + b"".join(FRAMES))


@pytest.mark.parametrize(
    ("name", "trusted", "status"),
    [("IP:127.0.0.1", True, 200), ("IP:127.0.0.1", False, 502), ("DNS:other.test", True, 502)],
)
def test_certificates_are_verified(rig, tmp_path, name, trusted, status):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    subprocess.run(
        [*make.split(), f"subjectAltName={name}", "-keyout", key, "-out", certificate], check=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    upstream = rig.upstream(says(BAD), says(GOOD), tls=tls)
    reply = rig.proxy(upstream, *["--ca-file", certificate] * trusted).ask(CHAT.path, STREAM)
    assert reply.status == status
    assert reply.raw == b"".join(FRAMES) if status == 200 else b"certificate" in reply.raw


@pytest.mark.parametrize("in_time", [True, False])
def test_sigterm_lets_answers_finish(rig, in_time):
    gate = threading.Event()
    upstream = rig.upstream(says(GOOD, gate=gate))
    proxy = rig.proxy(upstream, "--hold-bytes", 0, drain=30 if in_time else 1)
    idle = proxy.open("/healthz")
    response = proxy.open(CHAT.path, STREAM)
    proxy.process.terminate()
    eventually(lambda: proxy.events("draining"))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", proxy.port))
    if in_time:
        gate.set()
    received = without_verdict(response.read())
    assert received == b"".join(FRAMES) if in_time else b"shutting_down" in received
    assert proxy.process.wait(20) == 0 and idle.status == 200
    gate.set()
