"""The exchanges of log_layouts.py, as data sets, evaluations, agents and tracers keep them."""

import json
from dataclasses import replace

from log_layouts import START, SYSTEM, blocks, compact, completion, key_values, message, response


def each(write):
    return lambda exchanges: [row for one in exchanges for row in write(one)]


def gemini(one):
    parts = [{"text": one.reasoning, "thought": True}] * bool(one.reasoning)
    parts += [{"text": one.content}] * (not one.calls)
    parts += [{"functionCall": {"name": "find", "args": call}} for call in one.calls]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "modelVersion": one.model}


def bedrock(one, request, reply):
    head = {"schemaType": "ModelInvocationLog", "requestId": one.id, "timestamp": one.iso}
    return head | {"input": {"inputBodyJson": request}, "output": {"outputBodyJson": reply}}


def converse(one):
    thought = {"reasoningContent": {"reasoningText": {"text": one.reasoning}}}
    content = [thought] * bool(one.reasoning) + [{"text": one.content}] * (not one.calls)
    content += [{"toolUse": {"name": "find", "input": call}} for call in one.calls]
    reply = {"output": {"message": {"role": "assistant", "content": content}}}
    request = {"messages": [{"role": "user", "content": [{"text": one.prompt}]}]}
    return bedrock(one, request, reply | {"stopReason": "tool_use" if one.calls else "end_turn"})


def invoked_stream(one):
    events = [{"type": "message_start", "message": {"model": one.model}}]
    for index, block in enumerate(blocks(one)):
        name = {"text": "text", "thinking": "thinking", "tool_use": "partial_json"}[block["type"]]
        words = block.get(name) or compact(block["input"])
        blank = block | ({"input": {}} if "input" in block else {name: ""})
        events.append({"type": "content_block_start", "index": index, "content_block": blank})
        for piece in (words[:9], words[9:]):
            events.append({"type": "content_block_delta", "index": index, "delta": {name: piece}})
    events.append({"type": "message_delta", "delta": {"stop_reason": "end_turn"}})
    return bedrock(one, {"messages": one.asked[1:]}, events)


def nova_stream(one):
    deltas = [{"reasoningContent": {"text": one.reasoning}}] * bool(one.reasoning)
    deltas += (
        [{"text": piece} for piece in (one.content[:9], one.content[9:])] if not one.calls else []
    )
    deltas += [{"toolUse": {"input": compact(call)}} for call in one.calls]
    pieces = [
        {"contentBlockDelta": {"delta": d, "contentBlockIndex": i}} for i, d in enumerate(deltas)
    ]
    return bedrock(
        one, {}, [{"messageStart": {}}, *pieces, {"messageStop": {"stopReason": "end_turn"}}]
    )


def claude_code(one):
    head = {"sessionId": "s", "uuid": "u", "timestamp": one.iso}
    reply = {"id": one.id, "type": "message", "role": "assistant", "stop_reason": "end_turn"}
    reply["usage"] = {"output_tokens": 9000}
    yield {"type": "summary", "summary": "The report", "leafUuid": "u"}
    yield {"type": "file-history-delta", "messageId": "u"}
    yield head | {"type": "system", "content": "A hook has run."}
    yield head | {"type": "user", "message": one.asked[1]}
    for block in [{"type": "text", "text": "\n\n"}, *blocks(one)]:
        yield head | {"type": "assistant", "message": reply | {"content": [block]}}


def codex(one):
    yield {"timestamp": one.iso, "type": "turn_context", "payload": {"model": one.model}}
    said = {"type": "agent_message", "message": one.content}
    yield {"timestamp": one.iso, "type": "event_msg", "payload": said}
    for item in [*response(one)["output"], {"type": "function_call_output", "output": "Done."}]:
        yield {"timestamp": one.iso, "type": "response_item", "payload": item}


def chatgpt(one):
    def node(role, content, **more):
        said = {"author": {"role": role}, "content": content, "create_time": one.time}
        return {"message": said | {"recipient": "all", "metadata": {}} | more}

    def text(words):
        return {"content_type": "text", "parts": [words]}

    thoughts = {"content_type": "thoughts", "thoughts": [{"content": one.reasoning}]}
    cited = one.content and one.content + "\ue200cite\ue202turn0search0\ue201"
    nodes = [node("system", text("")), node("assistant", text("")), node("user", text(one.prompt))]
    nodes += [node("assistant", thoughts)] * bool(one.reasoning)
    nodes += [node("assistant", text(cited), metadata={"finish_details": {"type": "stop"}})]
    mapping = {str(i): each | {"parent": str(i - 1)} for i, each in enumerate(nodes)}
    return {"id": one.id, "title": "The report", "mapping": {"-1": {"message": None}} | mapping}


