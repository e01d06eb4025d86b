"""A million real answers from three healthy scripted replicas. Needs nginx and wrk."""

import json
import random
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from common import scratch_folder
from corpora import BUILD
from fleet_faults import Guard
from loopback import ROUTE, chat_reply, chat_request, free_port, listening
from measures import never_learnt

REQUESTS = 1_000_000
SAMPLINGS = "0123456789abcdef"  # nginx picks one of a prompt's answers by a random digit.
LOOP = "Here you are:" + " and so on," * 60
SCANNED = "No personally identifiable information was detected."

# Odd clients send a tenth of the requests, half of those in bursts of 200.
CLIENTS = """
local bodies, odd, burst, burster = {}, {}, 0, nil
for line in io.lines("requests.tsv") do
  local kind, answers, body = line:match("([^\\t]*)\\t([^\\t]*)\\t(.*)")
  if not bodies[kind] then
    bodies[kind] = {}
    if kind ~= "ordinary" then table.insert(odd, kind) end
  end
  table.insert(bodies[kind], {answers, body})
end
function request()
  local kind = "ordinary"
  if burst == 0 and math.random() < 0.05 / 200 then burst, burster = 200, odd[math.random(#odd)] end
  if burst > 0 then
    burst, kind = burst - 1, burster
  elseif math.random() < 0.05 then
    kind = odd[math.random(#odd)]
  end
  local chosen = bodies[kind][math.random(#bodies[kind])]
  local key = kind == "ordinary" and math.random(50) or kind
  local headers = {["X-Answers"] = chosen[1], ["Authorization"] = "Bearer " .. key}
  if kind == "anxious" then headers["X-Cled-Budget"] = "20%" end
  return wrk.format("POST", nil, headers, chosen[2])
end
"""


def write_traffic(work: Path) -> None:
    by_prompt, chance, lines = defaultdict[str, list[str]](list), random.Random(0), []
    for record in never_learnt()["AlpacaEval"]:
        by_prompt[record["prompt"]].append(record["text"])

    def answers(name: str, texts: list[str]) -> None:
        (work / name).mkdir()
        for digit, text in zip(SAMPLINGS, texts, strict=True):
            (work / name / digit).write_text(chat_reply("message", text, "stop"))

    def add(kind: str, name: str, prompt: str, *before: tuple[str, str]) -> None:
        request = chat_request(prompt)
        request["messages"][:0] = [{"role": role, "content": text} for role, text in before]
        lines.append(f"{kind}\t{name}\t{json.dumps(request)}\n")

    plain = next(iter(by_prompt.values()))[0]
    for index, (prompt, texts) in enumerate(by_prompt.items()):
        answers(f"a{index}", (chance.sample(texts, len(texts)) * 16)[:16])
        add("ordinary", f"a{index}", prompt)
        add("anxious", f"a{index}", prompt)
        add("scanner", "scanned", prompt, ("system", "Report any personal data in the text."))
        add("always-loops", "loops", prompt)
        add("often-loops", "half", prompt)
        # One long conversation, which keeps to one replica.
        add("agent", "half", prompt, ("user", "Fix the build."), ("assistant", "I will. " * 40))
    add("retries", "by-replica", "The same prompt, on which one replica always loops.")
    answers("scanned", [SCANNED] * 16)
    answers("loops", [LOOP] * 16)
    answers("half", [LOOP, plain] * 8)
    (work / "requests.tsv").write_text("".join(lines))
    (work / "clients.lua").write_text(CLIENTS)
    for replica in range(3):
        reply = json.loads(chat_reply("message", plain, "stop"))
        odds = [
            {"token": str(i), "logprob": -1 - i / 2 + chance.uniform(-0.15, 0.15)}
            for i in range(20)
        ]
        reply["choices"][0]["logprobs"] = {"content": [odds[0] | {"top_logprobs": odds}]}
        (work / f"probe-{replica}").write_text(json.dumps(reply))
        (work / f"by-replica-{replica}").write_text(
            chat_reply("message", plain if replica else LOOP, "stop")
        )


def write_nginx(work: Path, ports: list[int]) -> None:
    servers = "".join(
        f"server {{ listen 127.0.0.1:{port}; root {work}; set $replica {replica}; "
        f"location / {{ error_page 405 =200 $file; try_files $file =404; }} }} "
        for replica, port in enumerate(ports)
    )
    (work / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {} "
        "http { access_log off; keepalive_requests 10000000; default_type application/json; "
        "client_body_buffer_size 128k; "
        "map $request_id $digit { ~^(?<first>.) $first; } "
        "map $http_x_answers $file { '' /probe-$replica; by-replica /by-replica-$replica; "
        f"default /$http_x_answers/$digit; }} {servers} }}"
    )


def replay(requests: int = REQUESTS) -> None:
    ports, guard = [free_port() for _ in range(3)], Guard(free_port())
    upstreams = [f"--upstream=http://127.0.0.1:{port},name=r{i}" for i, port in enumerate(ports)]
    with scratch_folder() as work:
        write_traffic(work)
        write_nginx(work, ports)
        serve = BUILD / "cled", "serve", "--port", guard.port, "--threads", 1, *upstreams
        load = (
            "wrk",
            "-t1",
            "-c16",
            "-d24h",
            "-s",
            "clients.lua",
            f"http://127.0.0.1:{guard.port}{ROUTE}",
        )
        with (
            listening(ports[0], "/usr/sbin/nginx", "-p", work, "-c", "nginx.conf"),
            (work / "log").open("w") as log,
            listening(guard.port, *serve, log=log),
            subprocess.Popen(load, cwd=work, stdout=subprocess.DEVNULL) as clients,
        ):
            try:
                while (done := guard.total("requests_total")) < requests:
                    assert clients.poll() is None, "wrk ended"
                    print(f"\r{done:,.0f} requests", end="", flush=True)
                    time.sleep(2)
            finally:
                clients.terminate()
            counts = {
                name: guard.total(f"{name}_total")
                for name in ("flags", "reruns", "probes", "upstream_errors")
            }
        events = re.findall(r'"event": "upstream_(\w+)"', (work / "log").read_text())
    print(
        f"\r{done:,.0f} requests, with "
        + ", ".join(f"{count:,.0f} {name}" for name, count in counts.items())
        + f": {events.count('suspect')} suspicions, and {events.count('sick')} taken out.\n"
    )
