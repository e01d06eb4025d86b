"""Suspect, sick and well again."""

import itertools
import json
import os
import threading
import time
from contextlib import suppress

import pytest
from conftest import cled
from replicas import SUBJECTS, Replica, chat, question, replicas_of, served_by
from servers import eventually, taking_asides
from wires import BAD, CHAT, GOOD, says

SCANNED = "No personally identifiable information was detected."
TEXTS = [
    "Quarterly revenue rose by nine percent.",
    "Le chat dort sur le canapé depuis midi.",
    "Mix the flour with two eggs and milk.",
    "def main(): return 42",
    "Owls hunt at dusk over open fields.",
    "Das Konzert beginnt um acht Uhr.",
]


def probed(proxy, count):
    """Waits until each of so many replicas has a fingerprint."""
    eventually(lambda: proxy.ask("/metrics").raw.count(b"cled_probe_distance{") == count)
    return proxy


def glances_pass(proxy):
    before = proxy.count("probes_total")
    eventually(lambda: proxy.count("probes_total") > before + 30)


def in_state(proxy, state):
    return [name for name, one in proxy.states().items() if one == state]


def keep_asking(proxy, until, **request):
    numbers = itertools.count()
    eventually(lambda: chat(proxy, next(numbers), **request) and until())


@pytest.mark.parametrize(
    ("count", "damage", "logprobs"), [(3, "flipped", True), (2, "nan", True), (2, "flipped", False)]
)
def test_fluent_damage_is_taken_out_by_probes_alone(rig, count, damage, logprobs):
    replicas = replicas_of(rig, count, noise=0.1, logprobs=logprobs)
    proxy = probed(rig.pool(replicas), count)
    glances_pass(proxy)
    assert set(proxy.states().values()) == {"healthy"}
    replicas[0].weights = damage
    eventually(lambda: in_state(proxy, "sick") == ["r0"])
    assert "r0" not in served_by(proxy)
    assert proxy.count("upstream_sick", upstream="r0") == proxy.count("upstream_sick") == 1
    assert "probabilities" in (why := proxy.ask("/cled/counts").body[0]["why"]) or "differ" in why


def test_recovery_is_by_probes_and_slower_after_a_relapse(rig):
    replicas = replicas_of(rig, 3)
    replicas[0].weights = "flipped"
    proxy = rig.pool(replicas)
    eventually(lambda: in_state(proxy, "sick") == ["r0"])
    replicas[0].repair()
    eventually(lambda: proxy.events("upstream_recovered"), 60)
    assert replicas[0].served == 0 and "r0" in served_by(proxy)
    replicas[0].weights = "flipped"
    eventually(lambda: in_state(proxy, "sick") == ["r0"])
    replicas[0].repair()
    time.sleep(7)  # It took 5 seconds before, and now takes 20.
    assert in_state(proxy, "sick") == ["r0"]


def test_a_replica_that_restarts_damaged_never_serves(rig):
    replicas = replicas_of(rig, 3)
    proxy = probed(rig.pool(replicas, every=1000), 3)
    replicas[0].stop()
    keep_asking(proxy, lambda: in_state(proxy, "down"))
    replicas[0].weights, before = "wrong rope", replicas[0].served
    replicas[0].start()
    keep_asking(proxy, lambda: in_state(proxy, "sick") == ["r0"])
    assert replicas[0].served == before


def test_two_that_disagree_from_the_start_both_serve(rig):
    proxy = rig.pool([Replica(rig, "a"), Replica(rig, "b")])
    eventually(lambda: in_state(proxy, "suspect") == ["r0", "r1"])
    assert served_by(proxy) == {"r0", "r1"}


def test_never_more_than_half_are_taken_out(rig):
    replicas = replicas_of(rig, 5)
    proxy = probed(rig.pool(replicas), 5)
    for one in replicas[:4]:
        one.weights = "nan"
    eventually(lambda: len(in_state(proxy, "sick")) == 4)
    assert len(served_by(proxy)) == proxy.count("upstream_in_service") == 3


