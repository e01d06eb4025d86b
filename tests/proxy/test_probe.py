"""`cled probe`."""

import json
import os

import pytest
from conftest import DATA, cled
from replicas import Replica, replicas_of
from servers import free_port


def probe(*arguments, status, **options):
    named = [getattr(one, "url", one) for one in arguments]
    return cled("probe", *named, status=status, **options)


def verdicts(*arguments, status):
    report = json.loads(probe(*arguments, "--json", status=status).stdout)
    assert report["alike"] == (status == 0)
    return [one["verdict"] for one in report["replicas"]]


def test_healthy_noise_is_no_difference_and_costs_four_tokens(rig):
    replicas = replicas_of(rig, 3, noise=0.12)
    report = json.loads(probe(*replicas, "--json", status=0).stdout)
    assert report["method"] == "logprobs"
    assert {(one["model"], one["backend"]) for one in report["replicas"]} == {("m", "vllm")}
    requests = [seen.body for seen in replicas[0].posts(probes=True)]
    assert [one["max_tokens"] for one in requests] == [1] * 4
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


def test_the_first_format_of_baseline_still_opens(rig, tmp_path):
    sample = DATA / "probe-baseline-1.json"
    saved_on_windows = tmp_path / "baseline.json"
    saved_on_windows.write_bytes(b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", b"\r\n"))
    good, bad = Replica(rig), Replica(rig, "flipped")
    for file in (sample, saved_on_windows):
        assert verdicts(good, bad, "--baseline", file, status=1) == ["alike", "differs"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "upgrade cled"),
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
