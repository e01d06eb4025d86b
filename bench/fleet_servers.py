"""SmolLM2-135M in llama.cpp servers, and ways to damage one."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from common import scratch_folder
from corpora import BUILD, Record
from loopback import ROUTE, free_port
from relay import Forward, relay_to

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOOLS = BUILD / "integration" / "bin"
FILES = BUILD / "fleet-models"
WRITER = BUILD.parent / "tests" / "integration" / "llama_file.py"
BLOCK_BYTES = 34  # Of Q8_0: a 16-bit scale, and 32 weights.
# The healthy replicas differ in batch sizes and in attention kernels.
SETTINGS: list[list[object]] = [["-fa", "on"], ["-fa", "on", "-b", 32, "-ub", 32], ["-fa", "off"]]


@cache
def model_file(kind: str) -> Path:
    if not (TOOLS.parent / "ready").exists():
        subprocess.run(["make", "-C", BUILD.parent, "build/integration/ready"], check=True)
    FILES.mkdir(exist_ok=True)
    if not (file := FILES / f"{kind}.gguf").exists():
        partial = file.with_suffix(".partial")
        if kind == "F32":
            subprocess.run([TOOLS / "python", WRITER, MODEL, partial], check=True)
        else:
            subprocess.run([TOOLS / "llama-quantize", model_file("F32"), partial, kind], check=True)
        partial.rename(file)
    return file


def fetch(port: int, path: str, request: Record | None = None) -> tuple[Any, Any]:
    """The headers, and the body as JSON."""
    body = None if request is None else json.dumps(request).encode()
    sent = urllib.request.Request(
        f"http://127.0.0.1:{port}{path}", body, {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(sent, timeout=300) as reply:
        return reply.headers, json.load(reply)


@dataclass(frozen=True)
class Fault:
    """A flip in the weights of a running server, or a restart with other flags or another file."""

    name: str
    flip: tuple[int, int] | None = None  # The offset of a block's scale, and the bit.
    flags: Sequence[object] = ()
    kind: str | None = None


def random_flips(bits: Sequence[int], seed: int) -> Iterator[Fault]:
    """Bits that raise a scale, in any block of the layers. Other flips seldom do harm."""
    listing: list[Path | str] = [TOOLS / "python", WRITER, "--list", model_file("Q8_0")]
    tensors = json.loads(subprocess.run(listing, capture_output=True, check=True).stdout)
    tensors = [one for one in tensors if one["type"] == "Q8_0" and one["name"].startswith("blk.")]
    chance = random.Random(seed)
    with model_file("Q8_0").open("rb") as file:
        while True:
            (tensor,) = chance.choices(tensors, [one["bytes"] for one in tensors])
            block, bit = chance.randrange(tensor["bytes"] // BLOCK_BYTES), chance.choice(bits)
            offset = file.seek(tensor["offset"] + block * BLOCK_BYTES)
            if not int.from_bytes(file.read(2), "little") >> bit & 1:
                yield Fault(f"Bit {bit} in {tensor['name']}, block {block}", (offset, bit))


class Llama:
    def __init__(self, file: Path, flags: Sequence[object]) -> None:
        self.file, self.flags, self.port = file, flags, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self, more: Sequence[object] = (), file: Path | None = None) -> None:
        command = [
            TOOLS / "llama-server",
            "-m",
            file or self.file,
            "--port",
            self.port,
            "--alias",
            "m",
        ]
        options = ["-c", 4096, "-np", 2, "-t", 1, "--no-repack", "--no-warmup", *self.flags, *more]
        quiet, os.environ["MKL_NUM_THREADS"] = subprocess.DEVNULL, "1"
        self.process = subprocess.Popen(
            list(map(str, command + options)), stdout=quiet, stderr=quiet
        )
        while True:
            assert self.process.poll() is None, "llama-server did not start"
            with suppress(OSError):
                fetch(self.port, "/health")
                return
            time.sleep(0.05)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def toggle(self, offset: int, bit: int) -> None:
        """The server has the file mapped, so this changes its memory."""
        with self.file.open("r+b") as file:
            file.seek(offset)
            scale = int.from_bytes(file.read(2), "little") ^ 1 << bit
            file.seek(offset)
            file.write(scale.to_bytes(2, "little"))

    def damage(self, fault: Fault) -> None:
        if fault.flip:
            return self.toggle(*fault.flip)
        self.stop()
        return self.start(fault.flags, model_file(fault.kind) if fault.kind else None)

    def repair(self, fault: Fault, restarts: bool = True) -> None:
        """Only a restart empties the cache."""
        if fault.flip:
            self.toggle(*fault.flip)
        if restarts or not fault.flip:
            self.stop()
            self.start()

    def answer(self, request: Record) -> str:
        try:
            reply = fetch(self.port, ROUTE, request | {"cache_prompt": False})[1]
        except OSError:  # It refuses to send broken UTF-8.
            return ""
        return str(reply["choices"][0]["message"]["content"])


class Memo:
    """Stands before a server. While that is healthy, each greedy answer is computed only once."""

    def __init__(self, llama: Llama) -> None:
        self.llama, self.healthy = llama, True
        self.url = f"http://127.0.0.1:{relay_to(llama.url, self.reply_to)}"

    def reply_to(self, _: str, body: bytes, forward: Forward) -> bytes:
        request = json.loads(body or "{}")
        if not self.healthy or request.get("temperature") != 0:
            return forward(body)
        asked = [self.llama.flags, request["messages"], request["max_tokens"]]
        kept = FILES / f"reply-{hashlib.sha256(json.dumps(asked).encode()).hexdigest()}.json"
        if not kept.exists():
            partial = kept.with_suffix(f".{threading.get_native_id()}")
            partial.write_bytes(forward(body))
            partial.rename(kept)
        return kept.read_bytes()


@contextmanager
def three_replicas() -> Iterator[list[Llama]]:
    """The first has a file of its own, to be damaged."""
    with scratch_folder() as work, ExitStack() as stack:
        own, replicas = Path(shutil.copy(model_file("Q8_0"), work)), list[Llama]()
        for flags in SETTINGS:
            replicas.append(Llama(model_file("Q8_0") if replicas else own, flags))
            stack.callback(replicas[-1].stop)
        yield replicas
