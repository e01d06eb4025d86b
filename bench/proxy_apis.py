"""An answer as bench/proxy.py sends it in each API."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from corpora import Record
from loopback import ROUTE, chat_reply


@dataclass(frozen=True)
class Api:
    path: str
    provider: str  # LiteLLM's name for it.
    is_in_rust: bool  # Whether LiteLLM's Rust gateway serves it.
    whole: Callable[[str], str]
    events: Callable[[str], list[str]]  # One for each word. The last holds all that ends a stream.
    text_in: Callable[[Record], str | None]  # Of a whole reply or an event.

    def text_of(self, body: str) -> str:
        parts = re.findall(r"^data: (\{.*)", body, re.MULTILINE) or [body]
        return "".join(self.text_in(json.loads(part)) or "" for part in parts)


def words_of(text: str) -> list[str]:
    return re.findall(r"\s*\S+|\s+", text)


def chat_events(text: str) -> list[str]:
    def event(word: str, finish_reason: str | None = None) -> str:
        chunk = chat_reply("delta", word, finish_reason)
        return f"data: {chunk.replace('chat.completion', 'chat.completion.chunk')}\n\n"

    return [*map(event, words_of(text)), event("", "stop") + "data: [DONE]\n\n"]


def chat_text(data: Record) -> str | None:
    (choice,) = data["choices"]
    text: str | None = choice.get("delta", choice.get("message")).get("content")
    return text


def message_of(text: str) -> Record:
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": text}] if text else [],
        "stop_reason": "end_turn" if text else None,
        "usage": {"input_tokens": 20, "output_tokens": len(words_of(text))},
    }


def message_events(text: str) -> list[str]:
    def event(kind: str, **members: object) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n"

    usage = message_of(text)["usage"]
    return [
        event("message_start", message=message_of("")),
        event("content_block_start", index=0, content_block={"type": "text", "text": ""}),
        *(
            event("content_block_delta", index=0, delta={"type": "text_delta", "text": word})
            for word in words_of(text)
        ),
        event("content_block_stop", index=0)
        + event("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
        + event("message_stop"),
    ]


def message_text(data: Record) -> str | None:
    text: str | None = data.get("delta", data.get("content", [{}])[0]).get("text")
    return text


APIS = (
    Api(ROUTE, "openai", False, lambda t: chat_reply("message", t, "stop"), chat_events, chat_text),
    Api(
        "/v1/messages",
        "anthropic",
        True,
        lambda text: json.dumps(message_of(text)),
        message_events,
        message_text,
    ),
)
