"""A scripted model server that gives log-probabilities, and can be damaged while it runs."""

import random

from servers import Upstream, taking_asides
from wires import BAD, CHAT, GOOD, says

SUBJECTS = ["tides", "owls", "bread", "glaciers", "chess", "violins", "comets", "bridges", "tea"]


def question(number):
    return f"Question {number}: what should I know about {SUBJECTS[number % len(SUBJECTS)]}?"


class Replica:
    """Its `weights` decide its log-probabilities and its short answers."""

    def __init__(
        self, rig, weights="v1", noise=0.0, logprobs=True, key=None, models=("m",), owner="other"
    ):
        self.rig, self.weights, self.noise, self.logprobs = rig, weights, noise, logprobs
        self.key, self.models, self.owner = key, list(models), owner
        self.spoils = lambda prompt, request: False  # Whether that answer collapses.
        self.breaks = lambda request: False  # Whether it gets a 500.
        self.shift = 0.0  # Nats by which every log-probability has fallen.
        self.weights_for = lambda prompt: self.weights
        self.word_at = lambda place: f" word{place}"  # Of an answer with log-probabilities.
        self.gate, self.seen = None, []
        self.server = rig.upstream(self.answer)
        self.url, self.port = self.server.url, self.server.server_port

    def stop(self):
        self.server.stop()

    def start(self):
        self.server = Upstream(self.answer, port=self.port)
        self.rig.running.insert(0, self.server)

    def collapse(self):
        self.spoils = lambda prompt, request: True

    def repair(self):
        self.weights, self.spoils = "v1", lambda prompt, request: False

    def posts(self, probes):
        posts = [seen for seen in list(self.seen) if seen.method == "POST" and not seen.is_aside]
        return [seen for seen in posts if (seen.headers["User-Agent"] == "cled-probe") == probes]

    @property
    def served(self):
        return len(self.posts(probes=False))

    def odds(self, prompt):
        weights = self.weights_for(prompt)
        chance, jitter = random.Random(weights + prompt), random.Random(f"{self.port}{prompt}")
        logprobs = [-8 * chance.random() + jitter.uniform(-1, 1) * self.noise for _ in range(20)]
        return [
            {"token": f"t{i}", "logprob": None if weights == "nan" else logprob - self.shift}
            for i, logprob in sorted(enumerate(logprobs), key=lambda pair: -pair[1])
        ]

    def tokens(self, text, request):
        for place in range(request["max_tokens"]):
            odds = self.odds(text)[: request["top_logprobs"]]
            word = self.word_at(place)
            yield odds[0] | {"token": word, "top_logprobs": odds}
            text += word

    @taking_asides
    def answer(self, call):
        self.seen.append(call.seen)
        if self.key and call.headers["Authorization"] != f"Bearer {self.key}":
            return call.whole({"error": {"message": "no key"}}, status=401)
        if call.command == "GET":
            return call.whole(
                {"data": [{"id": one, "owned_by": self.owner} for one in self.models]}
            )
        request = call.seen.body
        if "messages" not in request:
            return call.whole({"port": self.port})
        if self.breaks(request):
            return call.whole({"error": {"message": "the engine failed"}}, status=500)
        prompt = request["messages"][-1]["content"]
        if request.get("max_tokens", 99) <= 8 or request.get("logprobs"):
            reply = CHAT.whole(f"{self.weights_for(prompt)} on {prompt[:9]}")
            reply["usage"] = {"prompt_tokens": 20, "completion_tokens": 1}
            if request.get("logprobs") and self.logprobs:
                reply["choices"][0]["logprobs"] = {"content": list(self.tokens(prompt, request))}
            return call.whole(reply)
        if self.gate and call.headers["User-Agent"] != "cled-probe":
            assert self.gate.wait(60)
        good = f"{prompt[:60]} {GOOD}"
        return says(good + BAD if self.spoils(prompt, request) else good)(call)


def replicas_of(rig, count, **options):
    return [Replica(rig, **options) for _ in range(count)]


def chat(proxy, number, headers=None, **request):
    return proxy.ask(CHAT.path, CHAT.request(question(number), **request), headers)


def served_by(proxy, count=12):
    return {chat(proxy, number).headers["X-Cled-Replica"] for number in range(count)}
