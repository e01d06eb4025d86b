"""What the commands do to the files that they replace."""

import subprocess

import pytest
from conftest import BUILD, as_lines, cled

ROW = {"text": "The harbour was rebuilt in the spring."}


@pytest.mark.parametrize("command", [("check", "--keep"), ("report", "--out")])
def test_a_file_keeps_its_permissions_and_a_link_stays_one(tmp_path, command):
    suffix = ".jsonl" if command[0] == "check" else ".html"
    log, target, link = (tmp_path / name for name in ("log.jsonl", "a" + suffix, "b" + suffix))
    log.write_text(as_lines([ROW]))
    target.touch(0o600)
    link.symlink_to(target.name)
    cled(*command, link, log)
    assert link.is_symlink() and target.stat().st_size and target.stat().st_mode & 0o777 == 0o600


def test_a_run_that_is_stopped_leaves_no_file(tmp_path):
    command = [BUILD / "cled", "check", "--jsonl", "--keep", tmp_path / "kept.jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(as_lines([ROW] * 20_000).encode())
        process.stdin.flush()
        process.terminate()
    assert process.returncode < 0 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("replica", "shown"),
    [
        ("me:secret@gpu-1:8000", "gpu-1:8000"),
        ("https://me:a/secret?b@gpu-1/v1", "https://gpu-1/v1"),
        ("gpu-1/v1?key=secret", "gpu-1/v1"),
        ("worker@node-1", "worker@node-1"),
    ],
)
def test_a_replicas_password_reaches_no_report(replica, shown):
    rows = as_lines([ROW | {"replica": replica}])
    report = cled("report", "--jsonl", "--no-text", "--json", "-", given=rows).stdout
    assert f'"{shown}"' in report and "secret" not in report
