"""`cled serve` beside a direct connection and LiteLLM's proxy. Needs nginx and wrk.

An argument names another build of cled, which is measured in the same run.
"""

import asyncio
import json
import os
import re
import resource
import subprocess
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from common import print_table, scratch_folder
from corpora import Record
from loopback import (
    ROUTE,
    ask,
    chat_reply,
    chat_request,
    chat_server,
    cled_before,
    free_port,
    listening,
    megabytes,
    programs,
    text_of,
)
from measures import never_learnt

import cled

STREAMS = 2000
ROUNDS = 3
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}


def load(port: int, script: Path, connections: int) -> tuple[float, float]:
    """Median milliseconds, and requests a second."""
    url = f"http://127.0.0.1:{port}{ROUTE}"
    command = [
        "wrk",
        "-t1",
        f"-c{connections}",
        "-d4",
        "--timeout=30",
        "--latency",
        "-s",
        str(script),
        url,
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    ((number, unit),) = re.findall(r"50%\s+([\d.]+)(\w+)", output)
    return float(number) * MILLISECONDS[unit], float(
        re.findall(r"Requests/sec:\s+(\S+)", output)[0]
    )


def compare_whole_answers(answer: Record, work: Path) -> None:
    direct, litellm = free_port(), free_port()
    (work / "answer.json").write_text(chat_reply("message", answer["text"], "stop"))
    (work / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}} "
        f"http {{ access_log off; keepalive_requests 10000000; default_type application/json; "
        f"server {{ listen 127.0.0.1:{direct}; root {work}; "
        f"location / {{ try_files /answer.json =404; error_page 405 =200 /answer.json; }} }} }}"
    )
    route = {"model": "openai/m", "api_base": f"http://127.0.0.1:{direct}/v1", "api_key": "none"}
    (config := work / "litellm.yaml").write_text(
        json.dumps({"model_list": [{"model_name": "m", "litellm_params": route}]})
    )
    (script := work / "post.lua").write_text(
        'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [===[{json.dumps(chat_request(answer['prompt']))}]===]\n"
    )
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    with ExitStack() as servers:
        servers.enter_context(listening(direct, "/usr/sbin/nginx", "-p", work, "-c", "nginx.conf"))
        workers = len(os.sched_getaffinity(0))
        flags = [
            "--config",
            config,
            "--host",
            "127.0.0.1",
            "--port",
            litellm,
            "--num_workers",
            workers,
        ]
        servers.enter_context(listening(litellm, "litellm", *flags))
        ports = {
            "Direct": direct,
            **{
                name: servers.enter_context(cled_before(direct, program=program))[0]
                for name, program in programs().items()
            },
            "LiteLLM": litellm,
        }
        asyncio.run(ask(litellm, chat_request("Wait until you are ready.")))
        load(litellm, script, 32)  # Warms up.
        rounds = [
            {
                name: (load(port, script, 1)[0], load(port, script, 32)[1])
                for name, port in ports.items()
            }
            for _ in range(ROUNDS)
        ]
    times, rates = (
        {name: median(one[name][i] for one in rounds) for name in ports} for i in (0, 1)
    )
    print_table(
        ["", "Median, ms", "Added", "Requests a second", "Times LiteLLM's"],
        (
            [
                name,
                f"{times[name]:.2f}",
                f"{times[name] - times['Direct']:.2f}",
                f"{rates[name]:,.0f}",
                f"{rates[name] / rates['LiteLLM']:.0f}",
            ]
            for name in ports
        ),
    )


async def hold_streams(answers: list[Record]) -> None:
    all_open = asyncio.Barrier(len(answers))

    async def write(request: Record) -> AsyncIterator[str]:
        text = answers[int(request["user"])]["text"]
        for at in range(0, len(text), 8):
            if at == 400:
                await all_open.wait()
            yield text[at : at + 8]

    async with chat_server(write) as upstream:
        with cled_before(upstream) as (port, process):
            requests = (
                chat_request(r["prompt"], stream=True, user=str(i)) for i, r in enumerate(answers)
            )
            bodies = await asyncio.gather(*(ask(port, request) for request in requests))
            peak = megabytes(process, "VmHWM")
    whole = sum(text_of(body) == r["text"] for body, r in zip(bodies, answers, strict=True))
    print(
        f"{len(answers)} streams open at once: {whole} arrived whole, with a peak of {peak:.0f} MB."
    )


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # A flagged answer would be asked for twice, which is not what is measured.
    answers = [
        r
        for r in never_learnt()["AlpacaEval"]
        if len(r["text"]) >= 2048 and cled.check(r["text"], r["prompt"]).score < 0.5
    ]
    with scratch_folder() as work:
        compare_whole_answers(min(answers, key=lambda r: len(r["text"].encode())), work)
    asyncio.run(hold_streams(answers[:STREAMS]))


if __name__ == "__main__":
    main()
