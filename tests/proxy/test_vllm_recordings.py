"""What real vLLM sent, replayed. `make test-vllm` records it anew if CLED_RECORD is set."""

import gzip
import json

import pytest
from servers import taking_asides
from vllm_cases import CASES, RECORDINGS, check_case


@pytest.mark.parametrize("name", CASES)
def test_damage_is_flagged_and_the_rest_passes_unchanged(rig, name):
    replies = json.loads(gzip.decompress(RECORDINGS.read_bytes()))[name]

    @taking_asides
    def replays(call):
        status, content_type, body = replies[call.path]
        call.begin(content_type, status)
        call.chunk(body.encode())
        call.chunk(b"")

    reply = check_case(rig, name, replays)
    _, flag, path, _ = CASES[name]
    assert flag or reply.raw.decode() == replies[path][2]
