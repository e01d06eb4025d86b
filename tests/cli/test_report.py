"""What `cled report` finds. tests/integration/test_report_page.py looks at the page."""

import json
import random
from datetime import datetime

import pytest
from conftest import DATA, ROOT, as_lines, cled
from log_layouts import EXCHANGES, GOOD, LOOP, START, fleet_log, rows_in

LITELLM_FAILURE = {"call_type": "completion", "startTime": 1, "status": "failure"}


def report(rows, *options, status=0):
    return json.loads(
        cled("report", "--json", *options, given=as_lines(rows), status=status).stdout
    )


def named(numbers):
    return [(finding["model"], finding["replica"]) for finding in numbers["findings"]]


def second_of(moment):
    return datetime.fromisoformat(moment["time"]).timestamp() - START


def fault(start, end=10**9, share=0.3, replicas=("gpu-2",)):
    def is_bad(index, replica, chance):
        return chance.random() < (share if replica in replicas and start <= index < end else 0.004)

    return is_bad


ALL = [f"gpu-{number}" for number in range(4)]


def test_the_replica_and_its_time_are_named_whatever_the_order_of_the_rows():
    rows = list(fleet_log(6000, fault(3500)))
    numbers = report(rows)
    (finding,) = numbers["findings"]
    assert named(numbers) == [("small-1", "gpu-2")]
    assert abs(second_of(finding["began"]) - 3500) < 100 and finding["ended"] is None
    assert finding["during"]["low"] < 0.3 < finding["during"]["high"]
    assert finding["peers"]["share"] < 0.01 and finding["kind"] == "repetition"
    assert numbers["replicas"][0]["name"] == numbers["worst"][0]["replica"] == "gpu-2"
    random.Random(0).shuffle(rows)
    shuffled = report(rows, "--threads", 1)
    assert shuffled["findings"][0]["says"] == finding["says"]
    assert shuffled["over_time"] == numbers["over_time"]


def test_a_fault_that_ended_is_said_to_have():
    (finding,) = report(fleet_log(8000, fault(2000, 4000)))["findings"]
    assert abs(second_of(finding["began"]) - 2000) < 100
    assert abs(second_of(finding["ended"]) - 4000) < 100


def test_a_replica_that_was_always_bad_has_no_time():
    (finding,) = report(fleet_log(3000, fault(0)))["findings"]
    assert finding["replica"] == "gpu-2" and finding["from_the_start"]


@pytest.mark.parametrize("answers", [30, 36, 45, 60, 90, 150])
def test_a_short_log_blames_a_grave_fault_on_its_replica_and_not_on_the_model(answers):
    for seed in range(4):
        rows = fleet_log(answers, fault(0, share=1), replicas=3, seed=seed)
        assert named(report(rows)) in ([("small-1", "gpu-2")], [] if answers < 45 else None)
        rows = fleet_log(answers, fault(0, share=0.6, replicas=ALL), replicas=3, seed=seed)
        assert named(report(rows)) == [("small-1", None)]


def test_a_short_log_with_a_second_bad_replica_does_not_blame_the_first_alone():
    rows = [{"text": LOOP[:300], "replica": at} for at in "a" * 8 + "bb"]
    assert named(report(rows + [{"text": GOOD, "replica": "c"}] * 30)) == [(None, None)]


def test_a_log_too_short_for_a_finding_says_where_its_flags_are():
    rows = [{"text": GOOD, "replica": at} for at in "ab" * 8]
    assert "Most flags" not in cled("report", given=as_lines(rows)).stdout
    rows += [{"text": LOOP[:300], "replica": "c\x1b"}] * 2
    printed = cled("report", given=as_lines(rows)).stdout
    assert "Most flags are on c" in printed and "2 of its 2" in printed and "\x1b" not in printed


def test_when_all_replicas_turn_bad_at_once_the_model_is_named():
    numbers = report(fleet_log(6000, fault(3000, replicas=ALL)))
    assert named(numbers) == [("small-1", None)]
    assert abs(second_of(numbers["findings"][0]["began"]) - 3000) < 100


