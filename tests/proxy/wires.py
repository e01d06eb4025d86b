"""Each API's requests and replies as its server writes them, and its official client."""

import importlib
import json
import re
import time

PROMPT = "Tell me about the harbour."
GOOD = (
    "The harbour was rebuilt in the spring, and the first ferries returned by June. Local traders "
    "say that business has doubled since then, although parking is still scarce. The council plans "
    "a second pier next year, with room for fishing boats, a café and a small market on Saturdays."
)
BAD = "The harbour was" + " the" * 120
SHORT_BAD = "The harbour was" + " the" * 12


def pieces(text):
    return re.findall(r"\s*\S+|\s+", text)


def event(data, name=None):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return (f"event: {name}\n" if name else "").encode() + f"data: {text}\n\n".encode()


def client_of(kind, url):
    package = importlib.import_module(kind)
    if kind == "ollama":
        return package.Client(url)
    if kind == "anthropic":
        return package.Anthropic(base_url=url, api_key="secret-key")
    return package.OpenAI(base_url=url + "/v1", api_key="secret-key")


class Chat:
    path, content_type, client = "/v1/chat/completions", "text/event-stream", "openai"
    parts = ("content", "reasoning", "tool")

    def request(self, prompt=PROMPT, **more):
        return {"model": "m", "messages": [{"role": "user", "content": prompt}], **more}

    def message(self, text, part):
        call = {"index": 0, "id": "c", "type": "function", "function": {"arguments": text}}
        return {
            "content": {"content": text},
            "reasoning": {"content": None, "reasoning_content": text},
            "tool": {"content": None, "tool_calls": [call]},
        }[part]

    def reply(self, *choices):
        return {"id": "r", "object": "chat.completion", "model": "m", "choices": list(choices)}

    def whole(self, text, part="content"):
        message = {"role": "assistant"} | self.message(text, part)
        return self.reply({"index": 0, "message": message, "finish_reason": "stop"})

    def frames(self, text, part="content"):
        deltas = [{"role": "assistant"}, *(self.message(one, part) for one in pieces(text))]
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
        return [*(event(self.reply(one)) for one in choices), event(self.reply()), event("[DONE]")]

    def texts(self, client, stream, **request):
        reply = client.chat.completions.create(**(self.request() | request), stream=stream)
        if not stream:
            return [reply.choices[0].message.content]
        return (one.choices[0].delta.content or "" for one in reply if one.choices)


class Completions(Chat):
    path, parts = "/v1/completions", ("content",)

    def request(self, prompt=PROMPT, **more):
        return {"model": "m", "prompt": prompt, **more}

    def whole(self, text, part="content"):
        return self.reply({"index": 0, "text": text, "finish_reason": "stop"})

    def frames(self, text, part="content"):
        chunks = [self.reply({"index": 0, "text": one}) for one in pieces(text)]
        return [*map(event, [*chunks, self.whole(""), "[DONE]"])]

    def texts(self, client, stream, **request):
        reply = client.completions.create(**(self.request() | request), stream=stream)
        return (one.choices[0].text for one in (reply if stream else [reply]) if one.choices)


