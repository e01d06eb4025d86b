"""Which replica gets a request, and what happens when one is down."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from engines import refuses
from replicas import Replica, chat, question, replicas_of, served_by
from servers import Call, eventually, free_port
from wires import CHAT, GOOD, RESPONSES, event, says

KEY = {"Authorization": "Bearer secret"}


def test_requests_are_spread_and_avoid_the_busy(rig):
    replicas = replicas_of(rig, 3)
    proxy = rig.pool(replicas, every=0)
    assert served_by(proxy) == {"r0", "r1", "r2"}
    replicas[0].gate = threading.Event()
    with ThreadPoolExecutor(3) as threads:
        for number in range(3):
            waiting = threads.submit(chat, proxy, number)
            eventually(lambda waiting=waiting: waiting.done() or replicas[0].served == 5)
            if replicas[0].served == 5:
                break  # Further requests under way could make the others just as busy.
        assert served_by(proxy) == {"r1", "r2"}
        replicas[0].gate.set()
    assert not any(one.posts(probes=True) for one in replicas)


def test_a_conversation_stays_on_its_replica(rig):
    proxy = rig.pool(replicas_of(rig, 3), every=0)
    talks, homes = [[] for _ in range(5)], [set() for _ in range(5)]
    for turn in range(4):
        for number, talk in enumerate(talks):
            talk.append({"role": "user", "content": question(10 * turn + number)})
            reply = proxy.ask(CHAT.path, CHAT.request(messages=talk))
            talk.append({"role": "assistant", "content": f"Noted, for turn {turn}."})
            homes[number].add(reply.headers["X-Cled-Replica"])
    assert [len(one) for one in homes] == [1] * 5 and len(set.union(*homes)) == 3


def test_a_stored_response_is_found_on_its_replica(rig):
    upstreams = [rig.upstream(says(GOOD)) for _ in range(3)]
    proxy = rig.pool(upstreams, every=0)
    for _ in range(3):
        reply = proxy.ask(RESPONSES.path, RESPONSES.request())
        later = proxy.ask(RESPONSES.path, RESPONSES.request(previous_response_id=reply.body["id"]))
        assert later.headers["X-Cled-Replica"] == reply.headers["X-Cled-Replica"]


@pytest.mark.parametrize("every", [0, 0.05])
def test_a_dead_replica_costs_no_request_and_comes_back(rig, every):
    replicas = replicas_of(rig, 2)
    proxy = rig.pool(replicas, every=every)
    served_by(proxy)
    replicas[0].stop()
    for number in range(4):
        assert chat(proxy, number, store=True).marks == ("clean", 1)
        assert proxy.ask("/v1/embeddings", {"input": "x"}).body == {"port": replicas[1].port}
    assert proxy.states() == {"r0": "down", "r1": "healthy"}
    assert proxy.ask("/readyz").status == 200
    replicas[1].stop()
    eventually(lambda: proxy.ask("/readyz").status == 503)
    assert (chat(proxy, 0).status, proxy.ask("/healthz").status) == (502, 200)
    for one in replicas:
        one.start()
    eventually(lambda: set(proxy.states().values()) == {"healthy"})
    assert served_by(proxy) == {"r0", "r1"}


def test_a_replica_that_is_loading_is_passed_by_but_a_clients_error_is_not(rig):
    loading = rig.upstream(lambda call: call.whole({"error": "loading"}, status=503))
    locked = Replica(rig, key="secret")
    proxy = rig.pool([loading, locked], every=0)
    assert {chat(proxy, number, KEY).status for number in range(12)} == {200}
    assert len(loading.seen) < 6
    assert chat(proxy, 0).status == 401


def error_event(call):
    call.chunk(event({"error": {"code": 500, "message": "the engine died"}}))
    call.chunk(b"")


@pytest.mark.parametrize(
    "crash",
    [Call.die, refuses(500), says(GOOD, then=error_event), says(GOOD, then=Call.die)],
    ids=["closes", "500", "error event", "breaks off"],
)
def test_a_request_that_kills_servers_reaches_only_two(rig, crash):
    upstreams = [rig.upstream(crash) for _ in range(7)]
    proxy = rig.pool(upstreams, "--mode", "buffer", "--no-probes", every=None)
    assert b"error" in chat(proxy, 0, stream=True).raw
    assert sum(len(one.seen) for one in upstreams) == 2
    assert b"error" in chat(proxy, 0, stream=True, store=True).raw
    assert sum(len(one.seen) for one in upstreams) == 3


def test_a_fallback_stands_in_for_a_dead_primary(rig):
    proxy = rig.proxy(f"http://127.0.0.1:{free_port()}", "--fallback", Replica(rig).url)
    assert {chat(proxy, number, KEY).status for number in range(20)} == {200}
    assert proxy.ask("/readyz").status == 200


@pytest.mark.parametrize(
    ("option", "status"), [("", 502), (",key-env=OWN", 502), (",client-key", 401)]
)
def test_a_dead_primary_opens_no_way_around_its_keys(rig, option, status):
    primary, fallback = Replica(rig, key="secret"), Replica(rig, key="secret" if option else None)
    proxy = rig.proxy(
        primary, "--fallback", fallback.url + option, env=os.environ | {"OWN": "secret"}
    )
    assert chat(proxy, 0, KEY).status == 200
    primary.stop()
    for number in range(2):
        assert chat(proxy, number, {"Authorization": "Bearer guess"}).status == status
        assert chat(proxy, number, KEY).status == 200


def test_readiness_sees_a_dead_upstream_with_no_traffic(rig):
    replica = Replica(rig)
    proxy = rig.proxy(replica)
    assert proxy.ask("/readyz").status == 200
    replica.stop()
    eventually(lambda: proxy.ask("/readyz").status == 503)
    replica.start()
    eventually(lambda: proxy.ask("/readyz").status == 200)
    assert not replica.seen