def test_a_model_that_is_bad_throughout_is_named_and_not_its_replicas():
    bad = [
        row | {"model": "large-2"} for row in fleet_log(1500, fault(0, share=0.06, replicas=ALL))
    ]
    numbers = report([*fleet_log(1500, fault(0, 0), seed=1), *bad])
    assert named(numbers) == [("large-2", None)]


def test_a_replica_is_named_once_though_it_serves_many_models():
    rows = [row | {"model": f"m{row['id'] % 40}"} for row in fleet_log(8000, fault(4000))]
    assert named(report(rows)) == [(None, "gpu-2")]


def test_without_times_the_place_is_the_line():
    rows = [row | {"time": "31/01/2026"} for row in fleet_log(4000, fault(2000))]
    numbers = report(rows)
    assert abs(int(numbers["findings"][0]["began"]["place"].removeprefix("-:")) - 2000) < 100
    assert "31/01/2026" in numbers["caveats"][0]


@pytest.mark.parametrize("seed", range(5))
def test_a_healthy_log_has_no_findings(seed):
    assert named(report(fleet_log(5000, fault(0, 0), seed=seed))) == []


def test_one_odd_request_accuses_nobody_but_a_load_test_does():
    asks_for_it = {"prompt": "Go on for ever.", "text": LOOP, "replica": "gpu-1"}
    rows = list(fleet_log(4000, fault(0, 0)))
    assert named(report(row | asks_for_it if row["id"] % 10 == 0 else row for row in rows)) == []
    load_test = [row | {"prompt": "When?"} for row in fleet_log(4000, fault(2000))]
    assert named(report(load_test)) == [("small-1", "gpu-2")]


def with_failures(rows, share_at, seed=0):
    chance = random.Random(seed)
    for row in rows:
        fails = chance.random() < share_at(row["replica"])
        yield {"replica": row["replica"], "error": "the engine died"} if fails else row


@pytest.mark.parametrize("bad", [["gpu-1"], ["gpu-0", "gpu-1", "gpu-3"]])
@pytest.mark.parametrize("share", [0.3, 1])
def test_replicas_that_fail_their_requests_are_named(bad, share, tmp_path):
    rows = list(with_failures(fleet_log(2000, fault(0, 0)), lambda at: share * (at in bad) + 0.005))
    assert sorted(one["replica"] for one in report(rows)["outages"]) == bad
    printed = cled("report", "--out", tmp_path / "page.html", given=as_lines(rows)).stdout
    for text in (printed, (tmp_path / "page.html").read_text()):
        assert "Replica gpu-1 fails" in text and "stands out" not in text


@pytest.mark.parametrize("share", [0.001, 0.02, 0.5])
def test_failures_that_all_replicas_share_name_none(share):
    rows = with_failures(fleet_log(20_000, fault(0, 0), replicas=200), lambda at: share)
    assert report(rows)["outages"] == []


@pytest.mark.parametrize(
    ("failure", "flags"),
    [
        (LITELLM_FAILURE | {"api_base": "at"}, []),
        ({"host": "http://me:secret@at?key=secret", "response": {"error": "no"}}, []),
        ({"where": "at", "error": "no"}, ["--replica-field", "where"]),
    ],
)
def test_a_failed_request_has_its_replica_as_an_answer_would(failure, flags):
    (outage,) = report([{"text": GOOD, "replica": "a", "where": "a"}] * 30 + [failure] * 9, *flags)[
        "outages"
    ]
    assert (outage["replica"].removeprefix("http://"), outage["failed"]) == ("at", 9)


@pytest.mark.parametrize(
    "failure",
    [
        {"replica": "b", "status": 400, "error": "too long"},
        {"replica": "b", "response": {"error": {"type": "invalid_request_error"}}},
        LITELLM_FAILURE | {"api_base": "b", "error_information": {"error_code": "429"}},
        LITELLM_FAILURE | {"model_id": "b"},
    ],
)
def test_a_failure_that_is_not_known_to_be_a_replicas_names_none(failure):
    numbers = report([{"text": GOOD, "replica": "a"}] * 30 + [failure] * 9)
    assert (numbers["failed_requests"], numbers["outages"]) == (9, [])