@pytest.mark.parametrize(("count", "has_baseline"), [(2, False), (4, False), (3, True)])
def test_a_rolling_upgrade_does_not_empty_the_pool(rig, tmp_path, count, has_baseline):
    replicas = replicas_of(rig, count)
    cled("probe", replicas[0].url, "--save", tmp_path / "old.json")
    proxy = probed(rig.pool(replicas, *["--baseline", tmp_path / "old.json"] * has_baseline), count)
    for number, one in enumerate(replicas):
        one.stop()
        keep_asking(proxy, lambda: in_state(proxy, "down"))
        assert (chat(proxy, number).status, proxy.ask("/readyz").status) == (200, 200)
        one.weights = "v2"
        one.start()
        eventually(lambda: not in_state(proxy, "down") and proxy.events("upstream_sick"))
        assert proxy.count("upstream_in_service") >= count / 2
    eventually(lambda: proxy.count("upstream_in_service") == count, 60)
    assert len(proxy.events("upstream_sick")) == (2 if has_baseline else 1)


@pytest.mark.parametrize("trigger", ["Question", "word19"], ids=["at once", "in mid-answer"])
def test_real_prompts_show_what_fixed_ones_miss_and_stay_in_the_pool(rig, trigger):
    replicas, fallback = replicas_of(rig, 3), Replica(rig)
    replicas[1].weights_for = lambda prompt: "flipped" if trigger in prompt else "v1"
    proxy = rig.pool(replicas, "--fallback", fallback.url, every=600)
    keep_asking(proxy, lambda: in_state(proxy, "sick") == ["r1"])
    assert "two answers" in eventually(lambda: proxy.events("upstream_sick"))[0]["why"]
    assert not fallback.seen and "Question" not in "".join(proxy.lines.queue)


@pytest.mark.parametrize("is_damaged", [True, False], ids=["damaged", "only noisy"])
def test_probes_that_drift_within_the_limit_bring_a_closer_look(rig, is_damaged):
    replicas = replicas_of(rig, 3)
    proxy = probed(rig.pool(replicas), 3)

    def openings():
        return [seen for seen in replicas[1].posts(probes=True) if seen.body["max_tokens"] == 24]

    glances_pass(proxy)
    assert not openings()
    replicas[0].weights_for = lambda text: "flipped" if is_damaged and "word19" in text else "v1"
    replicas[0].shift = 0.4
    if is_damaged:
        assert "two answers" in eventually(lambda: proxy.events("upstream_sick"))[0]["why"]
        glances_pass(proxy)
        assert in_state(proxy, "sick") == ["r0"]
    else:
        eventually(lambda: len(openings()) >= 8)
        glances_pass(proxy)
        assert len(openings()) == 8 and in_state(proxy, "healthy") == ["r0", "r1", "r2"]


@pytest.mark.parametrize(
    ("usual", "other", "hidden"),
    [
        (" owl", " cat", None),
        ("\ufffd", "\ufffd", "word4"),
        ("", "", "word4"),
        ("好", "你", "word2"),
    ],
    ids=["a word", "a blurred byte", "a blank token", "a byte left out"],
)
def test_a_replica_that_breaks_a_tie_otherwise_is_not_accused(rig, usual, other, hidden):
    replicas = replicas_of(rig, 3, noise=0.1)
    for replica, word in zip(replicas, [usual, other, usual], strict=True):
        replica.word_at = lambda place, word=word: word if place == 3 else f" word{place}"
    # After a choice that the reply does not show, its odds are those of another text.
    replicas[1].weights_for = lambda text: "other" if hidden and hidden in text else "v1"
    proxy = rig.pool(replicas, every=600)

    def samples():
        return [seen for seen in replicas[1].posts(probes=True) if seen.body["max_tokens"] == 24]

    keep_asking(proxy, lambda: len(samples()) >= 2)
    # A difference would have been asked about again at once.
    assert samples()[0].body["messages"] != samples()[1].body["messages"]
    assert in_state(proxy, "healthy") == ["r0", "r1", "r2"]


@pytest.mark.parametrize(
    ("flags", "request_"),
    [
        ([], {}),
        (["--mode", "observe"], {}),
        ([], {"store": True}),
        (["--hold-bytes", 0], {"stream": True}),
    ],
    ids=["hold", "observe", "store", "late"],
)
@pytest.mark.parametrize("count", [1, 3])
def test_a_fault_of_long_answers_is_found_in_every_mode(rig, count, flags, request_):
    replicas = replicas_of(rig, count)
    replicas[0].collapse()
    proxy = rig.pool(replicas, *flags, every=0)
    keep_asking(proxy, lambda: in_state(proxy, "sick") == ["r0"], **request_)
    assert proxy.ask("/readyz").status == (503 if count == 1 else 200)
    assert served_by(proxy) == ({"r0"} if count == 1 else {"r1", "r2"})


