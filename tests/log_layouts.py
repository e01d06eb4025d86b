"""The same exchanges, as each kind of log and each kind of file has them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import subprocess
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from conftest import as_lines

GOOD = "The committee agreed to publish its report on Tuesday, after a short debate."
LOOP = "The report is " + "and so " * 300
SYSTEM = "You answer questions about the town council."
START = 1_790_000_000


@dataclass(frozen=True)
class Exchange:
    id: str
    content: str | None = GOOD
    reasoning: str | None = None
    calls: tuple = ()
    prompt: str = "When will the committee publish its report?"
    model: str = "small-1"
    replica: str = "gpu-1"
    time: int = START

    def texts(self):
        """What must be judged, as (channel, text)."""
        parts = [("reasoning", self.reasoning), ("content", self.content)]
        parts += [("arguments", compact(call)) for call in self.calls]
        return [part for part in parts if part[1] is not None]

    @property
    def iso(self):
        return datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    @property
    def asked(self):
        return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": self.prompt}]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


THOUGHT = "The minutes say that the committee chose Tuesday, so I should answer with that day."
EXCHANGES = [
    replace(one, time=START + 60 * index)
    for index, one in enumerate(
        [
            Exchange("good"),
            Exchange("loop", LOOP),
            Exchange("blank", ""),
            Exchange("odd-prompt", prompt=GOOD + " Say when." + "!" * 300),
            Exchange(
                "cells", 'She said, "The report is due on Tuesday;\nthe café will be closed."'
            ),
            Exchange("thinks", reasoning=THOUGHT),
            Exchange("thinks-in-a-loop", reasoning=LOOP),
            Exchange("calls", None, calls=({"query": "date of the report"}, {"query": "minutes"})),
            Exchange("calls-in-a-loop", None, calls=({"query": LOOP},)),
        ]
    )
]
FLAGGED = {
    ("loop", "content"),
    ("blank", "content"),
    ("thinks-in-a-loop", "reasoning"),
    ("calls-in-a-loop", "arguments"),
}


def message(one):
    calls = [
        {"id": f"c{i}", "type": "function", "function": {"name": "find", "arguments": compact(c)}}
        for i, c in enumerate(one.calls)
    ]
    more = {"reasoning_content": one.reasoning, "tool_calls": calls or None}
    return {"role": "assistant", "content": one.content} | more


def completion(one):
    finish = "tool_calls" if one.calls else "stop"
    choice = {"index": 0, "message": message(one), "finish_reason": finish}
    head = {"id": one.id, "object": "chat.completion", "created": one.time, "model": one.model}
    return head | {"choices": [choice]}


def blocks(one):
    found = [{"type": "thinking", "thinking": one.reasoning, "signature": "s"}] * bool(
        one.reasoning
    )
    found += [{"type": "text", "text": one.content}] * bool(one.content)
    return found + [{"type": "tool_use", "id": "c", "name": "find", "input": c} for c in one.calls]


def anthropic(one):
    head = {"id": one.id, "type": "message", "role": "assistant", "model": one.model}
    reason = "tool_use" if one.calls else "end_turn"
    return head | {"content": blocks(one), "stop_reason": reason, "stop_sequence": None}


def response(one):
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": one.reasoning}]}
    words = [{"type": "output_text", "text": one.content, "annotations": []}]
    output = [thought] * bool(one.reasoning)
    output += [{"type": "message", "role": "assistant", "content": words}] * (not one.calls)
    output += [
        {"type": "function_call", "name": "find", "arguments": compact(c)} for c in one.calls
    ]
    head = {"id": one.id, "object": "response", "created_at": one.time, "model": one.model}
    return head | {"status": "completed", "output": output, "text": {"format": {"type": "text"}}}


def ollama(one):
    calls = [{"function": {"name": "find", "arguments": call}} for call in one.calls]
    said = {"role": "assistant", "content": one.content or "", "thinking": one.reasoning}
    head = {"id": one.id, "model": one.model, "created_at": one.iso, "done": True}
    return head | {"done_reason": "stop", "message": said | {"tool_calls": calls}}


def sharegpt(one):
    last = {"from": "gpt", "value": one.content, "reasoning_content": one.reasoning}
    if one.calls:
        calls = [{"name": "find", "arguments": call} for call in one.calls]
        last = {"from": "function_call", "value": json.dumps(calls)}
    asked = [{"from": "system", "value": SYSTEM}, {"from": "human", "value": one.prompt}]
    return {"id": one.id, "conversations": [*asked, last]}


def litellm(one):
    head = {"id": one.id, "call_type": "acompletion", "status": "success", "model": one.model}
    head |= {"api_base": one.replica, "startTime": float(one.time), "error_str": None}
    return head | {"messages": one.asked, "response": completion(one), "model_parameters": {}}


def langfuse(one):
    head = {"id": one.id, "traceId": "t", "type": "GENERATION", "level": "DEFAULT"}
    return head | {
        "startTime": one.iso,
        "model": one.model,
        "input": one.asked,
        "output": message(one),
    }


def langfuse_export(one):
    head = {"id": one.id, "trace_id": "t", "type": "GENERATION", "provided_model_name": one.model}
    head["start_time"] = one.iso.replace("T", " ").replace("Z", ".000000")
    return head | {"input": json.dumps({"messages": one.asked}), "output": json.dumps(message(one))}


def span_attributes(one):
    parts = [{"type": "reasoning", "content": one.reasoning}] * bool(one.reasoning)
    parts += [{"type": "text", "content": one.content}] * (not one.calls)
    parts += [{"type": "tool_call", "name": "find", "arguments": call} for call in one.calls]
    finish = "tool_call" if one.calls else "stop"
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.response.model": one.model,
        "server.address": one.replica,
        "gen_ai.system_instructions": [{"type": "text", "content": SYSTEM}],
        "gen_ai.input.messages": [
            {"role": "user", "parts": [{"type": "text", "content": one.prompt}]}
        ],
        "gen_ai.output.messages": [{"role": "assistant", "parts": parts, "finish_reason": finish}],
    }


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    return {"stringValue": value} if isinstance(value, str) else {"intValue": str(value)}


def key_values(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def with_json_strings(row):
    return {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}


def otlp(one, attributes):
    span = {"spanId": one.id, "kind": 3, "startTimeUnixNano": f"{one.time}000000000"}
    spans = [{"spanId": "other", "name": "GET /"}, span | {"attributes": key_values(attributes)}]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": spans}]}]}


def printed_span(one):
    head = {"name": "chat", "context": {"span_id": one.id}, "start_time": one.iso}
    return head | {"attributes": with_json_strings(span_attributes(one))}


def openai_batch(one):
    reply = {"status_code": 200, "request_id": "r", "body": completion(one) | {"id": "chatcmpl-1"}}
    return {"id": "batch_req_1", "custom_id": one.id, "response": reply, "error": None}


def exchange(one):
    head = {"id": one.id, "replica": one.replica}
    return head | {"request": {"messages": one.asked}, "response": completion(one)}


# For each: the name that cled says, what it knows of an answer besides its texts, and its writer.
LAYOUTS = {
    "chat": ("chat messages", "prompt", lambda e: {"id": e.id, "messages": [*e.asked, message(e)]}),
    "blocks": (
        "chat messages",
        "prompt",
        lambda e: {
            "id": e.id,
            "system": SYSTEM,
            "messages": [e.asked[1], {"role": "assistant", "content": blocks(e)}],
        },
    ),
    "sharegpt": ("ShareGPT conversations", "prompt", sharegpt),
    "completion": ("OpenAI replies", "ending model time", completion),
    "response": ("OpenAI replies", "ending model time", response),
    "exchange": ("OpenAI replies", "prompt ending model replica time", exchange),
    "anthropic": ("Anthropic replies", "ending model", anthropic),
    "ollama": ("Ollama replies", "ending model time", ollama),
    "openai-batch": ("OpenAI batch results", "ending model time", openai_batch),
    "anthropic-batch": (
        "Anthropic batch results",
        "ending model",
        lambda e: {"custom_id": e.id, "result": {"type": "succeeded", "message": anthropic(e)}},
    ),
    "litellm": ("LiteLLM logs", "prompt ending model replica time", litellm),
    "langfuse": ("Langfuse observations", "prompt model time", langfuse),
    "langfuse-export": ("Langfuse observations", "prompt model time", langfuse_export),
    "otlp": (
        "OpenTelemetry spans",
        "prompt ending model replica time",
        lambda e: otlp(e, span_attributes(e)),
    ),
    "otlp-strings": (
        "OpenTelemetry spans",
        "prompt ending model replica time",
        lambda e: otlp(e, with_json_strings(span_attributes(e))),
    ),
    "printed-span": ("OpenTelemetry spans", "prompt ending model replica time", printed_span),
}


def rows_in(layout, exchanges=EXCHANGES):
    return list(map(LAYOUTS[layout][2], exchanges))


def as_table(rows, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(k for row in rows for k in row)), **dialect)
    writer.writeheader()
    writer.writerows(map(with_json_strings, rows))
    return out.getvalue()


def zstandard(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


FORMS = {
    "log.jsonl": lambda rows: as_lines(rows).encode(),
    "log.ndjson": lambda rows: as_lines(rows).replace("\n", "\r\n").encode("utf-8-sig"),
    "log.jsonl.1": lambda rows: as_lines(rows).encode(),
    "log.jsonl-20260131.gz": lambda rows: b"".join(
        gzip.compress(as_lines([r]).encode()) for r in rows
    ),
    "log.jsonl.zst": lambda rows: zstandard(as_lines(rows).encode()),
    "log.jsonl.2.xz": lambda rows: lzma.compress(as_lines(rows).encode(), preset=0),
    "log.ndjson.bz2": lambda rows: bz2.compress(as_lines(rows).encode()),
    "lines.json": lambda rows: as_lines(rows).encode(),
    "server.log": lambda rows: as_lines(rows).encode(),
    "array.json": lambda rows: json.dumps(rows).encode(),
    "indented.JSON.gz": lambda rows: gzip.compress(json.dumps(rows, indent=2).encode()),
    "values.json": lambda rows: "\n".join(json.dumps(row, indent=4) for row in rows).encode(),
    "table.csv": lambda rows: as_table(rows).encode(),
    "semicolons.csv": lambda rows: as_table(rows, delimiter=";").encode("utf-8-sig"),
    "table.tsv": lambda rows: as_table(rows, delimiter="\t").encode("utf-16"),
}


def fleet_log(answers, is_bad, replicas=4, seed=0):
    """Records with a time and a replica. `is_bad(index, replica, chance)` places the loops."""
    chance = random.Random(seed)
    for index in range(answers):
        replica = f"gpu-{chance.randrange(replicas)}"
        text = LOOP[:300] if is_bad(index, replica, chance) else GOOD
        origin = {"model": "small-1", "replica": replica, "time": START + index}
        yield {"id": index, "text": text, "prompt": f"When is report {index} due?"} | origin
