"""A scripted vLLM or SGLang whose model knows one answer, and can score any text against it."""

import itertools
import re

from engines import STORY
from servers import taking_asides
from wires import CHAT, event

ANSWER = STORY.replace(" Not everyone", "\n\nNot everyone")
DAMAGED = ANSWER.replace("ferries", "tourists")  # It reads as well.
END = "<end>"
VOCABULARY = {END: 0, "<prompt>": 1}


def id_of(token):
    return VOCABULARY.setdefault(token, len(VOCABULARY))


def written(text):
    """The model writes an empty line as one token, which the tokeniser splits."""
    return re.findall(r"\n\n| ?[^\s\x01]+", text)


class Scorer:
    def __init__(self, rig, says=ANSWER, owner="vllm"):
        self.says, self.owner = says, owner
        self.expects = None  # What it takes for likely when it scores, unless what it says.
        self.before_scoring = lambda call: False  # True if that has answered the call.
        self.scored, self.asked = [], []
        self.server = rig.upstream(self.answer)
        self.url = self.server.url

    def places(self, ids):
        """For each token its log-probability, and the likeliest."""
        names = {number: token for token, number in VOCABULARY.items()}
        tokens = [*written(self.expects or self.says), END]
        text = ""
        for number in ids:
            at = min(len(written(text)), len(tokens) - 1)
            best = tokens[at] if number != 1 else "<prompt>"
            yield (
                (-0.1 if names[number] == best else -18.0, number, names[number]),
                (-0.1, id_of(best), best),
            )
            text += names[number] if number != 1 else ""

    def score(self, call, body):
        self.scored.append(call.seen)
        if self.before_scoring(call):
            return None
        places = list(self.places(body.get("input_ids") or body["prompt"]))
        if call.path == "/generate":
            tokens, best = zip(*places, strict=True)
            meta = {"input_token_logprobs": tokens, "input_top_logprobs": [[one] for one in best]}
            return call.whole({"meta_info": meta})
        rows = [
            {n: {"logprob": p, "rank": 1 if p > -1 else 2, "decoded_token": t} for p, n, t in place}
            for place in places
        ]
        return call.whole({"choices": [{"prompt_logprobs": rows}]})

    def choice(self, tokens, request):
        logprobs = [{"token": one, "logprob": -0.1, "top_logprobs": []} for one in tokens]
        return {
            "index": 0,
            "logprobs": {"content": logprobs} if request.get("logprobs") else None,
            "token_ids": list(map(id_of, tokens)) if request.get("return_token_ids") else None,
        }

    def whole(self, request):
        message = {"message": {"content": self.says}, "finish_reason": "stop"}
        return CHAT.reply(self.choice([*written(self.says), END], request) | message)

    def frames(self, request):
        deltas = [
            self.choice([one], request) | {"delta": {"content": one}} for one in written(self.says)
        ]
        last = self.choice([END], request) | {"delta": {}, "finish_reason": "stop"}
        return [*(event(CHAT.reply(one)) for one in [*deltas, last]), event("[DONE]")]

    @taking_asides
    def answer(self, call):
        if call.command == "GET":
            return call.whole({"data": [{"id": "m", "owned_by": self.owner}]})
        body = call.seen.body
        if call.path == "/tokenize" and "messages" in body:
            closes = body.get("continue_final_message") is False
            return call.whole({"tokens": [1, 1, *itertools.repeat(0, closes)]})
        if call.path == "/tokenize":
            return call.whole(
                {"tokens": list(map(id_of, re.findall(r"[\n\x01]| ?[^\s\x01]+", body["prompt"])))}
            )
        if call.path != CHAT.path:
            return self.score(call, body)
        self.asked.append(body)
        if not body.get("stream"):
            return call.whole(self.whole(body))
        call.begin(CHAT.content_type)
        call.chunk(b"".join(self.frames(body)))
        return call.chunk(b"")