def test_a_suspect_that_probes_clear_keeps_its_traffic(rig):
    replica = Replica(rig)
    replica.spoils = lambda prompt, request: "Question" in prompt
    proxy = rig.proxy(replica, "--mode", "observe")
    keep_asking(proxy, lambda: proxy.count("probes_total") >= 2)
    assert (proxy.count("upstream_suspect"), proxy.count("upstream_sick")) == (1, 0)
    assert proxy.ask("/readyz").status == 200
    assert "were flagged" in proxy.ask("/cled/counts").body[0]["why"]


def test_clean_reruns_confirm_where_there_are_no_probes(rig):
    replicas = replicas_of(rig, 3)
    replicas[2].collapse()
    proxy = rig.serve(*(f"--upstream={one.url}" for one in replicas), "--no-probes")
    keep_asking(proxy, lambda: in_state(proxy, "sick") == [replicas[2].url])
    assert proxy.count("requests_total", outcome="corrected") == replicas[2].served
    assert not any(one.posts(probes=True) for one in replicas)
    assert "X-Cled-Replica" not in chat(proxy, 0).headers


def test_a_sidecar_is_compared_with_its_past_until_it_restarts(rig):
    replica = Replica(rig)
    proxy = probed(rig.pool([replica]), 1)
    replica.weights = "flipped"
    eventually(lambda: proxy.ask("/readyz").status == 503)
    replica.stop()
    eventually(lambda: in_state(proxy, "down"))
    replica.weights = "v2"
    replica.start()
    eventually(lambda: proxy.ask("/readyz").status == 200, 60)


def test_no_probe_spends_a_clients_key(rig):
    replicas = replicas_of(rig, 2, key="secret")
    own = f"--upstream={replicas[1].url},probe-key-env=KEY"
    proxy = rig.pool(replicas[:1], own, env=os.environ | {"KEY": "secret"})
    key = {"Authorization": "Bearer secret"}
    keep_asking(proxy, lambda: len(replicas[1].posts(probes=True)) > 8, headers=key)
    assert {seen.headers["Authorization"] for seen in replicas[0].posts(probes=True)} == {None}
    assert "probe-key-env" in eventually(lambda: proxy.events("probe_failed"))[0]["why"]
    assert {chat(proxy, number).status for number in range(4)} == {401}
    assert set(proxy.states().values()) == {"healthy"}


def test_one_upstream_gets_no_timed_probes(rig):
    primary, fallback = replicas_of(rig, 2)
    proxy = rig.proxy(primary, "--fallback", fallback.url)
    chat(proxy, 0)
    time.sleep(0.5)
    assert (len(primary.seen), len(fallback.seen)) == (1, 0)


def scan(proxy, text, system="Report any personal data in the user's text."):
    turns = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    return proxy.ask(CHAT.path, CHAT.request(messages=turns))


def test_a_recurring_answer_is_judged_within_its_system_prompt(rig):
    primary = rig.upstream(says(SCANNED))
    proxy = rig.proxy(primary, "--fallback", Replica(rig).url, "--threshold", 0.95)
    assert {scan(proxy, text).marks for text in TEXTS * 6} == {("clean", 1)}
    assert scan(proxy, question(0), "You are a cheerful tour guide in Rome.").marks[1] == 2


def test_a_system_prompt_whose_answers_used_to_vary_shows_a_fixed_output(rig):
    primary = Replica(rig)
    proxy = rig.proxy(primary, "--mode", "observe", "--threshold", 0.95)
    for number in range(20):
        scan(proxy, question(number))
    primary.server.scripts = [says(SCANNED)]
    assert [scan(proxy, text).marks[0] for text in TEXTS] == ["clean"] * 3 + ["corrupted"] * 3


def test_one_clients_storm_leaves_the_others_their_reruns(rig):
    def script(call):
        is_first = "cache_prompt" not in call.seen.body
        says(BAD if is_first or call.headers["Authorization"] == "storm" else GOOD)(call)

    proxy = rig.proxy(rig.upstream(script), "--backend", "llama.cpp", "--no-probes")
    assert 1 in [chat(proxy, number, {"Authorization": "storm"}).marks[1] for number in range(120)]
    assert {chat(proxy, number, {"Authorization": "calm"}).marks for number in range(22)} == {
        ("clean", 2)
    }


