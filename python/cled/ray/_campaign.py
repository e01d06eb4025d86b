import hashlib
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import ray

from cled._arguments import File, Progress, ignore_progress
from cled._errors import Error


def _run_lab(program: str, *arguments: object) -> None:
    if shutil.which(program) is None:
        raise Error(f"{program} is not installed; every node needs it")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, check=False)
    if done.returncode != 0:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Error(f"{program} ended with status {done.returncode}: {last_line}")


def _run_shard(
    program: str, arguments: list[str], inputs_name: str, inputs: bytes
) -> dict[str, bytes]:
    """Returns the shard's files, so that the nodes need no shared disk."""
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, inputs_name)).write_bytes(inputs)
        out = Path(scratch, f"{inputs_name}.shard")
        _run_lab(program, "inject", *arguments, "--inputs", file, "--out", out)
        return {file.name: file.read_bytes() for file in out.iterdir()}


def _keep(files: dict[str, bytes], folder: Path) -> None:
    (partial := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (partial / name).write_bytes(content)
    partial.rename(folder)


def inject(
    arguments: Sequence[object],
    inputs: File,
    out: File,
    *,
    shards: int,
    cpus: int = 1,
    retries: int = 3,
    program: File = "cled-lab",
    progress: Progress = ignore_progress,
) -> None:
    """Runs `cled-lab inject ARGUMENTS` in shards on the cluster, and merges them into `out` here.

    Each shard gets `cpus` cores, and is run again if it or its node fails. Finished shards wait
    beside `out`, so the same call resumes.
    """
    if isinstance(arguments, str) or shards < 1:
        raise Error('give a list of arguments, like ["--model", name], and 1 or more shards')
    flags, inputs, out = list(map(str, arguments)), Path(inputs), Path(out).absolute()
    content = inputs.read_bytes()
    digest = hashlib.sha256(repr((flags, shards)).encode() + content).hexdigest()[:12]
    waiting = out.with_name(f"{out.name}.shards-{digest}")
    folders = [waiting / str(shard) for shard in range(shards)]

    task = ray.remote(_run_shard).options(num_cpus=cpus, max_retries=retries, retry_exceptions=True)
    shared = ray.put(content)
    running = {
        task.remote(
            str(program),
            [*flags, f"--shard={shard}/{shards}", f"--threads={cpus}"],
            inputs.name,
            shared,
        ): folder
        for shard, folder in enumerate(folders)
        if not folder.exists()
    }
    try:
        while running:
            progress("shards", shards - len(running), shards)
            (finished,), _ = ray.wait(list(running))
            _keep(ray.get(finished), running.pop(finished))
    finally:
        for unfinished in running:
            ray.cancel(unfinished)
    _run_lab(str(program), "merge", *folders, "--out", out)
    shutil.rmtree(waiting)
    progress("shards", shards, shards)
