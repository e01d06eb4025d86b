"""Other people's programs, run on loopback."""

import os
import subprocess
import sys
import urllib.request
from pathlib import Path

from conftest import ROOT
from servers import eventually

TOOLS = Path(sys.executable).parent
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOL_FAULT = "model.layers.0.self_attn.o_proj.weight:150148:26"


def shell(command, folder, status=0, **variables):
    """Its output, with its errors."""
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", command],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, f"{command}\n{done.stdout}"
    return done.stdout


def example_with_ports(name, folder, ports):
    text = (ROOT / "examples" / name).read_text()
    for written, free in ports.items():
        text = text.replace(f"127.0.0.1:{written}", f"127.0.0.1:{free}")
    (folder / name).write_text(text)
    return folder / name


class Server:
    def __init__(self, command, port, health, **variables):
        self.url = f"http://127.0.0.1:{port}"
        self.process = subprocess.Popen(list(map(str, command)), env=os.environ | variables)
        try:
            eventually(lambda: self.answers(health), seconds=180)
        except BaseException:
            self.stop()
            raise

    def answers(self, path):
        assert self.process.poll() is None, "the server ended"
        try:
            with urllib.request.urlopen(self.url + path, timeout=5):
                return True
        except OSError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
