"""cled's own routes, its metrics and its flags."""

import pytest
from conftest import as_lines, cled, parse_lines
from servers import Proxy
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
        ("--upstream http://localhost,key=secret", "unknown option"),
        ("--upstream http://localhost,key-env=secret", "environment variable"),
        ("--upstream http://localhost --fallback http://localhost/", "given twice"),
        ("--upstream https://localhost --ca-file missing.pem", "missing.pem"),
        ("--check-only --backend tgi", "vllm, sglang"),
        ("--check-only --model-budget m=0.0001%", "the model m: a budget"),
        ("--check-only --min-budget 5% --max-budget 1%", "swap them"),
        ("--check-only --record-pairs missing/pairs.jsonl", "missing/pairs.jsonl"),
    ],
)
def test_bad_settings_are_refused_at_the_start(arguments, message):
    error = cled("serve", "--port", 0, *arguments.split(), status=2).stderr
    assert message in error and "secret" not in error
