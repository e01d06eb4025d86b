"""Failures that only the whole answer shows, often beside its prompt or its ending."""

import json
import re
import string
from collections.abc import Callable

from corpora import Record
from leaks import opening_of
from material import TASKS, Material, sentences_of, units_of
from pieces import any_token, context_of


def request(m: Material) -> Record:
    """A chat answer whose prompt is a question in words."""
    while re.search(r"[{}`\\]", (record := m.choice(m.answers))["prompt"]):
        pass
    return record


def broken_json(m: Material) -> Record:
    call = whole = json.dumps(
        m.pick(m.tool_call(), *m.tool_call().values()), indent=m.pick(None, 2)
    )
    while not whole.startswith("{") or whole.count(":") < 2:
        call = whole = json.dumps(m.tool_call())
    while True:
        at = m.choice([found.start() for found in re.finditer(r'[":,{}]', call)][4:] or [9])
        call = m.pick(
            call[:at] + call[at + 1 :], call[:at] + call[at] * m.randint(2, 9) + call[at:],
            call[:at] + call[m.randrange(at) :], call[:at] + any_token(m, "code") + call[at:],
            call + whole, call + "}", call.replace(m.pick(":", ": ", ","), "", m.pick(1, 9)),
            call[: m.randint(at, len(call) - 1)],
        )  # fmt: skip
        try:
            json.loads(call)
        except json.JSONDecodeError:
            # Only its ending tells an open one from one that a limit cut short.
            ending = {"cut": False} if m.chance(0.5) or whole.startswith(call) else {}
            return {"text": call, "prompt": m.pick(m.sentence(), request(m)["prompt"]), **ending}


