"""Where prompts and keys may go."""

import gzip
import json
import os

import pytest
from conftest import cled
from engines import refuses
from replicas import chat, replicas_of
from servers import eventually
from wires import BAD, CHAT, GOOD, RESPONSES, says

OWN = {"env": os.environ | {"OWN": "own", "DOOR": "door"}}
KEY = {"Authorization": "Bearer secret"}


def keys_seen(server):
    return {seen.headers["Authorization"] for seen in server.seen}


def test_another_party_gets_only_the_headers_on_the_list(rig):
    fallback = rig.upstream(says(GOOD))
    proxy = rig.proxy(rig.upstream(says(BAD)), "--fallback", fallback.url)
    listed = {"User-Agent": "app/1", "anthropic-beta": "x", "X-Request-Id": "7"}
    others = dict.fromkeys(["X-Pass", "Ocp-Apim", "X-Tenant", "Sec-WebSocket-Protocol"], "secret")
    proxy.ask(CHAT.path + "?code=secret&api-version=1", CHAT.request(), listed | others)
    (seen,) = fallback.seen
    assert seen.path == CHAT.path + "?api-version=1" and "secret" not in str(seen.headers)
    assert all(seen.headers[name] == value for name, value in listed.items())


@pytest.mark.parametrize("key", [KEY, {"X-Pass": "secret"}])
def test_a_gateways_500_is_no_ticket_to_the_operators_key(rig, key):
    primary, fallback = rig.upstream(says(GOOD), refuses(500)), rig.upstream(says(GOOD))
    proxy = rig.proxy(primary, "--fallback", fallback.url + ",key-env=OWN", **OWN)
    assert [chat(proxy, 0, one).status for one in (key, None, key)] == [200, 500, 200]
    assert len(fallback.seen) == 1


def test_a_revoked_key_does_not_reach_a_response_that_the_fallback_keeps(rig):
    primary, fallback = rig.upstream(says(BAD), refuses(404)), rig.upstream(says(GOOD))
    proxy = rig.proxy(primary, "--fallback", fallback.url + ",key-env=OWN", **OWN)
    stored = proxy.ask(RESPONSES.path, RESPONSES.request(), KEY).body["id"]
    later = RESPONSES.request(previous_response_id=stored)
    assert proxy.ask(RESPONSES.path, later, KEY).status == 200
    primary.scripts = [refuses(401)]
    assert proxy.ask(RESPONSES.path, later, KEY).status == 401
    assert proxy.ask(f"{RESPONSES.path}/{stored}", headers=KEY).status == 401
    assert len(fallback.seen) == 2


def test_a_web_page_does_not_get_the_operators_key(rig):
    proxy = rig.proxy(rig.upstream(says(GOOD)).url + ",key-env=OWN", **OWN)
    for name, value, status in [
        ("Origin", "https://site.example", 403),
        ("Origin", "http://localhost.site.example", 403),
        ("Origin", "null", 403),
        ("Host", "site.example:8484", 403),
        ("Host", "127.0.0.1.site.example", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
        ("Origin", "http://localhost:3000", 200),
        ("Origin", "app://editor", 200),
        ("Host", "cled", 200),
        ("Host", "[::1]:8484", 200),
    ]:
        assert chat(proxy, 0, {name: value}).status == status, value
    assert proxy.ask("/v1/files", headers={"Origin": "https://site.example"}).status == 403


@pytest.mark.parametrize("flag", ["--upstream", "--fallback"])
def test_off_loopback_the_operators_key_needs_protection(flag):
    flags = ["--upstream", "http://127.0.0.1:1", flag, "http://127.0.0.1:2,key-env=OWN"]
    error = cled("serve", "--port", 0, "--host", "0.0.0.0", *flags, status=2, **OWN).stderr
    assert "--key-env" in error and "--port-is-protected" in error


def test_cleds_own_key_admits_clients_and_goes_no_further(rig):
    plain, keyed = rig.upstream(says(BAD)), rig.upstream(says(GOOD))
    proxy = rig.proxy(plain, "--fallback", keyed.url + ",key-env=OWN", "--key-env", "DOOR", **OWN)
    assert [chat(proxy, 0, one).status for one in (None, KEY)] == [401, 401]
    for key in ({"Authorization": "Bearer door"}, {"X-Api-Key": "door", "Host": "cled.example"}):
        assert chat(proxy, 0, key).marks == ("clean", 2)
    assert not any("door" in str(seen.headers) for seen in plain.seen + keyed.seen)
    protected = rig.proxy(keyed.url + ",key-env=OWN", "--port-is-protected", **OWN)
    assert chat(protected, 0, {"Host": "cled.example"}).status == 200


def test_every_route_goes_to_the_pool_of_its_model(rig, tmp_path):
    named, rest = (rig.upstream(lambda call: call.whole({})) for _ in range(2))
    (file := tmp_path / "cled.yaml").write_text(
        f"pools:\n- models: org/a\n  upstreams: {named.url}\n- upstreams: {rest.url}\n"
    )
    proxy, body = rig.serve("--config", file), json.dumps({"model": "org/a"}).encode()
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'.format
    form = part("file", 'name="model"\r\n\r\nother') + part("model", "org/a") + "--b--\r\n"
    requests = [
        ("/v1/audio/transcriptions", form, {"Content-Type": 'multipart/form-data; boundary="b"'}),
        ("/v1/responses/compact", body, {}),
        ("/v1/responses/input_tokens", body, {}),
        ("/v1/embeddings", gzip.compress(body), {"Content-Encoding": "gzip"}),
        (CHAT.path, gzip.compress(body), {"Content-Encoding": "gzip"}),
        ("/v1/realtime?model=org%2Fa", None, {}),
        ("/v1/models/org%2Fa", None, {}),
    ]
    for path, data, headers in requests:
        assert proxy.ask(path, data, headers | KEY).status == 200
    assert proxy.ask(CHAT.path, b"\x0b\x02", {"Content-Encoding": "br"} | KEY).status == 400
    assert (len(named.seen), rest.seen) == (len(requests), [])

    assert [one["id"] for one in proxy.ask("/v1/models", headers=KEY).body["data"]] == ["org/a"]
    assert keys_seen(rest) == {None}


@pytest.mark.parametrize(
    ("flags", "fields"),
    [([], {"model": "private"}), ([], {"cache_salt": "a"}), (["--mode", "observe"], {})],
)
def test_a_prompt_is_not_replayed_where_it_does_not_belong(rig, flags, fields):
    replicas = replicas_of(rig, 3, models=["m", "private"])
    proxy = rig.pool(replicas, "--probe-model", "m", *flags)
    for _ in range(3):
        for number in range(6):
            chat(proxy, number, **fields)
        before = proxy.count("probes_total")
        eventually(lambda before=before: proxy.count("probes_total") > before + 30)
    assert not any(b"Question" in seen.raw for one in replicas for seen in one.posts(probes=True))
