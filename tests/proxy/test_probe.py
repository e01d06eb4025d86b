"""`cled probe`."""

import json
import os

import pytest
from conftest import DATA, cled
from replicas import Replica, replicas_of
from servers import free_port, taking_asides
from wires import says


def probe(*arguments, status, **options):
    named = [getattr(one, "url", one) for one in arguments]
    return cled("probe", *named, status=status, **options)


def verdicts(*arguments, status):
    report = json.loads(probe(*arguments, "--json", status=status).stdout)
    assert report["alike"] == (status == 0)
    return [one["verdict"] for one in report["replicas"]]


def test_healthy_noise_is_no_difference_and_costs_four_requests(rig):
    replicas = replicas_of(rig, 3, noise=0.12, owner="vllm")
    report = json.loads(probe(*replicas, "--json", status=0).stdout)
    assert report["method"] == "logprobs"
    assert {(one["model"], one["backend"]) for one in report["replicas"]} == {("m", "vllm")}
    requests = [seen.body for seen in replicas[0].posts(probes=True)]
    assert [one["max_tokens"] for one in requests] == [16] * 4
    assert len({one["cache_salt"] for one in requests}) == 4


def test_a_backend_may_be_spelt_as_its_makers_do(rig):
    done = probe(*replicas_of(rig, 2), "--backend", "SGLang", "--json", status=0)
    assert {one["backend"] for one in json.loads(done.stdout)["replicas"]} == {"sglang"}


def test_the_odd_one_is_named_with_its_distance(rig):
    odd, *others = [Replica(rig, "flipped"), *replicas_of(rig, 2, noise=0.05)]
    lines = probe(odd, *others, status=1).stdout.splitlines()
    assert lines[0].split()[1] == "differs" and float(lines[0].split()[2]) > 2
    assert lines[-1].startswith(f"{odd.url} differs")


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("a b", "undecided undecided"),
        ("a b c", "undecided undecided undecided"),
        ("a a b b", "undecided undecided undecided undecided"),
        ("a b a c a", "alike differs alike differs alike"),
        ("a nan", "alike broken"),
        ("nan nan a", "broken broken alike"),
    ],
)
def test_only_a_majority_or_a_nan_accuses(rig, weights, expected):
    assert verdicts(*(Replica(rig, one) for one in weights.split()), status=1) == expected.split()


def test_the_limit_follows_the_noise_of_the_pool(rig):
    report = json.loads(probe(*replicas_of(rig, 5, noise=0.4), "--json", status=0).stdout)
    assert report["limit"] > 0.5


@pytest.mark.parametrize("logprobs", [True, False])
def test_a_baseline_decides_between_two(rig, tmp_path, logprobs):
    good, bad = (Replica(rig, weights, logprobs=logprobs) for weights in ("v1", "flipped"))
    file = tmp_path / "baseline.json"
    assert "No baseline was saved" in probe(good, bad, "--save", file, status=1).stderr
    assert not file.exists()
    assert ("weaker" in probe(good, "--save", file, status=0).stderr) != logprobs
    assert verdicts(bad, good, "--baseline", file, status=1) == ["differs", "alike"]
    good.logprobs = False
    assert verdicts(good, "--baseline", file, status=0) == ["alike"]


def test_a_server_that_refuses_log_probabilities_is_compared_by_text(rig):
    def strict(replica):
        def script(call):
            if b"logprobs" in call.seen.raw:
                return call.whole({"error": {"message": "unknown field"}}, status=400)
            return replica.answer(call)

        return rig.upstream(script)

    servers = [strict(Replica(rig, weights)) for weights in ("v1", "v1", "flipped")]
    assert verdicts(*servers, status=1) == ["alike", "alike", "differs"]


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_of_baseline_opens(rig, tmp_path, version):
    sample = DATA / f"probe-baseline-{version}.json"
    saved_on_windows = tmp_path / "baseline.json"
    saved_on_windows.write_bytes(b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", b"\r\n"))
    good, bad = Replica(rig), Replica(rig, "flipped")
    for file in (sample, saved_on_windows):
        assert verdicts(good, bad, "--baseline", file, status=1) == ["alike", "differs"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "upgrade cled"),
        ("cled-probe-baseline", "other", "no baseline"),
        ('"logprob"', '"p"', "damaged"),
        ('"t9"', '"t7"', "damaged"),  # With a token twice, it would differ from itself.
        ('"answers"', '"answers', "not valid JSON"),
    ],
)
def test_a_bad_baseline_is_refused(rig, tmp_path, old, new, message):
    file = tmp_path / "baseline.json"
    file.write_text((DATA / "probe-baseline-1.json").read_text().replace(old, new))
    error = probe(Replica(rig), "--baseline", file, status=2).stderr
    assert message in error and str(file) in error