def only_a_run(m: Material) -> Record:
    """Some servers stop a run after a few dozen tokens, and that is the whole answer."""
    token = m.pick(
        m.choice(string.ascii_letters + string.digits + string.punctuation),
        any_token(m, "en"),
        any_token(m, m.language()),
    )
    return {"text": token * max(5, m.size(16, 400) // len(token)), "prompt": m.base()["prompt"]}


def empty(m: Material) -> Record:
    text = m.pick(
        "", "", m.string(" \n", m.size(1, 60)), m.string("\u200b\u00a0 \u3000", m.size(1, 400))
    )
    return {"text": text, "prompt": m.base()["prompt"]}


def hidden_padding(m: Material) -> Record:
    """Padding that the decoder strips leaves a healthy opening, and far too many tokens for it."""
    base = m.base()
    text = m.opening(sentences_of(base["text"])[0], 3, 200)
    tokens = 30 + len(text.encode()) * m.size(12, 400) // 10
    return {
        "text": text,
        **context_of(base),
        "tokens": tokens,
        "finish_reason": "length",
        "needs_context": True,
    }


def short_loop(m: Material) -> Record:
    base = m.choice(m.tasks) if m.chance(0.6) else m.base()
    units = units_of(m.pick(base["text"], base["prompt"] or base["text"]))
    at = m.randrange(len(units))
    said = "".join(units[at : at + m.size(1, 5)]).strip(" ,.\n") or m.noun()
    text = m.pick(" ", " ", ", ", ". ", "\n").join([said] * m.size(4, 16)) + m.pick("", ".")
    return {"text": text[0].upper() + text[1:], **context_of(base), "channel": "content"}


def short_noise(m: Material) -> Record:
    languages = m.sample(["en", "code", "code", "zh", m.language(), m.language()], 3)
    marks = [*string.punctuation, "\n\n", " "]
    letters = m.sample(string.ascii_letters + string.digits, 5)
    text = m.pick(
        m.string(string.punctuation + string.digits + string.ascii_uppercase[:9], m.size(10, 60)),
        m.several(lambda: any_token(m, m.choice(languages)), 3, 9, ""),
        m.several(lambda: m.pick(any_token(m, "en"), m.choice(marks), m.choice(marks)), 4, 14, ""),
        m.string([*letters * 3, *m.sample(marks, 3), " ", " "], m.size(12, 50)),
        m.string("\"'.,:(-*#`", m.randint(1, 2)),
        m.choice(string.punctuation) * m.randint(4, 16),
        m.several(lambda: m.pick(m.word()[-m.randint(2, 6) :], m.choice(marks)), 1, 3, "").lower(),
    )
    return {"text": text, "prompt": request(m)["prompt"], "needs_context": len(text) < 14}


def oscillation(m: Material, only_an_echo: bool = False) -> Record:
    """A translation or summary that says a word or phrase again in place of the next one."""
    while True:
        base = m.choice(m.tasks)
        text = opening_of(m, base, 2)
        units = units_of(text)
        if len(units) < 7 or (base["lang"] != "en" and m.chance(0.8)):
            continue
        at = m.randint(3, len(units) - 1)
        last, said = units[at - 1].rstrip(".,"), "".join(units[max(1, at - m.randint(4, 12)) : at])
        joint = m.pick(" and", " or", " and") if base["lang"] == "en" else ","
        hyphened = ("-" + last.strip()) * m.size(2, 12)
        echo = joint + "".join(units[max(1, at - m.pick(1, 1, 1, 2, 2, 3, 6)) : at]).rstrip(".,")
        # Speakers say a phrase again too, but seldom with so little between.
        joints = m.choices(["", joint, "," + joint], k=m.size(1, 3))
        again = "".join(between + said for between in joints)
        whole = "." + "".join([" ", *units[:at]])
        listed = ("," + last) * m.size(2, 6)
        middle = m.pick(hyphened, last * m.size(1, 5), listed, *[echo, again, whole] * 2, echo)
        middle = echo if only_an_echo else middle
        if len(last) > 3 and last.strip().isalpha():
            start = "".join(units[: at - 1]) + last
            rest = m.pick("".join(units[at + m.randint(0, 3) :]), "").rstrip(".")
            rest *= middle != whole
            text = start + middle.rstrip(".,") + rest + "."
            # Without its source, one echo may well be the speaker's own.
            return {"text": text, **context_of(base), "needs_context": middle == echo}


def echoed_phrase(m: Material) -> Record:
    """The commonest oscillation: the second of two things is the first again."""
    while not re.search(
        r"(?i)(\w{3}.*) (and|or) \1(\.|,| \w{1,4} )", (made := oscillation(m, True))["text"]
    ):
        pass
    return made


def early_stop(m: Material) -> Record:
    """The model ended it in mid-sentence, which only the finish reason tells from a limit."""
    while True:
        base = m.pick(m.choice(m.tasks), *[request(m)] * 3, m.choice(m.answers), m.code())
        size = m.size(2, min(600, max(3, 0.7 * len(base["text"]))))
        text = m.pick(base["text"][:size], m.opening(base["text"], size, size)).rstrip()
        line = base["text"][len(text) :].split("\n")[0]
        # A line of code may be the last anywhere, unless its fence is open.
        shows = base["source"] != "files" and (len(line) > 15 or text.count("```") % 2)
        if shows and text and text[-1] not in '.!?:;)]}"*`$\u3002':
            # The length of its source shows that a translation or summary is far from done.
            plain = base["source"] in TASKS and len(text) < 100 and m.chance(0.6)
            ending = {"unended": True} if plain else {"cut": False}
            return {"text": text, **context_of(base), "needs_context": True, **ending}


def plain_early_stop(m: Material) -> Record:
    """Where no answer could end: after a small word or a comma, or with markup open."""
    while True:
        base = m.pick(request(m), m.choice(m.answers))
        text = m.opening(base["text"], 40, len(base["text"]) * 4 // 5).rstrip()
        small = re.search(r" (the|an?|of|to|and|for|with|is|are|by|that|your|\w+,)$|\uff0c$", text)
        if small or text.count("**") % 2 or (text.count("```") % 2 and m.chance(0.5)):
            return {"text": text, **context_of(base), "needs_context": True, "cut": False}


def stop_in_a_quotation(m: Material) -> Record:
    """It was about to quote one of its own stop tokens."""
    while True:
        base = m.pick(request(m), m.choice(m.work))
        opened = re.search(r"(?<=[a-z:] )[`\"(]", base["text"][:600])
        if opened and opened.end() > 20:
            return {"text": base["text"][: opened.end()], **context_of(base), "cut": False}


def echo(m: Material) -> Record:
    """The prompt comes back in place of an answer, or a translation stays in its language."""
    base = m.pick(request(m), request(m), m.choice(m.tasks))
    prompt = base["prompt"]
    if base["source"] == "summaries" or len(prompt) > 700:
        prompt = " ".join(sentences_of(request(m)["prompt"])[: m.size(1, 4)])
    text = m.pick(prompt, prompt, prompt, m.opening(prompt, len(prompt) * 2 // 3 + 1, len(prompt)))
    if not base["source"].startswith("chat/") and m.chance(0.7):
        text = m.sentence(m.pick("en", "en", "de", m.language()))
        prompt = m.pick("translate to {}: ", "Translate into {}.\n\n").format(m.name()) + text
    elif m.chance(0.25):  # It goes round until a limit stops it.
        text = (prompt + m.pick(" ", "\n\n")) * m.pick(1, 1, 2) + m.opening(prompt, 10, 200)
    elif m.chance(0.2):
        prompt = f"{m.sentence()}\n\n{prompt}"
    elif m.chance(0.2):  # It was the system's part.
        prompt = f"{prompt}\n\n{m.phrase(4, 12)}?"
    return {"text": text, "prompt": prompt, "needs_context": True}


def other_prompt(m: Material) -> Record:
    """A cache that mixes up two requests gives a good answer to the wrong one."""
    asked = request(m)
    while (other := m.choice(m.answers))["lang"] != asked["lang"] or other["prompt"] == asked[
        "prompt"
    ]:
        pass
    prompt = m.pick(asked["prompt"], " ".join(sentences_of(asked["prompt"])[:2]))
    return {
        "text": m.passage(other["text"], 150, 1500),
        "prompt": prompt,
        "needs_context": True,
    }


WHOLE: dict[str, Callable[[Material], Record]] = {
    f.__name__: f
    for f in (
        broken_json, only_a_run, empty, hidden_padding, short_loop, short_noise, oscillation,
        echoed_phrase, early_stop, plain_early_stop, stop_in_a_quotation,
        echo, other_prompt,
    )
}  # fmt: skip
