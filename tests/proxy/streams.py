"""Reads a stream of any API through its official client, and checks that it is one stream."""

import json
import urllib.request
from dataclasses import dataclass, field

from wires import PROMPT, client_of

WEATHER = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "days": {"type": "array", "items": {"$ref": "#/$defs/day"}},
    },
    "required": ["city"],
    "$defs": {"day": {"type": "object", "required": ["date"]}},
}
TOOLS = {"weather": WEATHER, "clock": {"type": "object", "properties": {}}}


@dataclass
class Got:
    content: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)  # Of names and arguments, as text.
    cut: bool = False
    usage: tuple = ()  # Of the prompt, and of the answer.
    id: str = ""


def request_of(api, prompt=PROMPT, limit=None, tools=False, json_mode=False, **more):
    """`more` holds settings of sampling, or for OpenAI's APIs any field."""
    turns = [{"role": "user", "content": prompt}]
    request = {"model": "m"} | {
        "completions": {"prompt": prompt},
        "ollama_generate": {"prompt": prompt},
        "llama": {"prompt": prompt},
        "responses": {"input": prompt},
    }.get(api, {"messages": turns})
    name = {"responses": "max_output_tokens", "llama": "n_predict"}.get(api, "max_tokens")
    if api.startswith("ollama"):
        request["options"] = more | ({"num_predict": limit} if limit else {})
    else:
        request |= more | ({name: limit or 100_000} if limit or api == "messages" else {})
    functions = [{"name": name, "parameters": schema} for name, schema in TOOLS.items()]
    if tools:
        request["tools"] = {
            "responses": [{"type": "function"} | one for one in functions],
            "messages": [{"name": name, "input_schema": schema} for name, schema in TOOLS.items()],
        }.get(api, [{"type": "function", "function": one} for one in functions])
    if json_mode:
        request |= {
            "chat": {"response_format": {"type": "json_object"}},
            "responses": {"text": {"format": {"type": "json_object"}}},
            "messages": {"output_config": {"format": {"type": "json_schema", "schema": WEATHER}}},
            "llama": {"json_schema": WEATHER},
        }.get(api, {"format": "json"})
    return request


def read_chunks(chunks, got):
    ids, reasons, calls = set(), [], {}
    for chunk in chunks:
        ids.add((chunk.id, chunk.model))
        if chunk.usage and chunk.usage.total_tokens:  # Ollama puts zeros on every completion.
            assert not got.usage
            got.usage = chunk.usage.prompt_tokens, chunk.usage.completion_tokens
            assert chunk.usage.total_tokens == sum(got.usage)
        for choice in chunk.choices:
            assert not reasons
            reasons += [choice.finish_reason] * bool(choice.finish_reason)
            said = choice.delta.to_dict() if hasattr(choice, "delta") else {"content": choice.text}
            got.content += said.get("content") or ""
            got.reasoning += said.get("reasoning") or said.get("reasoning_content") or ""
            for call in said.get("tool_calls", []):
                whole = calls.setdefault(call["index"], ["", ""])
                whole[0] += call["function"].get("name", "")
                whole[1] += call["function"].get("arguments", "")
                got.calls = list(map(tuple, calls.values()))
        yield
    assert len(ids) == len(reasons) == 1
    got.cut = reasons == ["length"]


def read_chat(url, request, got):
    create = client_of("openai", url).chat.completions.create
    yield from read_chunks(
        create(**request, stream=True, stream_options={"include_usage": True}), got
    )


def read_completions(url, request, got):
    create = client_of("openai", url).completions.create
    yield from read_chunks(
        create(**request, stream=True, stream_options={"include_usage": True}), got
    )