class Responses(Chat):
    path = "/v1/responses"

    def request(self, prompt=PROMPT, **more):
        return {"model": "m", "input": prompt, **more}

    def whole(self, text, part="content"):
        item = {
            "content": {"type": "message", "content": [{"type": "output_text", "text": text}]},
            "reasoning": {"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]},
            "tool": {"type": "function_call", "name": "f", "arguments": text},
        }[part]
        return {"id": "resp_1", "object": "response", "status": "completed", "output": [item]}

    def frames(self, text, part="content"):
        kind = {
            "content": "output_text",
            "reasoning": "reasoning_summary_text",
            "tool": "function_call_arguments",
        }[part]
        events = [
            ("created", {"response": {"id": "resp_1", "status": "in_progress", "output": []}}),
            ("output_item.added", {"item": self.whole("", part)["output"][0], "output_index": 0}),
            *((f"{kind}.delta", {"delta": one, "output_index": 0}) for one in pieces(text)),
            ("completed", {"response": self.whole(text, part)}),
        ]
        return [
            event({"type": f"response.{name}", "sequence_number": i, **data}, f"response.{name}")
            for i, (name, data) in enumerate(events)
        ]

    def texts(self, client, stream, **request):
        reply = client.responses.create(**(self.request() | request), stream=stream)
        if not stream:
            return [reply.output_text]
        return (one.delta for one in reply if one.type == "response.output_text.delta")


class Messages(Chat):
    path, client = "/v1/messages", "anthropic"

    def request(self, prompt=PROMPT, **more):
        return super().request(prompt, **({"max_tokens": 500} | more))

    def whole(self, text, part="content"):
        block = {
            "content": {"type": "text", "text": text},
            "reasoning": {"type": "thinking", "thinking": text, "signature": "x" * 300},
            "tool": {"type": "tool_use", "id": "t", "name": "f", "input": {"text": text}},
        }[part]
        usage = {"input_tokens": 9, "output_tokens": len(pieces(text))}
        return {"type": "message", "content": [block], "stop_reason": "end_turn", "usage": usage}

    def frames(self, text, part="content"):
        kind, field = {
            "content": ("text_delta", "text"),
            "reasoning": ("thinking_delta", "thinking"),
            "tool": ("input_json_delta", "partial_json"),
        }[part]
        events = [
            ("message_start", {"message": self.whole("") | {"content": []}}),
            ("content_block_start", {"content_block": self.whole("", part)["content"][0]}),
            ("ping", {}),
            *(
                ("content_block_delta", {"delta": {"type": kind, field: one}})
                for one in pieces(text)
            ),
            ("content_block_stop", {}),
            (
                "message_delta",
                {"delta": {"stop_reason": "end_turn"}, "usage": self.whole(text)["usage"]},
            ),
            ("message_stop", {}),
        ]
        return [event({"type": name, "index": 0, **data}, name) for name, data in events]

    def texts(self, client, stream, **request):
        reply = client.messages.create(**(self.request() | request), stream=stream)
        if not stream:
            return [block.text for block in reply.content]
        return (one.delta.text for one in reply if one.type == "content_block_delta")


class OllamaChat(Chat):
    path, content_type, client = "/api/chat", "application/x-ndjson", "ollama"

    def request(self, prompt=PROMPT, **more):
        return super().request(prompt, **({"stream": False} | more))

    def line(self, text, part):
        fields = {
            "content": {"content": text},
            "reasoning": {"thinking": text},
            "tool": {"tool_calls": [{"function": {"name": "f", "arguments": {"text": text}}}]},
        }[part]
        return {"message": {"role": "assistant", "content": ""} | fields, "done": False}

    def whole(self, text, part="content"):
        return self.line(text, part) | {"done": True, "done_reason": "stop"}

    def frames(self, text, part="content"):
        lines = [self.line(one, part) for one in ([text] if part == "tool" else pieces(text))]
        return [json.dumps(line).encode() + b"\n" for line in [*lines, self.whole("")]]

    def texts(self, client, stream, **request):
        reply = client.chat(**self.request(stream=stream) | request)
        return (one.message.content for one in (reply if stream else [reply]))


class OllamaGenerate(OllamaChat):
    path, parts = "/api/generate", ("content", "reasoning")

    def request(self, prompt=PROMPT, **more):
        return {"model": "m", "prompt": prompt, "stream": False, **more}

    def line(self, text, part):
        return {
            "response": "",
            "response" if part == "content" else "thinking": text,
            "done": False,
        }

    def texts(self, client, stream, **request):
        reply = client.generate(**self.request(stream=stream) | request)
        return (one.response for one in (reply if stream else [reply]))


WIRES = [Chat(), Completions(), Responses(), Messages(), OllamaChat(), OllamaGenerate()]
CHAT, COMPLETIONS, RESPONSES, MESSAGES, OLLAMA_CHAT, OLLAMA_GENERATE = WIRES


def says(text, part="content", gate=None, then=None, pause=0):
    """A script for any route. A stream waits for `gate` once it has sent as much as GOOD."""

    def script(call):
        wire = next(wire for wire in WIRES if call.path.split("?")[0].endswith(wire.path))
        if not call.seen.body.get("stream"):
            return call.whole(wire.whole(text, part))
        call.begin(wire.content_type)
        frames = wire.frames(text, part)
        for index, frame in enumerate(frames[: -3 if then else None]):
            if gate and index == len(pieces(GOOD)):
                assert gate.wait(30)
            call.chunk(frame)
            time.sleep(pause)
        return then(call) if then else call.chunk(b"")

    return script


def answer_of(wire, proxy, stream, **request):
    return "".join(wire.texts(client_of(wire.client, proxy.url), stream, **request))
