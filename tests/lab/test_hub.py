"""Downloads, from a local server that speaks as the Hugging Face hub does."""

import hashlib
import os
import random
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import BUILD, disk_of
from labs import INPUTS, MODELS, generate, refusal

COMMIT = "0123456789abcdef0123456789abcdef01234567"
WEIGHTS = "model-00002-of-00002.safetensors"
ARGUMENTS = ["--model", "org/tiny", "--inputs", INPUTS, "--max-new", 5]


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        file = MODELS / "t5-gated" / self.path.rsplit("/", 1)[1]
        token = self.server.token
        if token and self.headers["Authorization"] != f"Bearer {token}":
            return self.send_error(401)
        if not self.path.startswith("/org/tiny/resolve/") or not file.exists():
            return self.send_error(404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.ranges else 0
        data = file.read_bytes()
        self.send_response(206 if start else 200)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", len(data) - start)
        self.end_headers()
        if self.command == "GET":
            self.server.starts.append((file.name, start))
            self.wfile.write((self.server.mangle(data) if file.name == WEIGHTS else data)[start:])

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.token, server.ranges, server.mangle, server.starts = None, True, bytes, []
    # None of the user's hub settings, but what the sanitizers need.
    kept = {
        name: value for name, value in os.environ.items() if name.endswith(("PATH", "SAN_OPTIONS"))
    }
    server.env = kept | {
        "HF_HOME": str(tmp_path),
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}/",
    }
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


def expected():
    return generate("--model", MODELS / "t5-gated", *ARGUMENTS[2:])


def test_a_model_is_downloaded_once_into_the_standard_cache(hub, tmp_path):
    assert generate(*ARGUMENTS, env=hub.env) == expected()
    repository = tmp_path / "hub" / "models--org--tiny"
    assert (repository / "refs" / "main").read_text() == COMMIT
    assert (repository / "snapshots" / COMMIT / WEIGHTS).resolve().parent == repository / "blobs"
    hub.token = "no request may be needed now"
    assert generate(*ARGUMENTS, env=hub.env) == expected()


def test_a_gated_model_needs_the_token(hub):
    hub.token = "hf_secret"
    assert "set HF_TOKEN" in refusal("generate", *ARGUMENTS, env=hub.env)
    assert generate(*ARGUMENTS, env=hub.env | {"HF_TOKEN": hub.token}) == expected()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_goes_on_where_it_stopped(hub, ranges):
    hub.ranges, hub.mangle = ranges, lambda data: data[:5000]
    assert "the download failed" in refusal("generate", *ARGUMENTS, env=hub.env)
    hub.mangle, hub.starts = bytes, []
    assert generate(*ARGUMENTS, env=hub.env) == expected()
    assert hub.starts == [(WEIGHTS, 5000 if ranges else 0)]


def test_damaged_bytes_never_enter_the_cache(hub):
    hub.mangle = lambda data: data[:-1] + bytes([data[-1] ^ 1])
    assert "arrived damaged" in refusal("generate", *ARGUMENTS, env=hub.env)
    hub.mangle = bytes
    assert generate(*ARGUMENTS, env=hub.env) == expected()


def test_a_model_that_cannot_be_had_is_explained(hub):
    assert "check the name" in refusal("tensors", "--model", "org/other", env=hub.env)
    assert "not a folder" in refusal("tensors", "--model", "../no/such/folder", env=hub.env)
    offline = hub.env | {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE" in refusal("generate", *ARGUMENTS, env=offline)
    assert hub.starts == []


def test_a_killed_download_leaves_a_cache_that_the_next_completes(hub, tmp_path):
    chance = random.Random(0)
    for trial in range(8):
        env, hub.starts = hub.env | {"HF_HOME": str(tmp_path / str(trial))}, []
        command = [BUILD / "cled-lab", "generate", *map(str, ARGUMENTS)]
        with subprocess.Popen(command, env=env) as process:
            while len(hub.starts) <= trial % 4 and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(chance.uniform(0, 0.003))
            process.kill()
        assert generate(*ARGUMENTS, env=env) == expected()


def test_a_download_goes_on_after_a_full_disk(hub):
    assert "too large" in refusal("generate", *ARGUMENTS, env=hub.env, preexec_fn=disk_of(30_000))
    hub.starts = []
    assert generate(*ARGUMENTS, env=hub.env) == expected()
    assert hub.starts[0] == ("model-00001-of-00002.safetensors", 30_000)
