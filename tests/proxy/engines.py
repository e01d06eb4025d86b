"""Scripted vLLM, SGLang, llama.cpp and Ollama, which continue an answer only when asked as the real
ones must be. A token is a word with the space before it."""

import itertools
import json
from dataclasses import dataclass, field

from servers import taking_asides
from wires import PROMPT, event, pieces

STORY = (
    "The harbour was rebuilt in the spring, and the first ferries returned by June. Local traders "
    "say that business has doubled since then, although parking is still scarce. The council plans "
    "a second pier next year, with room for fishing boats and a small market on Saturdays. Not "
    "everyone is pleased. Residents of the old town worry about noise, and the sailing club fears "
    "that it will lose its moorings. A public meeting in October should settle most of these "
    "questions, and the engineers hope to begin work before the winter storms arrive."
)
OPENING = STORY[: STORY.index(" Residents")]
THOUGHT = (
    "The user wants to know about the harbour. I should cover the rebuilding first, then what it "
    "has meant for local trade, and finally the plans for next year and the objections to them."
)
LOOP = " the" * 150
PROMPT_TOKENS = 9
PADDING = "Read this first. " * 20_000  # Before the prompt, it makes a request large.
PATHS = {
    "chat": "/v1/chat/completions",
    "completions": "/v1/completions",
    "responses": "/v1/responses",
    "messages": "/v1/messages",
    "ollama_chat": "/api/chat",
    "ollama_generate": "/api/generate",
    "llama": "/completion",
}
COMMON = ["chat", "completions", "responses", "messages"]
APIS = {
    "vllm": COMMON,
    "sglang": [*COMMON, "ollama_chat", "ollama_generate"],
    "llama.cpp": [*COMMON, "llama"],
    "ollama": [*COMMON, "ollama_chat", "ollama_generate"],
}
serials = itertools.count()


@dataclass
class Turn:
    """What a model says. `ending` is merged into the event that finishes a chat completion."""

    content: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)
    finish: str = "stop"
    ending: dict = field(default_factory=dict)


def words_in(content):
    return content if isinstance(content, str) else "".join(one.get("text", "") for one in content)


def rendered(turns, closes):
    text = "".join(f"<{turn['role']}>{words_in(turn['content'])}<end>" for turn in turns)
    continues = turns[-1]["role"] == "assistant" and not closes
    return text.removesuffix("<end>") if continues else text + "<assistant>"


def draft_in(api, body, backend, closes):
    """What the model takes to be its answer so far, or None if it is given a new turn."""
    if "prompt" in body:
        rest = body["prompt"].removeprefix(PADDING).removeprefix(PROMPT)
        return None if rest and backend == "ollama" else rest
    turns = body.get("messages") or body["input"]
    if isinstance(turns, str) or turns[-1].get("role") != "assistant":
        return ""
    continues = {
        "llama.cpp": True,
        "ollama": True,
        "sglang": api == "chat" and body.get("continue_final_message"),
        "vllm": body.get("continue_final_message") and body["add_generation_prompt"] is False,
    }.get(backend)
    return words_in(turns[-1]["content"]) if continues and not closes else None


