"""`cled probe --checks` and `cled serve --checks`, on scripted servers. The real ones are in
bench/fleet_checks.py and tests/vllm."""

import json
import re
import threading
import time

import pytest
from conftest import cled
from engines import Turn, answers
from replicas import Replica
from servers import eventually, taking_asides
from wires import BAD, says

CALL = "get_weather", '{"city": "%s"}'


def server_with(rig, fault):
    replica, seen, busy = Replica(rig), set(), threading.Semaphore(1)

    def call_tools(call, prompt):
        name, arguments = CALL[0], CALL[1] % re.findall(r"in (\w+)\?", prompt)[0]
        turn = Turn(calls=[(name, arguments)])
        if fault == "leaked":
            turn = Turn(f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>')
        if fault == "mangled" and call.seen.body.get("stream"):
            turn = Turn(calls=[(name, arguments[:-2])])
        answers(Turn("I would rather not say.") if fault == "weak" else turn)(call)

    @taking_asides
    def script(call):
        if call.command == "GET":
            return call.whole({"data": [{"id": "m", "max_model_len": 4096}]})
        prompt = call.seen.body["messages"][0]["content"]
        if "tools" in call.seen.body:
            return call_tools(call, prompt)
        if fault == "context" and len(prompt) > 6000:
            return says(BAD)(call)
        is_alone = busy.acquire(blocking=False)
        time.sleep(0.02 * (fault == "load"))
        is_cached = prompt in seen and len(prompt) > 2000
        seen.add(prompt)
        if (fault == "cache" and is_cached) or (fault == "load" and not is_alone):
            call.seen.raw = call.seen.raw.replace(b'"content":"', b'"content":"Other ')
        if is_alone:
            busy.release()
        return replica.answer(call)

    return rig.upstream(script)


def checks_at(server, status):
    done = cled("probe", server.url, "--checks", "all", "--json", status=status)
    assert "This takes about" in done.stderr
    return json.loads(done.stdout)["replicas"][0]["checks"]


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("context", "context"),
        ("cache", "cache"),
        ("load", "load"),
        ("leaked", "tools"),
        ("mangled", "tools"),
    ],
)
def test_each_fault_fails_its_own_check_on_a_single_server(rig, fault, check):
    found = checks_at(server_with(rig, fault), 1)
    assert [name for name, one in found.items() if one["verdict"] == "failed"] == [check]


@pytest.mark.parametrize(("fault", "tools"), [(None, "passed"), ("weak", "skipped")])
def test_a_healthy_server_passes_and_a_weak_model_is_no_fault(rig, fault, tools):
    verdicts = [one["verdict"] for one in checks_at(server_with(rig, fault), 0).values()]
    assert verdicts == ["answered", "passed", "passed", "passed", tools]


@pytest.mark.parametrize(
    ("faults", "states"), [(["cache", None], ["sick", "healthy"]), (["cache"] * 2, ["suspect"] * 2)]
)
def test_the_proxy_takes_out_a_replica_that_fails_a_check_which_a_peer_passes(rig, faults, states):
    proxy = rig.pool([server_with(rig, one) for one in faults], "--checks", "cache", every=600)
    eventually(lambda: list(proxy.states().values()) == states)
    assert '"cache"' in proxy.ask("/cled/counts").body[0]["why"]
