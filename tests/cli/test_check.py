import gzip
import json
import os
import pty
import subprocess

import pytest
from conftest import BUILD, ROOT, as_lines, cled, parse_lines, run

GOOD = "The committee agreed to publish its report on Tuesday, after a short debate."
LOOP = "t " * 24
RECORDS = as_lines([{"id": "a", "text": GOOD}, {"id": 2, "text": LOOP}])


def verdicts(done):
    return [(line["id"], line["verdict"]) for line in parse_lines(done.stdout)]


def test_json_follows_the_contract():
    clean, bad = parse_lines(cled("check", "--jsonl", "--json", given=RECORDS, status=1).stdout)
    assert clean == {"id": "a", "verdict": "clean", "score": clean["score"], "reasons": []}
    assert (bad["id"], bad["verdict"]) == (2, "corrupted")
    assert bad["reasons"] == [{"kind": "repetition", "start": 0, "end": len(LOOP)}]
    assert 0 <= clean["score"] < bad["score"] <= 1


def test_people_get_a_line_a_text_and_a_summary():
    done = cled("check", "--jsonl", given=RECORDS, status=1)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["clean", "corrupted"]
    assert "2 texts: 1 clean, 1 corrupted" in done.stderr
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour(no_colour, coloured):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run([BUILD / "cled", "check"], input=b"", stdout=terminal, env=environment)
    assert (b"\x1b[1;31mcorrupted" in os.read(screen, 4096)) == coloured


def test_user_text_cannot_drive_the_terminal():
    record = as_lines([{"id": "\x1b[2J", "text": "a\x1b]0;x\x07\u202e\r\nb"}])
    shown = cled("check", "--jsonl", given=record, status=None).stdout
    assert shown.count("\n") == 1
    assert not set(shown) & set("\x1b\x07\u202e\r")


def test_the_demo_catches_faults_and_spares_healthy_outputs():
    found = verdicts(cled("check", ROOT / "examples" / "outputs.jsonl", "--json", status=1))
    assert {verdict for name, verdict in found if "healthy" in name} == {"clean"}
    assert sum(verdict == "corrupted" for _, verdict in found) == 7


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("crlf.jsonl", lambda data: data.replace(b"\n", b"\r\n")),
        ("mark.jsonl", lambda data: b"\xef\xbb\xbf" + data),
        ("blank.jsonl", lambda data: b"\n" + data.replace(b"\n", b"\n \n")),
        ("open.jsonl", bytes.rstrip),
        ("UPPER.JSONL.GZ", gzip.compress),
    ],
)
def test_files_as_people_save_them(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(RECORDS.encode()))
    expected = cled("check", "--jsonl", "--json", given=RECORDS, status=1).stdout
    assert cled("check", tmp_path / name, "--json", status=1).stdout == expected


def test_other_input_is_one_text_or_one_a_line():
    text = f"{GOOD}\n\n{LOOP}\n"
    assert len(verdicts(cled("check", "--json", given=text, status=None))) == 1
    found = verdicts(cled("check", "--json", "--lines", given=text, status=1))
    assert found == [("-:1", "clean"), ("-:3", "corrupted")]


def test_a_text_is_the_same_with_windows_line_ends():
    saved = cled("features", "--json", given=f"\ufeff{GOOD}\r\n{GOOD}\r\n").stdout
    assert saved == cled("features", "--json", given=f"{GOOD}\n{GOOD}").stdout


def test_pointers_select_fields_of_other_logs():
    log = as_lines([{"n": 7, "q": ["Why?"], "r": {"choices": [{"content": LOOP}]}, "text": GOOD}])
    fields = ["--text-field", "/r/choices/0/content", "--prompt-field", "/q/0", "--id-field", "n"]
    done = cled("check", "--jsonl", "--json", *fields, given=log, status=1)
    assert verdicts(done) == [(7, "corrupted")]


def test_bad_lines_and_files_are_reported_and_the_rest_checked(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"text": \n{"answer": "x"}\n' + RECORDS)
    done = cled("check", "missing.txt", "log.jsonl", "--json", cwd=tmp_path, status=2)
    assert verdicts(done) == [("a", "clean"), (2, "corrupted")]
    assert "missing.txt: cannot open" in done.stderr
    assert "log.jsonl:1: not valid JSON" in done.stderr
    assert "log.jsonl:2: the record has no field /text" in done.stderr


def test_lines_that_end_in_cr_alone_are_named():
    assert "CR alone" in cled("check", "--lines", given=f"{GOOD}\r{GOOD}\r", status=2).stderr


def test_an_endless_line_ends_its_file():
    done = cled("check", "--jsonl", "--json", "/dev/zero", "-", given=RECORDS, status=2)
    assert "/dev/zero:1: the line is longer than the limit" in done.stderr
    assert len(verdicts(done)) == 2


def test_a_cut_gzip_file_is_an_error(tmp_path):
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(RECORDS.encode())[:-12])
    assert "cut short" in cled("check", tmp_path / "cut.jsonl.gz", status=2).stderr


def test_order_and_results_do_not_depend_on_threads():
    many = as_lines({"id": i, "text": GOOD[: i % 70] * 3} for i in range(20000))
    one, four = (
        cled("check", "--jsonl", "--json", "--threads", n, given=many, status=1) for n in (1, 4)
    )
    assert one.stdout == four.stdout
    assert [name for name, _ in verdicts(four)] == list(range(20000))


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_pipe_is_answered_as_lines_arrive(threads):
    command = ["timeout", "60", BUILD / "cled", "check", "--lines", "--json", "--threads", threads]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text, verdict in [(GOOD, "clean"), (LOOP, "corrupted")]:
            process.stdin.write(text.encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["verdict"] == verdict


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--budget", "5"], "write it like 5%"),
        (["--budget", "much"], "not a number"),
        (["--budget", "1%", "--threshold", "0.5"], "excludes"),
        (["--detector", "paper", "--budget", "0.01%"], "finer than this detector supports"),
        (["--detector", "papre"], "default and paper"),
        (["--detector", ROOT / "Makefile"], "not a cled detector file"),
        (["--threads", "0"], "whole number"),
    ],
)
def test_bad_options_say_what_to_do(arguments, message):
    assert message in cled("check", *arguments, given=GOOD, status=2).stderr


def test_help_has_examples_and_there_is_a_version():
    assert "| cled check" in cled("check", "--help").stdout
    assert cled("--version").stdout.startswith("cled ")


def test_a_wrong_argument_is_named():
    assert "--against is required" in cled("verify", "--", "log.jsonl", status=2).stderr
    assert 'no command "audit"; see `cled --help`' in cled("audit", "log.jsonl", status=2).stderr


def test_a_line_names_the_replica_as_text():
    row = json.dumps({"id": "a", "text": "The boats are back.", "replica": "gpu-2\x1b[2J"})
    line = cled("check", "--jsonl", given=row).stdout
    assert "  a on gpu-2" in line and "\x1b" not in line


def test_the_library_example_corrects_its_fault():
    assert run("guard-example").stdout == "The meeting has moved to Tuesday. (2 attempts)\n"