def test_the_counts_are_those_of_check():
    numbers = report([*rows_in("litellm"), {"error": "timeout"}], "--budget", "1%")
    assert (numbers["rows"], numbers["failed_requests"], numbers["budget"]) == (10, 1, 0.01)
    # Wilson's interval for 4 of 9.
    interval = {"low": pytest.approx(0.1888, abs=1e-4), "high": pytest.approx(0.7333, abs=1e-4)}
    assert (
        numbers["answers"]
        == {"total": 9, "flagged": 4, "share": pytest.approx(4 / 9, 1e-5)} | interval
    )
    channels = {one["name"]: (one["flagged"], one["total"]) for one in numbers["channels"]}
    assert channels == {"content": (2, 7), "reasoning": (1, 2), "arguments": (1, 3)}
    assert {one["name"]: one["flagged"] for one in numbers["kinds"]} == {
        "repetition": 3,
        "empty": 1,
    }
    assert sum(one["total"] for one in numbers["over_time"]) == len(EXCHANGES)


def test_a_loop_wastes_its_share_of_the_tokens():
    rows = [{"text": GOOD, "tokens": 15}, {"text": GOOD + " and so" * 2000, "tokens": 4015}]
    loops = report(rows)["loops"]
    assert (loops["answers"], loops["of_tokens"], loops["from_bytes"]) == (1, 4030, False)
    assert 3950 < loops["tokens"] < 4015


def test_no_text_leaves_users_words_out(tmp_path):
    rows = [{"text": "Patient Quimby " + "is so " * 200, "prompt": "Who is Quimby?"}]
    for options, shown in (((), True), (("--no-text",), False)):
        numbers = report(rows, "--out", tmp_path / "r.html", *options)
        assert numbers["worst"][0]["kind"] == "repetition"
        for output in (json.dumps(numbers), (tmp_path / "r.html").read_text()):
            assert ("Quimby" in output) == ("is so is so" in output) == shown


def test_a_wrong_clock_does_not_flatten_the_chart():
    rows = [*fleet_log(2000, fault(0, 0)), {"text": GOOD, "time": "2001-01-01"}]
    counts = [one["total"] for one in report(rows)["over_time"]]
    assert sum(counts) == 2001 and max(counts) < 200


def test_very_many_names_are_counted_together():
    numbers = report({"text": "Yes.", "model": str(n), "replica": str(n)} for n in range(3000))
    assert (len(numbers["models"]), len(numbers["replicas"])) == (257, 1025)
    assert sum(one["total"] for one in numbers["replicas"]) == 3000


def test_bad_rows_are_told_and_the_rest_reported(tmp_path):
    given = as_lines([{"text": GOOD}]) + "{\n" * 50
    done = cled("report", "--out", tmp_path / "r.html", given=given, status=2)
    assert "and 30 more errors" in done.stderr
    assert "50 errors" in (tmp_path / "r.html").read_text()


def test_no_page_is_written_over_a_log_or_about_nothing(tmp_path):
    (log := tmp_path / "log.jsonl").write_text(as_lines([{"answer": GOOD}]))
    assert "also read" in cled("report", log, "--out", log, status=2).stderr
    assert "/answer" in cled("report", log, "--out", tmp_path / "r.html", status=2).stderr
    assert "/answer" in cled("report", given=log.read_text(), status=2).stderr
    assert list(tmp_path.iterdir()) == [log]


def test_the_demo_finds_its_replica_and_the_json_keeps_its_members():
    def members(value):
        if isinstance(value, list):
            return members(value[0]) if value else set()
        items = value.items() if isinstance(value, dict) else ()
        return {(name, *below) for name, item in items for below in members(item) | {()}}

    numbers = json.loads(cled("report", ROOT / "examples" / "fleet.jsonl.gz", "--json").stdout)
    assert [replica for _, replica in named(numbers)] == ["gpu-3"]
    assert members(json.loads((DATA / "report-format-1.json").read_text())) <= members(numbers)
