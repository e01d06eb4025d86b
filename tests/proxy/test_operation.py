"""cled's own routes, its metrics and its flags."""

import urllib.request

import pytest
from conftest import as_lines, cled, parse_lines
from servers import Proxy, eventually
from wires import BAD, CHAT, GOOD, PROMPT, says


def test_check_gives_what_the_command_gives(rig):
    rig.running.append(proxy := Proxy("--check-only"))
    records = [
        {"id": "a", "text": GOOD, "prompt": PROMPT},
        {"id": 7, "text": "é\ud83d" + BAD, "tokens": 9},
    ]
    printed = cled("check", "--jsonl", "--json", given=as_lines(records), status=1).stdout
    assert proxy.ask("/v1/check", records).body == parse_lines(printed)
    assert proxy.ask("/v1/check", records[1]).body == parse_lines(printed)[1]
    assert proxy.ask("/v1/check", b'\xef\xbb\xbf{"text": ""}\r\n').body["verdict"] == "corrupted"
    assert "record 1" in proxy.ask("/v1/check", [records[0], {}]).body["error"]["message"]
    assert proxy.ask("/v1/check", [{"text": ""}] * 10001).status == 413
    assert proxy.ask(CHAT.path, CHAT.request()).status == 404


def test_model_labels_are_bounded_and_plain(rig):
    upstream = rig.upstream(lambda call: call.whole({}, status=404), says(GOOD))
    proxy = rig.proxy(upstream)
    for model in ["unserved", 'a"}\nfake 1', "x" * 200, *(f"org/model-{i}" for i in range(70))]:
        proxy.ask(CHAT.path, CHAT.request(model=model))
    assert proxy.count("requests_total", model="other") == 3 + 6
    assert proxy.count("requests_total", model="org/model-63") == 1


def test_counters_start_at_zero_and_scores_are_kept_by_replica_and_channel(rig):
    upstream = rig.upstream(says(BAD, "reasoning"), says(GOOD))
    proxy = rig.proxy(upstream.url + ",name=gpu-1")
    before = proxy.ask("/metrics").raw.decode().splitlines()
    for counter in (
        "requests",
        "answers",
        "flags",
        "reruns",
        "upstream_errors",
        "refused",
        "probes",
    ):
        assert {line[-2:] for line in before if line.startswith(f"cled_{counter}_total")} == {" 0"}
    assert proxy.ask(CHAT.path, CHAT.request()).headers["X-Cled-Replica"] == "gpu-1"
    assert proxy.count("score_sum", upstream="gpu-1", channel="reasoning") > 0.5
    assert proxy.count("score_bucket", channel="content", le="0.5") >= 1
    assert b'model="m",outcome="cut",upstream="gpu-1"} 0' in proxy.ask("/metrics").raw


def test_the_log_has_the_ids_of_the_request_and_its_trace(rig):
    proxy, trace = rig.proxy(rig.upstream(says(BAD)), "--mode", "observe"), "4bf92f35" * 4
    given = {"X-Request-Id": "req-7", "traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    odd = {"X-Request-Id": 'a "b"', "traceparent": "00-nonsense"}
    ids = [
        proxy.ask(CHAT.path, CHAT.request(), one).headers["X-Cled-Request-Id"]
        for one in (given, odd)
    ]
    eventually(lambda: len(proxy.events("flagged")) == 2)
    logged = [(line["request_id"], line.get("trace_id")) for line in proxy.events("flagged")]
    assert logged == [("req-7", trace), (ids[1], None)] and ids[0] == "req-7" and ids[1].isalnum()


def test_the_metrics_and_the_page_may_have_a_port_of_their_own(rig):
    upstream = rig.upstream(says(GOOD))
    proxy = rig.proxy(upstream, "--admin-port", 0)
    admin = proxy.listening["admin_url"]
    for path in ("/", "/metrics", "/cled/counts", "/readyz"):
        with urllib.request.urlopen(admin + path) as reply:
            assert reply.status == 200
        assert proxy.ask(path).status == (200 if path == "/readyz" else 404)
    with pytest.raises(OSError, match="404"):
        urllib.request.urlopen(admin + CHAT.path, b"{}")
    assert not upstream.seen


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(rig):
    proxy = rig.proxy(rig.upstream())
    assert proxy.url.startswith("http://127.0.0.1:")
    assert "choose another" in cled("serve", "--check-only", "--port", proxy.port, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--upstream is required"),
        ("--upstream localhost:8000", "write one like http://"),
        ("--upstream http://localhost:99999", "write one like http://"),
        ("--upstream http://me:secret@localhost", "key-env"),
        ("--upstream http://localhost/a/v1/chat/completions", "write http://localhost/a\n"),
        ("--upstream http://localhost:1,http://localhost:2", "give each URL by itself"),
        ("--upstrem http://localhost", 'there is no flag "--upstrem"; see `cled serve --help`'),
        ("http://localhost", 'a flag must come before "http://localhost"'),
        ("--upstream http://localhost,key=secret", "unknown option"),
        ("--upstream http://localhost,key-env=secret", "environment variable"),
        ("--upstream http://localhost --fallback http://localhost/", "given twice"),
        ("--upstream https://localhost --ca-file missing.pem", "missing.pem"),
        ('--upstream http://localhost,name=a"b', "a name takes"),
        (
            "--upstream http://localhost:1 --upstream http://localhost:2 --replica-header X",
            "exactly one",
        ),
        ("--upstream http://localhost --probe-every -1", "0 for no timer"),
        ("--upstream http://localhost --baseline missing.json", "missing.json"),
        ("--check-only --backend tgi", "vllm, sglang"),
        ("--check-only --model-budget m=0.0001%", "the model m: a budget"),
        ("--check-only --min-budget 5% --max-budget 1%", "swap them"),
        ("--check-only --record-pairs missing/pairs.jsonl", "missing/pairs.jsonl"),
    ],
)
def test_bad_settings_are_refused_at_the_start(arguments, message):
    error = cled("serve", "--port", 0, *arguments.split(), status=2).stderr
    assert message in error and "secret" not in error
