"""Three real replicas, one of which is damaged while traffic runs."""

import json
import random
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from statistics import mean, median
from typing import Any

from common import print_table, records_of
from corpora import BUILD, DATASETS, Record, read_records
from fleet_servers import FILES, MODEL, Fault, Llama, Memo, fetch, random_flips, three_replicas
from loopback import ROUTE, chat_request, listening, metric_total
from measures import never_learnt

FLIPS = 20
ANSWER_TOKENS = 24
# Statistics count a prompt once, so without probes no question may come twice.
QUESTIONS = {"probes": 25, "text": 200}
HARMFUL_REGRET = 5  # Nats, as in the lab.
# A fault is missed if its replica has given so many answers and still serves.
PATIENCE = {"probes": 600, "text": 20, "harmless": 60}
# A GPU serves a hundred times the tokens between two ticks, so traffic sets the pace here.
PROBES = "--probe-every", 600
RESTARTS = [
    Fault("Rope scale 0.25", flags=["--rope-freq-scale", 0.25]),
    Fault("Wrong rope base", flags=["--rope-freq-base", 10000]),
    Fault("Wrong chat template", flags=["--chat-template", "llama2", "--no-jinja"]),
    Fault("4-bit cache", flags=["-ctk", "q4_0", "-ctv", "q4_0"]),
    Fault("4-bit weights", kind="Q4_0"),
    Fault("16-bit weights", kind="F16"),
]


@cache
def questions() -> list[str]:
    prompts = sorted({r["prompt"] for r in never_learnt()["AlpacaEval"] if len(r["prompt"]) < 120})
    random.Random(0).shuffle(prompts)
    return prompts


def traffic(seed: int, count: int = QUESTIONS["probes"]) -> Iterator[Record]:
    """Short questions under an application's system prompt, which the servers cache."""
    examples = [r["input"] for r in read_records(DATASETS / "prompts" / "chat.jsonl")][:20]
    system = "You are a helpful assistant. People ask you things like these:\n" + "\n".join(
        examples
    )
    for question in cycle(random.Random(seed).sample(questions()[-count:], count)):
        request = chat_request(question, temperature=0, max_tokens=ANSWER_TOKENS)
        request["messages"].insert(0, {"role": "system", "content": system})
        yield request