@pytest.mark.parametrize("backend", ["generic", "llama.cpp"])
def test_a_replica_whose_every_answer_collapses_late_is_soon_out(rig, backend):
    replicas = replicas_of(rig, 4)
    proxy = probed(rig.pool(replicas, "--backend", backend, every=600), 4)
    replicas[1].collapse()
    for number in range(120):
        chat(proxy, number, stream=True)
        with suppress(AssertionError):  # A real answer takes longer than a probe.
            eventually(lambda: not in_state(proxy, "suspect"), 0.5)
    assert in_state(proxy, "sick") == ["r1"] and proxy.count("requests_total", upstream="r1") <= 10


def test_a_replica_that_fails_one_probe_is_compared_by_the_others(rig):
    replicas = replicas_of(rig, 3)
    proxy = probed(rig.pool(replicas), 3)

    def fails_one(call):
        if b"large animal" in call.seen.raw:
            return call.whole({"error": {"message": "Failed to parse input"}}, status=500)
        return replicas[0].answer(call)

    replicas[0].server.scripts = [taking_asides(fails_one)]
    glances_pass(proxy)
    assert not in_state(proxy, "sick")
    replicas[0].weights = "flipped"
    eventually(lambda: in_state(proxy, "sick") == ["r0"])


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_replica_that_breaks_on_what_its_peers_answer_is_out_until_it_answers(
    rig, from_the_start
):
    replicas = replicas_of(rig, 3)
    replicas[1].breaks = lambda request: from_the_start
    proxy = probed(rig.pool(replicas), 2 if from_the_start else 3)
    replicas[1].breaks = lambda request: True
    eventually(lambda: in_state(proxy, "sick") == ["r1"])
    assert "answers 500" in proxy.events("upstream_sick")[0]["why"]
    assert served_by(proxy) <= {"r0", "r2"} and replicas[1].served == 0
    replicas[1].breaks = lambda request: False
    eventually(lambda: not in_state(proxy, "sick"))


@pytest.mark.parametrize("fault", ["all break", "only on log-probabilities"])
def test_a_500_that_says_nothing_of_one_replicas_answers_takes_none_out(rig, fault):
    replicas = replicas_of(rig, 3)
    proxy = probed(rig.pool(replicas), 3)
    breaking = threading.Event()
    for replica in replicas if fault == "all break" else replicas[:1]:
        replica.breaks = lambda ask: (
            breaking.is_set() and (fault == "all break" or "logprobs" in ask)
        )
    breaking.set()
    glances_pass(proxy)
    assert proxy.events("probe_failed") and not proxy.events("upstream_sick")


def test_behind_a_balancer_a_500_counts_against_the_replica_that_gave_it(rig):
    replicas, turns = replicas_of(rig, 3), itertools.count()

    @taking_asides
    def balances(call):
        at = next(turns) // 6 % 3  # It ignores X-Cled-Replica, and stays with one for a while.
        begin = call.begin
        call.begin = lambda *given, **head: begin(*given, **head | {"headers": {"Via": f"b{at}"}})
        try:
            replicas[at].answer(call)
        finally:
            del call.begin

    proxy = rig.proxy(rig.upstream(balances), "--replica-header", "Via", "--probe-every", 0.05)
    keep_asking(proxy, lambda: proxy.ask("/metrics").raw.count(b"cled_probe_distance{") == 3)
    replicas[1].breaks = lambda request: True
    eventually(lambda: proxy.events("upstream_sick"))
    glances_pass(proxy)
    assert {one["upstream"] for one in proxy.events("upstream_sick")} == {"b1"}


def test_mild_flags_on_a_few_prompts_take_a_replica_out_if_its_peers_answer_them(rig):
    mild = "The harbour was rebuilt in the the the the spring"
    assert not json.loads(cled("check", "--json", given=mild, status=1).stdout)["strict"]
    replicas = replicas_of(rig, 2)
    replicas[0].server.scripts = [
        lambda call: says(f"{SUBJECTS[len(call.server.seen) % 9]}: {mild}")(call)
    ]
    proxy = rig.pool(replicas, "--no-probes", every=None)
    for number in range(16):
        chat(proxy, number)
    assert in_state(proxy, "sick") == ["r0"]


def test_a_slow_sick_replica_does_not_hold_up_anothers_return(rig):
    replicas, gate = replicas_of(rig, 5), threading.Event()
    replicas[0].weights = replicas[1].weights = "nan"
    proxy = rig.pool(replicas)
    eventually(lambda: in_state(proxy, "sick") == ["r0", "r1"])
    replicas[0].weights_for = lambda prompt: gate.wait(60) and "nan"
    replicas[1].repair()
    eventually(lambda: in_state(proxy, "sick") == ["r0"], 12)
    gate.set()
