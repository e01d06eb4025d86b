"""`cled serve --config`."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import DATA, cled
from replicas import Replica, chat, replicas_of, served_by
from servers import eventually
from wires import BAD, COMPLETIONS, GOOD, says


def pool_of(replicas, names):
    lines = [
        f"      - {{url: '{one.url}', name: {name}}}\n"
        for one, name in zip(replicas, names, strict=True)
    ]
    return "pools:\n  - probe_every: 0.05\n    upstreams:\n" + "".join(lines)


def reload(proxy, file, text, result="ok"):
    before = proxy.count("reloads_total", result=result)
    file.write_text(text)
    proxy.process.send_signal(signal.SIGHUP)
    eventually(lambda: proxy.count("reloads_total", result=result) > before)


def test_each_model_goes_to_its_pool_with_its_key(rig, tmp_path):
    small, large = Replica(rig, models=["small", "hidden"]), Replica(rig, key="secret")
    (tmp_path / "key").write_text("secret\r\n")
    (file := tmp_path / "cled.yaml").write_text(
        f"\ufeffpools:\r\n- models: small\r\n  upstreams: {small.url}\r\n\r\n"
        f"- models: [large, big]\r\n  upstreams:\r\n"
        f"  - {{url: '{large.url}', name: big-1, model: m, key-file: key}}\r\n"
    )
    proxy = rig.serve("--config", file)
    assert (
        proxy.ask("/metrics").raw.count(b'cled_reruns_total{model="big",upstream="big-1"} 0') == 1
    )
    assert chat(proxy, 0, model="big").headers["X-Cled-Replica"] == "big-1"
    assert (chat(proxy, 0, model="small").status, small.served, large.seen[0].body["model"]) == (
        200,
        1,
        "m",
    )
    assert chat(proxy, 0, model="other").body["error"]["code"] == "model_not_found"
    assert proxy.ask("/v1/embeddings", {"model": "large"}).body == {"port": large.port}
    assert [one["id"] for one in proxy.ask("/v1/models").body["data"]] == ["small", "big", "large"]


def test_a_reload_keeps_states_and_answers_under_way(rig, tmp_path):
    a, b, c, d = replicas_of(rig, 4)
    a.weights, file = "flipped", tmp_path / "cled.yaml"
    file.write_text(pool_of([a, b, c], "abc"))
    proxy = rig.serve("--config", file)
    eventually(lambda: proxy.states()["a"] == "sick")
    b.gate = c.gate = threading.Event()
    with ThreadPoolExecutor(2) as threads:
        under_way = [threads.submit(chat, proxy, number) for number in range(2)]
        eventually(lambda: b.served + c.served == 2)
        reload(proxy, file, pool_of([a, b, d], "abd"))
        b.gate.set()
    assert [one.result().status for one in under_way] == [200, 200]
    assert proxy.states() == {"a": "sick", "b": "healthy", "d": "healthy"}
    assert b'upstream="c"' not in proxy.ask("/metrics").raw
    for bad in (
        "pools: [",
        "",
        pool_of([a, b], "aa"),
        pool_of([c], "c") + "    baseline: missing.json\n",
    ):
        reload(proxy, file, bad, "failed")
        assert served_by(proxy) == {"b", "d"}
    assert "line 1" in eventually(lambda: proxy.events("reload_failed"))[0]["problem"]


def test_the_first_format_still_opens(rig, tmp_path):
    for name in ("serve-config-1.yaml", "probe-baseline-1.json"):
        shutil.copy(DATA / name, tmp_path)
    (tmp_path / "key").write_text("secret")
    file, replica = tmp_path / "serve-config-1.yaml", Replica(rig)
    file.write_text(file.read_text().replace("http://127.0.0.1:8000", replica.url))
    proxy = rig.serve("--config", file, env=os.environ | {"KEY": "secret"})
    assert chat(proxy, 0, model="chat").status == 200
    assert set(proxy.states()) == {"one", "two", "spare", "balancer"}


def test_completions_are_read_in_the_format_of_their_own_pool(rig, tmp_path):
    other = rig.upstream(says(BAD), says(GOOD))
    (file := tmp_path / "cled.yaml").write_text(
        f"pools:\n- models: a\n  backend: llama.cpp\n  upstreams: {Replica(rig).url}\n"
        f"- upstreams: {other.url}/v1\n"
    )
    reply = rig.serve("--config", file).ask("/completions", COMPLETIONS.request())
    assert reply.marks == ("clean", 2)


UPSTREAM = "  upstreams: [http://127.0.0.1:1]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the file needs"),
        ("version: 2\nfuture: 1", "upgrade cled"),
        ("pools:\n- name: a\n\tupstreams: x", "line 3: not valid YAML"),
        ("pools:\n- name: a\n  upstream: x", 'line 3: a pool has no "upstream"; use'),
        ("pools:\n- name: a", 'line 2: a pool needs "upstreams"'),
        (
            "pools:\n- upstreams:\n  - url: localhost",
            'line 3: url: "localhost" is not a server\'s URL',
        ),
        ("pools:\n- upstreams:\n  - url: http://127.0.0.1:1\n    key: secret", "key_env"),
        ("pools:\n- probe_every: soon\n" + UPSTREAM, "line 2: probe_every"),
        ("pools:\n- name: a\n  name: b\n" + UPSTREAM, "given twice"),
        ("pools:\n" + ("- models: m\n" + UPSTREAM) * 2, "already in the pool m"),
        ("pools: " + "[" * 100_000, "not valid YAML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    (file := tmp_path / "cled.yaml").write_text(text)
    error = cled("serve", "--port", 0, "--config", file, status=2).stderr
    assert message in error and str(file) in error and "secret" not in error
