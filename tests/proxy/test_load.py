"""Limits, and clients and upstreams that end their connections in odd ways."""

import json
import resource
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD
from servers import Call, eventually, free_port
from wires import BAD, CHAT, GOOD, event, says


def raw_request(**request):
    body = json.dumps(CHAT.request(**request)).encode()
    return b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (
        CHAT.path.encode(),
        len(body),
        body,
    )


def test_large_requests_are_refused_before_they_fill_the_memory(rig):
    gate = threading.Event()
    upstream = rig.upstream(lambda call: gate.wait(60) and call.whole(CHAT.whole(GOOD)))
    proxy = rig.proxy(upstream)
    body = json.dumps(CHAT.request("word " * (8 << 20))).encode()
    with ThreadPoolExecutor(3) as threads:
        held = [threads.submit(proxy.ask, CHAT.path, body) for _ in range(3)]
        eventually(lambda: len(upstream.seen) == 3, 60)
        head = b"POST /v1/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(body)
        assert proxy.send_raw(head + body[: 9 << 20]).startswith(b"HTTP/1.1 503")
        gate.set()
    assert [one.result().status for one in held] == [200] * 3
    assert all(seen.raw == body for seen in upstream.seen)


def test_a_large_request_is_run_again_whole(rig):
    upstream, request = (
        rig.upstream(says(BAD), says(GOOD)),
        CHAT.request('a "b" ' * 500_000, seed=1),
    )
    assert rig.proxy(upstream, "--backend", "llama.cpp").ask(CHAT.path, request).marks == (
        "clean",
        2,
    )
    first, again = (seen.body for seen in upstream.seen)
    assert first == request and again == request | {"cache_prompt": False, "seed": again["seed"]}
    assert again["seed"] != 1


@pytest.mark.parametrize("stream", [False, True])
def test_many_choices_are_judged_off_the_event_loop_as_few_are(rig, stream):
    def choices(last):
        def script(call):
            texts = enumerate([GOOD] * 9 + [last])
            field = "delta" if stream else "message"
            reply = CHAT.reply(
                *(
                    {"index": i, field: {"content": text}, "finish_reason": "stop"}
                    for i, text in texts
                )
            )
            if not stream:
                return call.whole(reply)
            call.begin(CHAT.content_type)
            call.chunk(event(reply) + event("[DONE]"))
            return call.chunk(b"")

        return script

    reply = rig.proxy(rig.upstream(choices(BAD * 4), choices(GOOD))).ask(
        CHAT.path, CHAT.request(n=10, stream=stream)
    )
    assert reply.marks == ("clean", 2) and b"the the" not in reply.raw


def test_surplus_clients_take_no_descriptors_from_the_admitted(rig):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (160, 160))

    proxy = rig.proxy(rig.upstream(says(GOOD)), "--threads", 2, preexec_fn=few_files)
    clients = [socket.create_connection(("127.0.0.1", proxy.port), timeout=60) for _ in range(200)]
    for client in clients:
        client.sendall(raw_request())
    statuses = [client.recv(12)[-3:] for client in clients]
    for client in clients:
        client.close()
    assert statuses == [b"200"] * 48 + [b"503"] * 152


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/embeddings", {"input": "x"}), (CHAT.path, CHAT.request(store=True))]
)
def test_what_is_not_repeated_never_meets_a_closing_connection(rig, path, body):
    def closes_late(call):
        call.whole(CHAT.whole(GOOD))
        call.close_connection = True
        call.connection.recv(1)  # Just as the next request comes.

    upstream = rig.upstream(closes_late)
    proxy = rig.proxy(upstream, "--threads", 1)
    for _ in range(5):
        assert proxy.ask(CHAT.path, CHAT.request()).status == proxy.ask(path, body).status == 200
    assert len(upstream.seen) == 10


def test_a_client_that_leaves_after_reading_all_cancels_a_silent_upstream(rig):
    upstream = rig.upstream(says(GOOD, then=Call.hang))
    proxy = rig.proxy(upstream, "--mode", "observe")
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=60) as client:
        client.sendall(raw_request(stream=True))
        received = b""
        while b"Saturdays" not in received:
            received += client.recv(1 << 16)
    assert upstream.cancelled.wait(20)


def test_sigterm_ends_it_though_nobody_reads_the_log(rig):
    upstream, port = rig.upstream(says(BAD)), free_port()
    command = [BUILD / "cled", "serve", "--upstream", upstream.url, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096) as process:
        try:
            process.stderr.readline()
            with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
                last = b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n"
                client.sendall(raw_request() * 39 + last)
                assert client.makefile("rb").read().count(b"200 OK") == 40
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