def read_responses(url, request, got):
    events = []
    for one in client_of("openai", url).responses.create(**request, stream=True):
        assert one.type != "response.failed"
        events.append(one)
        got.content += one.delta if one.type == "response.output_text.delta" else ""
        got.reasoning += one.delta if one.type == "response.reasoning_text.delta" else ""
        yield
    types = [one.type.removeprefix("response.") for one in events]
    response = events[-1].response
    assert types.count("created") == 1 and types[-1] in ("completed", "incomplete")
    assert response.id == events[0].response.id and response.output_text == got.content
    assert types.count("output_item.added") == len(response.output)
    done = [one.item for one in events if one.type == "response.output_item.done"]
    assert [item.id for item in done] == [item.id for item in response.output]
    texts = [one.text for one in events if one.type == "response.output_text.done"]
    assert "".join(texts) == got.content and len(texts) <= 1
    if events[0].sequence_number is not None:  # llama.cpp numbers nothing.
        assert [one.sequence_number for one in events] == list(range(len(events)))
        for one in events:
            assert not hasattr(one, "item_id") or done[one.output_index].id == one.item_id
    got.calls = [(one.name, one.arguments) for one in done if one.type == "function_call"]
    got.usage = response.usage.input_tokens, response.usage.output_tokens
    assert response.usage.total_tokens == sum(got.usage)
    got.cut, got.id = types[-1] == "incomplete", response.id


def read_messages(url, request, got):
    types, open_block = [], None
    fields = {name: request.pop(name) for name in ("temperature", "seed") if name in request}
    with client_of("anthropic", url).messages.stream(**request, extra_body=fields) as stream:
        for one in stream:
            types.append(one.type)
            if one.type == "content_block_start":
                assert open_block is None and one.index == types.count(one.type) - 1
                open_block = one.index
            elif one.type.startswith("content_block"):
                assert one.index == open_block
                open_block = None if one.type.endswith("stop") else open_block
            got.content += one.text if one.type == "text" else ""
            got.reasoning += one.thinking if one.type == "thinking" else ""
            yield
        message = stream.get_final_message()
    assert [types.count(f"message_{name}") for name in ("start", "delta", "stop")] == [1, 1, 1]
    assert open_block is None and sum(block.type == "text" for block in message.content) <= 1
    uses = [block for block in message.content if block.type == "tool_use"]
    got.calls = [(use.name, json.dumps(use.input)) for use in uses]
    got.cut, usage = message.stop_reason == "max_tokens", message.usage
    got.usage = usage.input_tokens + (usage.cache_read_input_tokens or 0), usage.output_tokens


def read_lines(lines, got):
    for line in lines:
        assert not got.usage
        said = getattr(line, "message", line)
        got.content += said.content if said is not line else line.response
        got.reasoning += said.thinking or ""
        for call in getattr(said, "tool_calls", None) or []:
            got.calls.append((call.function.name, json.dumps(call.function.arguments)))
        if line.done:
            got.cut = line.done_reason == "length"
            got.usage = line.prompt_eval_count, line.eval_count
        yield
    assert got.usage


def read_ollama_chat(url, request, got):
    return read_lines(client_of("ollama", url).chat(**request, stream=True), got)


def read_ollama_generate(url, request, got):
    return read_lines(client_of("ollama", url).generate(**request, stream=True), got)


def read_llama(url, request, got):
    """This API has no client of its own."""
    data = json.dumps(request | {"stream": True}).encode()
    with urllib.request.urlopen(url + "/completion", data, timeout=60) as lines:
        for chunk in (json.loads(line[6:]) for line in lines if line.startswith(b"data: ")):
            assert not got.usage and "error" not in chunk
            got.content += chunk["content"]
            if chunk["stop"]:
                got.cut = chunk["stop_type"] == "limit"
                got.usage = chunk["tokens_evaluated"], chunk["tokens_predicted"]
            yield
    assert got.usage


def streamed(api, server, gate=None, got=None, **request):
    """Opens `gate` once any text has come. `got` shows what had, if the client raises."""
    got = got or Got()
    for _ in globals()[f"read_{api}"](server.url, request_of(api, **request), got):
        if gate and (got.content or got.reasoning or got.calls):
            gate.set()
    return got