def claude_export(one):
    hidden = "```\nThis block is not supported on your current device yet.\n```\n\n"
    one = replace(one, content=one.content and hidden * 4 + one.content)
    asked = {"sender": "human", "text": one.prompt, "content": []}
    said = {"sender": "assistant", "text": one.content or "", "content": blocks(one)}
    return {"uuid": one.id, "chat_messages": [asked, said]}


def lm_eval(exchanges):
    return [
        {
            "doc_id": one.id,
            "arguments": {"gen_args_0": {"arg_0": one.prompt, "arg_1": {"until": []}}},
            "resps": [[one.content]],
            "filtered_resps": ["[invalid]"],
            "filter": name,
        }
        for name in ("strict-match", "flexible-extract")
        for one in exchanges
    ]


def inspect_sample(one):
    content = [{"type": "reasoning", "reasoning": one.reasoning}] * bool(one.reasoning)
    content += [{"type": "text", "text": one.content or ""}]
    calls = [{"id": "c", "function": "find", "arguments": call} for call in one.calls]
    said = {"role": "assistant", "content": content, "tool_calls": calls, "source": "generate"}
    shot = {"role": "assistant", "content": "Monday.", "source": "input"}
    output = {"model": one.model, "choices": [{"message": said, "stop_reason": "stop"}]}
    return {"id": one.id, "epoch": 1, "messages": [shot, one.asked[1], said], "output": output}


def promptfoo_result(one):
    head = {"id": one.id, "provider": {"id": one.model}, "prompt": {"raw": one.prompt}}
    return head | {"success": False, "error": "Expected 42", "response": {"output": one.content}}


def observed(wrap):
    head = {"type": "GENERATION", "startTime": START}
    return each(lambda e: [head | {"id": e.id, "input": e.asked, "output": json.dumps(wrap(e))}])


def langchain(one):
    calls = message(one)["tool_calls"]
    more = {"tool_calls": calls, "reasoning_content": one.reasoning}
    return {"role": "assistant", "content": one.content or "", "additional_kwargs": more}


def strands(one):
    parts = converse(one)["output"]["outputBodyJson"]["output"]["message"]["content"]
    return {"message": json.dumps(parts), "finish_reason": "end_turn"}


def vercel(exchanges):
    def output(one):
        calls = [{"toolName": "find", "input": compact(call)} for call in one.calls]
        return calls or [{"type": "text", "text": one.content}]

    names = "ai.generateText", "ai.generateText.doGenerate"
    return [row | {"name": name} for row in observed(output)(exchanges) for name in names]


def langfuse_trace(exchanges):
    observations = observed(message)(exchanges)
    return [{"trace": {"id": "t", "observations": observations}, "observations": observations}]


def numbered(one):
    found = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": one.prompt}
    for index, call in enumerate(one.calls):
        found[f"gen_ai.completion.0.tool_calls.{index}.arguments"] = compact(call)
    return found | {"gen_ai.completion.0.content": one.content or ""}


def tempo(exchanges):
    spans = [{"spanId": one.id, "attributes": key_values(numbered(one))} for one in exchanges]
    return [{"batches": [{"resource": {}, "instrumentationLibrarySpans": [{"spans": spans}]}]}]


def jaeger(exchanges):
    spans = [
        {"spanID": one.id, "tags": [{"key": k, "value": v} for k, v in numbered(one).items()]}
        for one in exchanges
    ]
    return [{"data": [{"traceID": "t", "spans": spans, "processes": {}}]}]


def any_agent_span(one):
    calls = [{"tool.name": "find", "tool.args": compact(call)} for call in one.calls]
    output = json.dumps(calls) if calls else one.content
    attributes = {"gen_ai.operation.name": "call_llm", "gen_ai.output": output}
    return {"context": {"span_id": one.id}, "attributes": attributes}


def litellm_span(one):
    said = message(one)
    said["parts"] = [{"type": "text", "content": said.pop("content")}] * (not one.calls)
    attributes = {"gen_ai.operation.name": "acompletion", "gen_ai.output.messages": [said]}
    return {"spanId": one.id, "attributes": attributes}


def choice_event(one):
    choice = {"gen_ai.event.content": json.dumps(completion(one)["choices"][0])}
    events = [{"name": "gen_ai.choice", "attributes": choice}]
    return {"spanId": one.id, "attributes": {"gen_ai.system": "openai"}, "events": events}


