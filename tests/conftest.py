import gzip
import json
import os
import random
import resource
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("CLED_BUILD", "build")
DATA = ROOT / "tests" / "data"


def run(program, *arguments, given=b"", status=0, **options):
    """Runs a built program, checks its exit status, and returns it with its output as text."""
    given = given.encode() if isinstance(given, str) else given
    command = [BUILD / program, *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True, timeout=600, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert status is None or done.returncode == status, done.stderr
    return done


def cled(*arguments, **options):
    return run("cled", *arguments, **options)


def disk_of(size):
    """As `preexec_fn`, makes a write fail once its file has so many bytes."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def parse_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_lines(file):
    data = file.read_bytes()
    return parse_lines((gzip.decompress(data) if file.suffix == ".gz" else data).decode())


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def labelled_records(count):
    """Sentences, and as many with one word taken over by a loop."""
    chance = random.Random(0)
    subjects = ["The council", "A young doctor", "She", "Our neighbour", "The team of 12"]
    verbs = ["has finally approved", "wrote about", "quietly sold", "will look into"]
    objects = ["the new bridge", "two old houses", "its plan for schools", "a report on prices"]
    for index in range(count // 2):
        text = " ".join(chance.choice(part) for part in (subjects, verbs, objects)) + "."
        loop = f" {chance.choice(text.split())}" * chance.randint(4, 20)
        yield {"text": text, "label": 0, "input_id": index}
        yield {"text": text[:12] + loop, "label": 1, "input_id": index, "group": f"f{index % 20}"}


@pytest.fixture
def labelled(tmp_path):
    file = tmp_path / "labelled.jsonl"
    file.write_text(as_lines(labelled_records(400)))
    return file


@pytest.fixture(scope="session")
def same_verdicts_in_logs():
    yield
    from parity import disagreements

    found = disagreements()
    assert not found, "\n".join(map(str, found))


@pytest.fixture
def rig(same_verdicts_in_logs):
    from servers import Rig

    servers = Rig()
    yield servers
    servers.stop()