class Reply:
    """One turn in each API: a method of the API's name gives its events."""

    def __init__(self, turn, body, prompt_tokens, batch):
        settings = body.get("options", body)
        names = ("max_tokens", "max_output_tokens", "num_predict", "n_predict")
        limit = next((settings[name] for name in names if name in settings), None)
        parts = [("reasoning", turn.reasoning), ("content", turn.content)]
        parts += [(call, call[1]) for call in turn.calls]
        tokens = [(at, piece) for at, (_, text) in enumerate(parts) for piece in pieces(text)]
        self.cut = turn.finish == "length" or (limit is not None and len(tokens) > limit)
        self.tokens, self.prompt_tokens = len(tokens[:limit]), prompt_tokens
        self.parts = []
        for at, (kind, _) in enumerate(parts):
            said = [piece for owner, piece in tokens[:limit] if owner == at]
            if said or (at > 1 and not self.cut):
                chunks = ["".join(said[i : i + batch]) for i in range(0, len(said), batch)]
                self.parts.append((kind, chunks))
        self.turn, self.body, self.id = turn, body, next(serials)

    def text_of(self, wanted):
        return "".join("".join(chunks) for kind, chunks in self.parts if kind == wanted)

    def choices(self, choices, finish):
        usage = {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.tokens}
        usage["total_tokens"] = sum(usage.values())
        head = {"id": f"chat-{self.id}", "object": "chat.completion.chunk", "model": "m"}
        head["created"] = self.id
        reason = "length" if self.cut else "tool_calls" if self.turn.calls else self.turn.finish
        for choice in [*choices, finish | {"finish_reason": reason} | self.turn.ending]:
            yield head | {"choices": [{"index": 0, "finish_reason": None} | choice]}
        if self.body.get("stream_options", {}).get("include_usage") or not self.body.get("stream"):
            yield head | {"choices": [], "usage": usage}
        yield "[DONE]"

    def chat(self):
        deltas, indices = [{"role": "assistant"}], itertools.count()
        for kind, chunks in self.parts:
            if isinstance(kind, str):
                deltas += [{kind: chunk} for chunk in chunks]
                continue
            index = next(indices)
            start = {"id": f"call-{self.id}-{index}", "type": "function"}
            calls = [start | {"function": {"name": kind[0], "arguments": ""}}]
            calls += [{"function": {"arguments": chunk}} for chunk in chunks]
            deltas += [{"tool_calls": [{"index": index} | call]} for call in calls]
        return self.choices([{"delta": delta} for delta in deltas], {"delta": {}})

    def completions(self):
        return self.choices([{"text": one} for _, all_ in self.parts for one in all_], {"text": ""})

    def messages(self):
        usage = {"input_tokens": self.prompt_tokens, "output_tokens": 0}
        message = {"id": f"msg-{self.id}", "role": "assistant", "model": "m", "content": []}
        yield {"type": "message_start", "message": message | {"type": "message", "usage": usage}}
        for index, (kind, chunks) in enumerate(self.parts):
            name = {"content": "text", "reasoning": "thinking"}.get(kind)
            call = {"type": "tool_use", "id": f"t-{self.id}-{index}", "name": kind[0], "input": {}}
            block = {"type": name, name: ""} if name else call
            yield {"type": "content_block_start", "index": index, "content_block": block}
            delta_type = f"{name or 'input_json'}_delta"
            deltas = [{"type": delta_type, name or "partial_json": chunk} for chunk in chunks]
            deltas += [{"type": "signature_delta", "signature": "signed"}] * (name == "thinking")
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "max_tokens" if self.cut else "tool_use" if self.turn.calls else "end_turn"
        usage = {"output_tokens": self.tokens}
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}

    def response_item(self, index, kind, chunks, output):
        text, item = "".join(chunks), {"id": f"item-{self.id}-{index}", "status": "in_progress"}
        at = {"output_index": index, "item_id": item["id"]}
        if isinstance(kind, str):
            name = "output_text" if kind == "content" else "reasoning_text"
            part, at = {"type": name, "text": "", "annotations": []}, at | {"content_index": 0}
            item |= {"type": "message" if kind == "content" else kind, "content": []}
            item |= {"role": "assistant"} if kind == "content" else {"summary": []}
            done = {"content": [part | {"text": text}]}
            before = [("content_part.added", {"part": part})]
            after = [(f"{name}.done", {"text": text, "logprobs": []})]
            after.append(("content_part.done", {"part": done["content"][0]}))
        else:
            name, done = "function_call_arguments", {"arguments": text}
            item |= {"type": "function_call", "call_id": item["id"], "name": kind[0]}
            item["arguments"] = ""
            before, after = [], [(f"{name}.done", done)]
        output.append(item | done | {"status": "completed"})
        yield "output_item.added", {"output_index": index, "item": item}
        deltas = [(f"{name}.delta", {"delta": chunk, "logprobs": []}) for chunk in chunks]
        yield from ((type_, at | data) for type_, data in before + deltas + after)
        yield "output_item.done", {"output_index": index, "item": output[-1]}

    def responses(self):
        response, output = {"id": f"resp_{self.id}", "object": "response", "output": []}, []
        response["store"] = self.body.get("store", False)
        events = [("created", {"response": response | {"status": "in_progress"}})]
        for index, (kind, chunks) in enumerate(self.parts):
            events += self.response_item(index, kind, chunks, output)
        usage = {"input_tokens": self.prompt_tokens, "output_tokens": self.tokens}
        status = "incomplete" if self.cut else "completed"
        response |= {"status": status, "output": output}
        response["usage"] = usage | {"total_tokens": sum(usage.values())}
        response["incomplete_details"] = {"reason": "max_output_tokens"} if self.cut else None
        for number, (name, data) in enumerate([*events, (status, {"response": response})]):
            yield {"type": f"response.{name}", "sequence_number": number, **data}

    def lines(self, line_of):
        for kind, chunks in self.parts:
            if isinstance(kind, str):
                name = "thinking" if kind == "reasoning" else kind
                yield from (line_of({name: chunk}) | {"done": False} for chunk in chunks)
            else:
                call = {"function": {"name": kind[0], "arguments": json.loads(kind[1] or "{}")}}
                yield line_of({"tool_calls": [call]}) | {"done": False}
        counts = {"prompt_eval_count": self.prompt_tokens, "eval_count": self.tokens}
        yield line_of({}) | {"done": True, "done_reason": "length" if self.cut else "stop"} | counts

    def ollama_chat(self):
        return self.lines(lambda said: {"message": {"role": "assistant", "content": ""} | said})

    def ollama_generate(self):
        return self.lines(lambda said: {"response": said.pop("content", "")} | said)

    def llama(self):
        counts = {"tokens_evaluated": self.prompt_tokens, "tokens_predicted": 0}
        for chunk in (one for _, chunks in self.parts for one in chunks):
            counts["tokens_predicted"] += len(pieces(chunk))
            yield {"content": chunk, "stop": False} | counts
        yield {"content": "", "stop": True, "stop_type": "limit" if self.cut else "eos"} | counts

    def whole(self, api):
        *_, last = events = [one for one in getattr(self, api)() if one != "[DONE]"]
        said = {"content": self.text_of("content"), "thinking": self.text_of("reasoning")}
        calls = [(kind[0], "".join(all_)) for kind, all_ in self.parts if not isinstance(kind, str)]
        if api in ("chat", "completions"):
            functions = [{"name": name, "arguments": arguments} for name, arguments in calls]
            message = {"role": "assistant", "content": said["content"]}
            message["reasoning"] = said["thinking"]
            message["tool_calls"] = [{"type": "function", "function": one} for one in functions]
            text = {"message": message} if api == "chat" else {"text": said["content"]}
            return last | {"choices": [events[-2]["choices"][0] | {"delta": None} | text]}
        if api == "messages":
            blocks = [{"type": "thinking", "thinking": said["thinking"]}] * bool(said["thinking"])
            blocks += [{"type": "text", "text": said["content"]}] * bool(said["content"])
            blocks += [{"type": "tool_use", "name": n, "input": json.loads(a)} for n, a in calls]
            return events[0]["message"] | {"content": blocks} | events[-2]["delta"]
        if api == "responses":
            return last["response"]
        if api == "llama":
            return last | {"content": said["content"]}
        functions = [{"name": name, "arguments": json.loads(text)} for name, text in calls]
        said["tool_calls"] = [{"function": function} for function in functions]
        if api == "ollama_chat":
            return last | {"message": {"role": "assistant"} | said}
        return last | {"response": said.pop("content")} | said