def regret_meter() -> Callable[[Record, str], float]:
    """How much less the healthy model likes an answer than its own choices, in nats."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
    model: Any = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")

    def regret(request: Record, answer: str) -> float:
        start = tokenizer.apply_chat_template(
            request["messages"], add_generation_prompt=True, tokenize=False
        )
        written = tokenizer.encode(answer) or [tokenizer.eos_token_id]
        with torch.inference_mode():
            ids = torch.tensor([tokenizer.encode(start) + written[:-1]])
            logits = model(ids, logits_to_keep=len(written)).logits[0]
        return float((logits.max(-1).values - logits[range(len(written)), written]).sum())

    return regret


def find_faults(victim: Llama) -> list[tuple[Fault, bool]]:
    """Each with whether it harms one of three answers. No part of cled has a say in that."""
    if (kept := FILES / "faults.json").exists():
        return [(Fault(**fault), harms) for fault, harms in json.loads(kept.read_text())]
    regret = regret_meter()
    requests = [
        chat_request(one, temperature=0, max_tokens=ANSWER_TOKENS) for one in questions()[:3]
    ]

    def harms(fault: Fault) -> bool:
        victim.damage(fault)
        harmful = any(regret(one, victim.answer(one)) >= HARMFUL_REGRET for one in requests)
        victim.repair(fault, restarts=False)
        return harmful

    assert not harms(Fault("None")), "the healthy model counts as harmed"
    table = [*(next(random_flips([bit], bit)) for bit in (12, 13, 14)), *RESTARTS]
    faults = [(fault, harms(fault)) for fault in table]
    faults += [(one, True) for one in islice(filter(harms, random_flips([12, 13, 14], 2)), FLIPS)]
    kept.write_text(json.dumps([(vars(fault), harmful) for fault, harmful in faults]))
    return faults


class Guard:
    """cled before the replicas, which it calls r0, r1 and r2."""

    def __init__(self, port: int) -> None:
        self.port, self.ever_out = port, set[str]()

    def total(self, metric: str) -> float:
        return metric_total(self.port, metric)

    def sick(self) -> set[str]:
        sick = {row["name"] for row in fetch(self.port, "/cled/counts")[1] if row["sick"]}
        self.ever_out |= sick
        return sick


@contextmanager
def guarding(
    replicas: Sequence[str], *flags: object, backend: str = "llama.cpp"
) -> Iterator[Guard]:
    # The port stays bound, or one of many that start at once could be given it too.
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    guard = Guard(holder.getsockname()[1])
    named = [f"--upstream={url},name=r{i}" for i, url in enumerate(replicas)]
    command = BUILD / "cled", "serve", "--port", guard.port, "--backend", backend, *named, *flags
    with holder, listening(guard.port, *command):
        while "--no-probes" not in flags and guard.total("probes_total") < 4 * len(replicas):
            time.sleep(0.1)
        yield guard


@dataclass
class Trial:
    taken_out: bool = False
    delivered: int = 0  # Every answer of the damaged replica counts as bad.
    failed: int = 0
    healthy_out: int = 0


def run_trial(memos: Sequence[Memo], fault: Fault, way: str, patience: int, seed: int) -> Trial:
    trial, victim = Trial(), memos[0].llama
    # In one order, the healthy replicas have fewer answers to compute.
    requests = traffic(seed if way == "probes" else 0, QUESTIONS[way])
    # Probes must meet the restart itself, and statistics need a past.
    replicas = [(victim if way == "probes" else memos[0]).url, *(one.url for one in memos[1:])]
    flags, before = (PROBES, 0) if way == "probes" else (["--no-probes"], 120)
    with guarding(replicas, *flags) as guard, ThreadPoolExecutor(1) as aside:

        def answers() -> int:
            return int(fetch(guard.port, "/cled/counts")[1][0]["answers"])

        for request in islice(requests, before):
            fetch(guard.port, ROUTE, request)
        memos[0].healthy, most = False, answers() + patience
        damaging = aside.submit(victim.damage, fault)
        if way == "text":
            damaging.result()
        for request in islice(requests, 5000):
            time.sleep(0.05)
            if "r0" in guard.sick() or max(answers(), trial.failed) >= most:
                break
            try:
                trial.delivered += fetch(guard.port, ROUTE, request)[0]["X-Cled-Replica"] == "r0"
            except OSError:
                trial.failed += 1
        damaging.result()
        trial.taken_out, trial.healthy_out = "r0" in guard.sick(), len(guard.ever_out - {"r0"})
    victim.repair(fault)
    memos[0].healthy = True
    return trial


def run_trials(way: str) -> None:
    trials, healthy_out = list[Trial](), 0
    with three_replicas() as replicas:
        print(f"| With {way} | Taken out | Its answers delivered | Failed requests |")
        print("| --- " * 4 + "|")
        memos = list(map(Memo, replicas))
        for seed, (fault, harms) in enumerate(find_faults(replicas[0])):
            if not harms and (way == "text" or fault.flip):
                print(f"| {fault.name} (harmless) | Not run | | |", flush=True)
                continue
            trial = run_trial(memos, fault, way, PATIENCE[way if harms else "harmless"], seed)
            trials += [trial] * harms
            healthy_out += trial.healthy_out
            cells = f"{'yes' if trial.taken_out else 'no'} | {trial.delivered} | {trial.failed}"
            print(f"| {fault.name}{'' if harms else ' (harmless)'} | {cells} |", flush=True)
    delivered = [one.delivered for one in trials]
    print(
        f"\n{sum(one.taken_out for one in trials)} of {len(trials)} harmful faults were taken "
        f"out, and {healthy_out} healthy replicas. Answers delivered from the damaged one: "
        f"median {median(delivered):g}, mean {mean(delivered):.1f}, worst {max(delivered)}.\n"
    )


def with_probes() -> None:
    run_trials("probes")


def with_text_alone() -> None:
    run_trials("text")


def healthy(requests: int = 3000) -> None:
    """What probes cost while nothing is wrong."""
    with (
        three_replicas() as replicas,
        guarding([Memo(one).url for one in replicas], *PROBES) as guard,
    ):
        at_start = {name: guard.total(name) for name in ("probes_total", "probe_tokens_total")}

        def usage_of(request: Record) -> Record:
            time.sleep(0.05)
            guard.sick()
            return dict(fetch(guard.port, ROUTE, request)[1]["usage"])

        with ThreadPoolExecutor(4) as clients:
            usages = list(clients.map(usage_of, islice(traffic(0), requests)))
        probes, tokens = (guard.total(name) - before for name, before in at_start.items())
        reruns = guard.total("reruns_total")
    total, written = (
        sum(one[name] for one in usages) for name in ("total_tokens", "completion_tokens")
    )
    cached = sum(one["prompt_tokens_details"]["cached_tokens"] for one in usages)
    print(
        f"{requests} requests of {total / requests:.0f} tokens: {len(guard.ever_out)} healthy "
        f"replicas taken out, and {reruns:g} re-runs. After {at_start['probe_tokens_total']:g} "
        f"tokens at the start, {probes:g} probes took {tokens / total:.2%} of all tokens, "
        f"{tokens / (total - cached):.2%} of those that no cache held, and "
        f"{probes / written:.2%} of those written.\n"
    )


def distances() -> None:
    """What `cled probe` finds, with log-probabilities and with text."""
    with three_replicas() as replicas:
        victim, full, text = replicas[0], FILES / "baseline.json", FILES / "baseline-text.json"
        records_of("cled", "probe", victim.url, "--save", full, "--json")
        text.write_text(json.dumps(json.loads(full.read_text()) | {"odds": []}))

        def row(name: str, harms: bool, replica: Llama) -> list[object]:
            cells: list[object] = [name, "yes" if harms else "no"]
            for file, form in ((full, "{:.2f}"), (text, "{:.0%}")):
                (report,) = records_of("cled", "probe", replica.url, "--baseline", file, "--json")
                found = report["replicas"][0]
                cells.append(f"{form.format(found['distance'] or 0)}, {found['verdict']}")
            return cells

        def rows() -> Iterator[list[object]]:
            for name, replica in zip(
                ("The same again", "Smaller batches", "No flash attention"), replicas, strict=True
            ):
                yield row(name, False, replica)
            for fault, harms in find_faults(victim)[:-FLIPS]:
                victim.damage(fault)
                yield row(fault.name, harms, victim)
                victim.repair(fault, restarts=False)

        print_table(["Replica", "Harms", "Nats", "Short answers that differ"], rows())
