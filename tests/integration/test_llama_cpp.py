"""SmolLM2 in two llama.cpp servers, one of which has a flipped weight bit, and in Ollama."""

import json
import threading
import urllib.request
from contextlib import ExitStack

import pytest
from conftest import BUILD, as_lines, cled, parse_lines
from engines import APIS
from llama_file import write_gguf
from outside import SMOL, SMOL_FAULT, TOOLS, Server, shell
from servers import Endpoint, eventually, free_port, taking_asides
from streams import streamed
from wires import CHAT, COMPLETIONS, answer_of

from cled.torch import Subject, flipped

QUESTION = "Why is the sky blue?"
OLLAMA = BUILD / "ollama" / "bin" / "ollama"
REQUEST = CHAT.request(QUESTION, temperature=0, max_tokens=48)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The faulty model, and the healthy one."""
    subject, folder = Subject.load(SMOL), tmp_path_factory.mktemp("models")
    written = [folder / "faulty.gguf", folder / "healthy.gguf"]
    for file, fault in zip(written, (SMOL_FAULT, None), strict=True):
        with flipped(subject.model, fault):
            write_gguf(subject.model, subject.tokenizer, file)
    yield written
    shell("rm -r ./*", folder)


@pytest.fixture(scope="module")
def servers(files):
    started = []
    with ExitStack() as stack:
        for file in files:
            port = free_port()
            command = [TOOLS / "llama-server", "-m", file, "--port", port, "-c", 1024, "-t", 1]
            started.append(Server(command, port, "/health"))
            stack.callback(started[-1].stop)
        yield started


@pytest.fixture(scope="module")
def ollama(files):
    """Its template for this model ends every turn, the assistant's last one too."""
    folder, port = files[1].parent, free_port()
    places = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    server = Server([OLLAMA, "serve"], port, "/", **places)
    try:
        (folder / "Modelfile").write_text(f"FROM {files[1]}\nPARAMETER num_thread 1\n")
        shell(f"{OLLAMA} create m", folder, **places)
        yield server
    finally:
        server.stop()


@pytest.mark.parametrize("stream", [False, True])
def test_the_client_gets_the_healthy_answer(rig, servers, stream):
    faulty, healthy = servers
    fresh = {"extra_body": {"cache_prompt": False}}
    bad, good = (answer_of(CHAT, server, stream, **REQUEST, **fresh) for server in servers)
    assert "light" in good and "light" not in bad

    # On a busy machine, a ceiling could let the first words go unjudged.
    flags = "--fallback", healthy.url, "--backend", "llama.cpp", "--hold-ms", 60_000
    proxy = rig.proxy(faulty, *flags)
    assert answer_of(CHAT, proxy, stream, **REQUEST) == good
    assert proxy.count("flags_total", upstream=faulty.url) == 1
    assert rig.proxy(healthy).ask(CHAT.path, REQUEST | {"stream": stream}).marks == ("clean", 1)


def test_probes_tell_the_flipped_server_from_the_healthy_one(rig, servers, tmp_path):
    faulty, healthy = servers
    cled("probe", healthy.url, "--save", baseline := tmp_path / "baseline.json")
    report = json.loads(
        cled("probe", faulty.url, healthy.url, "--baseline", baseline, "--json", status=1).stdout
    )
    assert (report["method"], report["replicas"][0]["backend"]) == ("logprobs", "llama.cpp")
    assert [one["verdict"] for one in report["replicas"]] == ["differs", "alike"]

    proxy = rig.pool(servers, "--baseline", baseline, every=600)
    eventually(lambda: proxy.states() == {"r0": "sick", "r1": "healthy"}, 120)
    assert proxy.ask(CHAT.path, REQUEST | {"max_tokens": 8}).headers["X-Cled-Replica"] == "r1"


class Tap:
    """Stands before a server, and can make its latest stream again with one token stuck."""

    def __init__(self, server):
        self.server, self.gate = server, threading.Event()

    @taking_asides
    def passes(self, call):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.server.url + call.path, call.seen.raw, headers)
        with urllib.request.urlopen(request, timeout=300) as reply:
            self.type, self.body = reply.headers["Content-Type"], reply.read()
        call.begin(self.type)
        call.chunk(self.body)
        call.chunk(b"")

    def sticks(self, call):
        end = b"\n" if "ndjson" in self.type else b"\n\n"
        frames = [frame + end for frame in self.body.split(end)]
        stuck = next(at for at in range(40, len(frames)) if b'":" ' in frames[at])
        call.begin(self.type)
        call.chunk(b"".join(frames[: stuck + 1]))
        assert self.gate.wait(60)
        call.chunk(frames[stuck] * 150)
        call.hang()


def check_resuming(rig, server, backend, api):
    """Returns whether the server was given the text to continue."""
    tap = Tap(server)
    primary, fallback = rig.upstream(tap.passes, tap.sticks), rig.upstream(Tap(server).passes)
    request = {"prompt": QUESTION, "temperature": 0, "limit": 52}
    if api in ("completions", "llama") and backend != "ollama":
        request["prompt"] = "The city of Lisbon lies on seven hills, and"
    healthy = streamed(api, primary, **request)

    flags = "--fallback", fallback.url, "--backend", backend, "--rerun-timeout", 300
    proxy = rig.proxy(primary, *flags)
    got = streamed(api, proxy, tap.gate, **request)
    assert (got.content, got.usage) == (healthy.content, healthy.usage)
    assert proxy.count("requests_total", outcome="resumed") == 1
    return " ".join(got.content.split()[:5]) in fallback.seen[-1].raw.decode()


@pytest.mark.parametrize("api", APIS["llama.cpp"])
def test_llama_cpp_resumes_a_greedy_answer_word_for_word(rig, servers, api):
    assert check_resuming(rig, servers[1], "llama.cpp", api)


@pytest.mark.parametrize("api", APIS["ollama"])
def test_an_ollama_that_closes_the_turn_repeats_a_greedy_answer_instead(rig, ollama, api):
    assert not check_resuming(rig, ollama, "ollama", api)


def test_llama_cpp_verifies_a_few_places_of_each_answer(servers):
    request = REQUEST | {"max_tokens": 16}
    replies = [
        Endpoint(int(one.url.rpartition(":")[2])).ask(CHAT.path, request).body for one in servers
    ]
    rows = as_lines({"request": request, "response": reply} for reply in replies)
    done = cled("verify", "--against", servers[1].url, "--json", given=rows, status=1)
    bad, good = parse_lines(done.stdout)
    assert (bad["verdict"], good["verdict"], good["scored"]) == ("corrupted", "clean", 12)


def test_llama_cpp_does_not_echo_so_its_first_words_are_judged(rig, servers):
    request = COMPLETIONS.request(QUESTION * 40, echo=True, temperature=0, max_tokens=32)
    proxy = rig.proxy(servers[0], "--mode", "observe")
    assert proxy.ask(COMPLETIONS.path, request).marks == ("corrupted", 1)
