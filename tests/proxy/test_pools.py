"""Which replica gets a request, and what happens when one is down."""

import os
import threading
import time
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


@pytest.mark.parametrize("peers", [0, 1])
@pytest.mark.parametrize(
    "crash", [refuses(500), says(GOOD, then=error_event)], ids=["500", "event"]
)
def test_each_break_is_logged_and_counted_once(rig, crash, peers):
    spares = ["--fallback", Replica(rig).url] * peers
    proxy = rig.proxy(rig.upstream(crash), "--mode", "buffer", *spares)
    assert (b"error" in chat(proxy, 0, {"X-Request-Id": "q"}, stream=True).raw) == (peers == 0)
    assert [one["request_id"] for one in eventually(lambda: proxy.events("upstream_broken"))] == [
        "q"
    ]
    assert proxy.count("upstream_errors_total") == 1 and not proxy.events("upstream_refused")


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
    assert not replica.posts(probes=True)


@pytest.mark.parametrize("status", [404, 429, 500])
def test_a_replica_that_refuses_what_its_peers_serve_is_left_alone(rig, status):
    refuser = rig.upstream(refuses(status))
    proxy = rig.pool([refuser, *replicas_of(rig, 2)], every=0)
    with ThreadPoolExecutor(6) as threads:
        replies = list(threads.map(lambda number: chat(proxy, number), range(90)))
    assert {reply.status for reply in replies} == {200}
    assert len(refuser.seen) < 20 and proxy.events("upstream_down")[0]["upstream"] == "r0"


def test_a_model_that_no_replica_has_empties_no_pool(rig):
    upstreams = [rig.upstream(refuses(404)) for _ in range(5)]
    proxy = rig.pool(upstreams, every=0)
    assert {chat(proxy, number).status for number in range(20)} == {404}
    assert set(proxy.states().values()) == {"healthy"}
    assert sum(len(one.seen) for one in upstreams) == 3 * 20


@pytest.mark.parametrize("field", ["conversation", "previous_response_id"])
def test_what_a_replica_stores_unseen_is_found(rig, field):
    def keeps(call):
        says(GOOD)(call) if call.command == "POST" else call.whole({"id": "resp_9"})

    proxy = rig.pool(
        [rig.upstream(refuses(404)), rig.upstream(refuses(404)), rig.upstream(keeps)], every=0
    )
    for _ in range(6):
        assert proxy.ask(RESPONSES.path, RESPONSES.request(**{field: "resp_9"})).status == 200
        assert proxy.ask(RESPONSES.path + "/resp_9").status == 200
    assert set(proxy.states().values()) == {"healthy"}


def test_a_name_that_stands_for_many_replicas_is_followed(rig, tmp_path):
    def resolve_to(*hosts):
        (new := tmp_path / "new").write_text("".join(f"127.0.0.{n} pool.test\n" for n in hosts))
        new.replace(tmp_path / "hosts")

    def names(*hosts):
        return {f"gpu@127.0.0.{n}" for n in hosts}

    port = free_port()
    servers = {n: rig.upstream(says(GOOD), host=f"127.0.0.{n}", port=port) for n in (2, 3, 4)}
    resolve_to(2, 3)
    wrapped = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": str(tmp_path / "hosts")}
    wrapped["ASAN_OPTIONS"], wrapped["NSS_WRAPPER_DISABLE_DEEPBIND"] = (
        "verify_asan_link_order=0",
        "1",
    )
    proxy = rig.proxy(
        f"http://pool.test:{port},dns,name=gpu", "--no-probes", env=os.environ | wrapped
    )
    assert served_by(proxy) == names(2, 3)
    time.sleep(1)  # The wrapper reads the file again only if its time has changed.
    resolve_to(3, 4)
    eventually(lambda: set(proxy.states()) == names(3, 4))
    assert served_by(proxy) == names(3, 4) and b"127.0.0.2" not in proxy.ask("/metrics").raw
    assert servers[4].seen[0].headers["Host"] == f"pool.test:{port}"