@pytest.mark.parametrize("logprobs", [True, False])
def test_a_500_is_damage_only_where_a_peer_or_the_baseline_answers(rig, tmp_path, logprobs):
    good, bad, other = replicas_of(rig, 3, logprobs=logprobs)
    bad.breaks = lambda request: True
    assert verdicts(good, bad, other, status=1) == ["alike", "broken", "alike"]
    probe(good, "--save", tmp_path / "baseline.json", status=0)
    assert "answers 500" in probe(bad, "--baseline", tmp_path / "baseline.json", status=1).stdout
    other.breaks = bad.breaks
    assert verdicts(bad, other, status=2) == ["error", "error"]


@pytest.mark.parametrize("cause", ["logprobs", "cache_salt", "capital of France"])
def test_a_500_for_one_field_or_one_prompt_is_no_damage(rig, cause):
    good, odd = replicas_of(rig, 2, owner="vllm", logprobs=False)
    odd.breaks = lambda request: cause in json.dumps(request)
    assert "not to a plain request" in probe(good, odd, status=2).stderr


def test_errors_name_their_cure(rig):
    one, locked, many = Replica(rig), Replica(rig, key="secret"), Replica(rig, models="ab")
    assert "nothing to be compared" in probe(one, status=2).stderr
    assert "key-env" in probe(one, locked, status=2).stderr
    probe(one, locked.url + ",key-env=KEY", status=0, env=os.environ | {"KEY": "secret"})
    assert "--model: a, b" in probe(one, many, status=2).stderr
    probe(one, many, "--model", "b", status=0)
    assert many.posts(probes=True)[-1].body["model"] == "b"
    dead = f"http://127.0.0.1:{free_port()}"
    assert verdicts(one, many, dead, "--model", "a", status=2) == ["alike", "alike", "error"]


def edited(rig, replica, edit):
    """The replica behind a relay that changes its completions."""

    @taking_asides
    def script(call):
        whole = call.whole
        call.whole = lambda body, **head: whole(
            edit(body) or body if "choices" in body else body, **head
        )
        replica.answer(call)

    return rig.upstream(script)


def steps_of(body):
    return body["choices"][0].get("logprobs", {}).get("content", [])


def test_probes_look_past_tokens_that_are_certain(rig):
    def thinks(body):
        certain = {"token": "<think>", "logprob": 0.0}
        steps_of(body)[:20] = [certain | {"top_logprobs": [certain]}] * len(steps_of(body)[:20])

    servers = [edited(rig, Replica(rig, weights), thinks) for weights in ("v1", "v1", "other")]
    assert verdicts(*servers, status=1) == ["alike", "alike", "differs"]


def test_a_drafted_token_with_no_alternatives_is_no_difference(rig):
    def drafts(body):
        for step in steps_of(body)[1::2]:
            step |= {"logprob": 0.0, "top_logprobs": []}

    verdicts(*replicas_of(rig, 2), edited(rig, Replica(rig), drafts), status=0)


def test_a_replica_that_counts_other_prompt_tokens_has_another_template(rig):
    odd = edited(rig, Replica(rig), lambda body: body["usage"].update(prompt_tokens=27))
    assert "chat template" in probe(*replicas_of(rig, 2), odd, status=1).stdout.splitlines()[2]


def test_blank_answers_are_no_baseline_and_no_success(rig, tmp_path):
    servers = [rig.upstream(says("")) for _ in range(2)]
    assert "blank" in probe(*servers, status=1).stdout
    probe(servers[0], "--save", tmp_path / "baseline.json", status=1)
    assert not (tmp_path / "baseline.json").exists()


def test_a_server_that_refuses_only_max_tokens_is_still_asked_greedily(rig):
    def script(call):
        if "max_tokens" in call.seen.body:
            return call.whole({"error": {"message": "use max_completion_tokens"}}, status=400)
        asked.append(call.seen.body)
        call.seen.raw = call.seen.raw.replace(b"max_completion_tokens", b"max_tokens")
        return replica.answer(call)

    asked, replica = [], Replica(rig)
    verdicts(rig.upstream(script), replica, "--model", "m", status=0)
    assert {one["temperature"] for one in asked} == {0}


def test_each_adapter_is_compared_with_its_like(rig, tmp_path):
    def with_adapter(weights):
        base, adapter = Replica(rig), Replica(rig, weights)

        @taking_asides
        def script(call):
            if call.command == "GET":
                return call.whole({"data": [{"id": "m"}, {"id": "<sql>", "parent": "m"}]})
            return (base if call.seen.body["model"] == "m" else adapter).answer(call)

        return rig.upstream(script)

    servers, page = [with_adapter(one) for one in ("a", "b", "a")], tmp_path / "probe.html"
    assert verdicts(*servers, "--out", page, status=1) == ["alike"] * 4 + ["differs", "alike"]
    assert "&#60;sql&#62;<td>short<td>differs" in page.read_text()
