"""SmolLM2 in two llama.cpp servers, one of which has a flipped weight bit."""

from contextlib import ExitStack

import pytest
from llama_file import write_gguf
from outside import SMOL, SMOL_FAULT, TOOLS, Server
from servers import free_port
from wires import CHAT, answer_of

from cled.torch import Subject, flipped

REQUEST = CHAT.request("Why is the sky blue?", temperature=0, max_tokens=48)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    subject, started = Subject.load(SMOL), []
    with ExitStack() as stack:
        for fault in (SMOL_FAULT, None):
            file, port = tmp_path_factory.mktemp("model") / "model.gguf", free_port()
            with flipped(subject.model, fault):
                write_gguf(subject.model, subject.tokenizer, file)
            stack.callback(file.unlink)
            command = [TOOLS / "llama-server", "-m", file, "--port", port, "-c", 1024, "-t", 1]
            started.append(Server(command, port, "/health"))
            stack.callback(started[-1].stop)
        yield started


@pytest.mark.parametrize("stream", [False, True])
def test_the_client_gets_the_healthy_answer(rig, servers, stream):
    faulty, healthy = servers
    fresh = {"extra_body": {"cache_prompt": False}}
    bad, good = (answer_of(CHAT, server, stream, **REQUEST, **fresh) for server in servers)
    assert "light" in good and "light" not in bad

    proxy = rig.proxy(faulty, "--fallback", healthy.url, "--backend", "llama.cpp")
    assert answer_of(CHAT, proxy, stream, **REQUEST) == good
    assert proxy.count("flags_total", upstream=faulty.url) == 1
    assert rig.proxy(healthy).ask(CHAT.path, REQUEST | {"stream": stream}).marks == ("clean", 1)