def frame_of(api, data):
    if api.startswith("ollama"):
        return json.dumps(data).encode() + b"\n"
    return event(data, data["type"] if api in ("responses", "messages") else None)


def answers(
    turn,
    backend="generic",
    *,
    gate=None,
    gate_at=40,
    then=None,
    closes=False,
    batch=1,
    echoes=False,
    shows=True,
):
    """A script for a server whose model would say `turn`, a Turn or its content.

    A stream waits for `gate` after `gate_at` events, and then sends the rest at once. With `then`,
    that takes the place of its ending. With `closes`, the template ends every turn. With
    `echoes`, a continuation begins with its prefix. Unless it `shows`, it renders no prompt.
    """
    turn = Turn(turn) if isinstance(turn, str) else turn

    @taking_asides
    def script(call):
        if call.command == "GET":
            return call.whole({}, status=404)
        body = call.seen.body
        if call.path in ("/tokenize", "/apply-template") and "messages" in body:
            prompt = rendered(body["messages"], closes)
            shown = {"prompt": prompt} if backend == "llama.cpp" else {"token_strs": [prompt]}
            return call.whole(shown if shows else {}, status=200 if shows else 404)
        if call.path == "/tokenize":
            text = body["content" if backend == "llama.cpp" else "prompt"]
            return call.whole({"tokens": [0] * len(pieces(text))})
        api = next(api for api, path in PATHS.items() if call.path == path)
        if body.get("_debug_render_only"):
            prompt = rendered(body["messages"], closes)
            return call.whole({"_debug_info": {"rendered_template": prompt}})
        draft, said = draft_in(api, body, backend, closes), turn
        if draft is None or not turn.content.startswith(draft):
            said = Turn("You are welcome. Is there anything else that you would like to know?")
        elif draft:
            said = Turn(turn.content[0 if echoes else len(draft) :], "", turn.calls, turn.finish)
        reply = Reply(said, body, PROMPT_TOKENS + len(pieces(draft or "")), batch)
        reply.tokens -= len(pieces(draft)) if echoes else 0
        if not body.get("stream", api.startswith("ollama")):
            return call.whole(reply.whole(api))
        call.begin("application/x-ndjson" if api.startswith("ollama") else "text/event-stream")
        frames = [frame_of(api, data) for data in getattr(reply, api)()]
        if then:
            last_word = json.dumps(reply.parts[-1][1][-1]).encode()
            frames = list(itertools.takewhile(lambda one: b"output_text.done" not in one, frames))
            del frames[max(i for i, frame in enumerate(frames) if last_word in frame) + 1 :]
        if gate:
            call.chunk(b"".join(frames[:gate_at]))
            assert gate.wait(30)
        if rest := b"".join(frames[gate_at if gate else 0 :]):
            call.chunk(rest)
        return then(call) if then else call.chunk(b"")

    return script


def ends(call):
    """As `then`: the body ends in good order."""
    call.chunk(b"")


def refuses(status, message="no"):
    return lambda call: call.whole({"error": {"message": message}}, status=status)