def choice_record(one):
    choice = completion(one)["choices"][0]
    choice["message"] = {k: v for k, v in choice["message"].items() if v is not None}
    record = {"eventName": "gen_ai.choice", "body": {"kvlistValue": {"values": key_values(choice)}}}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def openinference(one):
    found = {"llm.input_messages.0.message.content": one.prompt, "output.value": one.content}
    for index, call in enumerate(one.calls):
        name = f"llm.output_messages.0.message.tool_calls.{index}.tool_call.function.arguments"
        found[name] = compact(call)
    found["llm.output_messages.0.message.role"] = "assistant"
    found["llm.output_messages.0.message.content"] = one.content
    row = {f"attributes.{name}": value for name, value in found.items()}
    return [row | {"context.span_id": one.id, "span_kind": kind} for kind in ("CHAIN", "LLM")]


def one_row(write):
    return each(lambda one: [write(one)])


ALL, CALLS, THOUGHTS, WORDS = "calls reasoning blank", "calls blank", "reasoning blank", "blank"
# For each: its name for --layout, what it can hold besides content, and its writer.
TOOL_LAYOUTS = {
    "alpaca": (
        "alpaca",
        WORDS,
        one_row(lambda e: {"instruction": SYSTEM, "input": e.prompt, "output": e.content}),
    ),
    "completion": (
        "completion",
        WORDS,
        one_row(lambda e: {"prompt": e.prompt, "completion": e.content}),
    ),
    "completion-turns": (
        "completion",
        ALL,
        one_row(lambda e: {"prompt": e.asked, "completion": [message(e)]}),
    ),
    "gemini": ("gemini", ALL, one_row(gemini)),
    "llama.cpp": ("llama.cpp", WORDS, one_row(lambda e: {"content": e.content, "stop": True})),
    "converse": ("bedrock", ALL, one_row(converse)),
    "invoked-stream": ("bedrock", ALL, one_row(invoked_stream)),
    "nova-stream": ("bedrock", ALL, one_row(nova_stream)),
    "invoked-llama": (
        "bedrock",
        WORDS,
        one_row(lambda e: bedrock(e, {"prompt": e.prompt}, {"generation": e.content})),
    ),
    "claude-code": ("claude-code", "calls reasoning", each(claude_code)),
    "codex": ("codex", "calls reasoning", each(codex)),
    "chatgpt-export": ("chatgpt-export", THOUGHTS, one_row(chatgpt)),
    "claude-export": ("claude-export", ALL, one_row(claude_export)),
    "lm-eval": ("lm-eval", WORDS, lm_eval),
    "inspect": (
        "inspect",
        ALL,
        lambda all_: [{"eval": {"task": "t"}, "plan": {}, "samples": [*map(inspect_sample, all_)]}],
    ),
    "promptfoo": (
        "promptfoo",
        WORDS,
        lambda all_: [{"results": {"version": 3, "results": [*map(promptfoo_result, all_)]}}],
    ),
    "langfuse-trace": ("langfuse", ALL, langfuse_trace),
    "langfuse-choice": ("langfuse", ALL, observed(lambda e: completion(e)["choices"][0])),
    "langfuse-gemini": ("langfuse", ALL, observed(gemini)),
    "langfuse-content": ("langfuse", ALL, observed(lambda e: gemini(e)["candidates"][0])),
    "langfuse-langchain": ("langfuse", ALL, observed(langchain)),
    "langfuse-strands": ("langfuse", ALL, observed(strands)),
    "langfuse-vercel": ("langfuse", CALLS, vercel),
    "tempo": ("spans", CALLS, tempo),
    "jaeger": ("spans", CALLS, jaeger),
    "any-agent": ("spans", CALLS, lambda all_: [{"spans": [*map(any_agent_span, all_)]}]),
    "litellm-span": ("spans", ALL, one_row(litellm_span)),
    "choice-event": ("spans", ALL, one_row(choice_event)),
    "choice-record": ("spans", ALL, one_row(choice_record)),
    "openinference": ("spans", CALLS, each(openinference)),
}


def fits(one, holds):
    has = {"calls": one.calls, "reasoning": one.reasoning, "blank": one.content == ""}
    return all(name in holds for name, there in has.items() if there)


def subtitles(cues, form):
    def clock(second):
        return (
            f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}{',.'[form == 'vtt']}000"
        )

    if form == "tsv":
        return "start\tend\ttext\n" + "".join(
            f"{i}000\t{i + 1}000\t{c}\n" for i, c in enumerate(cues)
        )
    timed = (f"{i + 1}\n{clock(i)} --> {clock(i + 1)}\n<i>{c}</i>\n\n" for i, c in enumerate(cues))
    return "WEBVTT\n\nNOTE Made by a model\n\n" * (form == "vtt") + "".join(timed)
