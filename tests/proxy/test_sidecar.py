"""One server, whose balancer asks cled whether it is ready."""

import threading

import pytest
from replicas import Replica
from servers import Call, eventually, taking_asides
from wires import BAD, says


def is_ready(proxy):
    return proxy.ask("/readyz").status == 200


@pytest.mark.parametrize("every", [None, 0.05])
def test_a_server_that_takes_connections_and_answers_nothing_is_not_ready(rig, every):
    replica = Replica(rig)
    proxy = rig.pool([replica], every=every)
    eventually(lambda: is_ready(proxy))
    replica.server.scripts = [taking_asides(lambda call: Call.hang(call))]
    eventually(lambda: not is_ready(proxy))


def test_it_is_not_ready_before_its_first_probe_has_answered(rig):
    replica, gate = Replica(rig), threading.Event()

    @taking_asides
    def slow(call):
        assert call.command == "GET" or gate.wait(30)
        replica.answer(call)

    proxy = rig.pool([upstream := rig.upstream(slow)])
    eventually(lambda: upstream.seen)
    assert not is_ready(proxy)
    gate.set()
    eventually(lambda: is_ready(proxy))


@pytest.mark.parametrize("damage", ["", BAD, "nan"], ids=["blank", "flagged", "nan"])
def test_damage_in_the_first_probes_becomes_no_baseline(rig, damage):
    replica = Replica(rig, "nan")
    if damage != "nan":
        replica.server.scripts = [says(damage)]
    proxy = rig.pool([replica])
    eventually(lambda: is_ready(proxy) or proxy.states() == {"r0": "sick"})
    assert not is_ready(proxy) and proxy.ask("/health").status == 503
    replica.repair()
    replica.server.scripts = [replica.answer]
    eventually(lambda: is_ready(proxy))
    assert proxy.ask("/health").status == 200


def test_the_servers_metrics_come_with_ours(rig):
    @taking_asides
    def measures(call):
        call.begin("text/plain", length=len(line))
        call.wfile.write(line)

    line = b"vllm:num_requests_waiting 3\n"
    metrics = rig.proxy(rig.upstream(measures), "--backend", "vllm").ask("/metrics").raw
    assert metrics.endswith(b"\n" + line) and b"cled_upstream_sick" in metrics
