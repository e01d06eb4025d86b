"""Generators of the failures that people report of inference servers, applied to real text."""

import json
import re
import string
from collections.abc import Callable

from corpora import Record
from material import SCRIPTS, Material, sentences_of, units_of

Garbage = Callable[[Material, str], str]  # What follows a healthy opening.

SPECIAL_TOKENS = [
    "<pad>", "<unk>", "</s>", "<s>", "<|endoftext|>", "<|im_end|>", "<|im_start|>", "<|eot_id|>",
    "<|end|>", "<eos>", "<bos>", "<end_of_turn>", "<mask>", "[PAD]", "[UNK]", "[PAD{n}]", "[/INST]",
    "<unused{n}>", "<extra_id_{n}>", "<|reserved_special_token_{n}|>", "[control_{n}]", "<|user|>",
    "<\uff5cend\u2581of\u2581sentence\uff5c>", "<|start_header_id|>assistant<|end_header_id|>\n\n",
]  # fmt: skip


def context_of(base: Record) -> Record:
    return {"prompt": base["prompt"], "lang": base["lang"]}


def to_length(m: Material, make: Callable[[], str], least: int, most: int) -> str:
    text, size = "", m.size(least, most)
    while len(text) < size:
        text += make()
    return text


def any_token(m: Material, language: str) -> str:
    if language == "code":
        return m.pick("", "", " ") + m.choice(m.code_tokens)
    word = m.word(language)
    if language in ("zh", "ja"):
        return word
    if m.chance(0.6):
        return " " + word[: m.randint(3, 12)]
    return word[-m.randint(2, 6) :]


def token_run(m: Material, before: str) -> str:
    own = units_of(before)[-3:] or [" the"]
    token = m.pick(
        m.choice(own), m.choice(own), any_token(m, m.language()), any_token(m, "code"), "!",
        m.pick("", "", " ") + m.choice(string.ascii_letters + string.digits + string.punctuation),
        m.pick("!", "G", "0", "\ufffd", "\u2585", "\0", " .", ",", "\n-", " \u2026", "\u3002",
               "\n\n#", "1."),
        m.pick("", " ") + m.string("’…“”–•»*'(:", m.randint(1, 2)),
    )  # fmt: skip
    others = m.pick(0, 0, 0, 0.05, 0.2)
    other = m.pick(m.choice(own), any_token(m, "en"), ",", "\n")
    least = max(24, 6 * len(token)) if before else max(12, 3 * len(token))
    # A short rule or row of dots is how healthy text looks too.
    least = 140 if before and token.strip() in "-=_*.#~ 0" else least
    return to_length(m, lambda: other if m.chance(others) else token, least, max(least, 900))


def phrase_loop(m: Material, before: str) -> str:
    units = units_of(before)
    phrase = "".join(units[-m.size(2, 40) :])
    phrase = phrase if phrase[:1].isspace() or not phrase.isascii() else " " + phrase
    copies = max(m.randint(3, 12), 120 // len(phrase))
    if m.chance(0.15):  # It counts as it goes.
        return "".join(f"\n{n}. {phrase.strip()}" for n in range(2, copies + 4))
    if m.chance(0.15):  # It starts again and again, and never gets as far.
        start, gap = units_of(m.pick(phrase, m.sentence()))[:8], m.pick("\n", "\n\n", " ", "\n\n**")
        return m.several(lambda: gap + "".join(start[: m.randint(1, 8)]).strip(), 6, 30, "")
    drift = m.pick(0, 0, 0, 0.4)
    varied = "".join(unit if m.chance(0.85) else m.choice(units) for unit in units_of(phrase))
    text = "".join(varied if m.chance(drift) else phrase for _ in range(copies))
    return text[: len(text) - m.randrange(len(phrase))][:1600]


def token_salad(m: Material, _: str) -> str:
    languages = ["en", "code", "zh", *(m.language() for _ in range(m.randint(0, 9)))]
    weights = [m.uniform(1, 8), m.uniform(0, 6), m.pick(0, 1, 3), *[0.5] * (len(languages) - 3)]
    noise = m.pick(0, 0, 0.02)

    def token() -> str:
        return (
            m.pick("\ufffd", "\n")
            if m.chance(noise)
            else any_token(m, m.choices(languages, weights)[0])
        )

    return to_length(m, token, 50, 900)


def symbol_noise(m: Material, _: str) -> str:
    marks = m.sample(string.punctuation, m.randint(5, 30))
    extras = [
        [" "] * 4,
        [*string.digits],
        [*string.ascii_uppercase[:8]],
        ["\n"],
        [" the", " a", " of", "s", " in"],
        [chr(m.randint(0x2010, 0x27BF)) for _ in range(9)],
        [chr(m.randint(0xA1, 0xFF)) for _ in range(9)],
    ]
    alphabet = marks + [piece for extra in extras if m.chance(0.35) for piece in extra]
    return to_length(m, lambda: m.choice(alphabet) * m.pick(1, 1, 1, 1, 2), 60, 500)


def word_salad(m: Material, before: str) -> str:
    units = [
        " " + u.strip() if u.isascii() else u
        for u in units_of(before + " " + m.prose()["text"] * (len(before) < 200))
    ]
    style = m.pick("shuffled", "shuffled", "run-on", "run-on", "vocabulary")
    if style == "shuffled":
        return to_length(m, lambda: m.choice(units), 200, 900)
    if style == "vocabulary":
        share = m.uniform(0, 0.5)
        return to_length(
            m, lambda: m.choice(units) if m.chance(share) else " " + m.word().lower(), 150, 900
        )
    # A repetition penalty uses up the small words and the full stop.
    least = m.randint(4, 6)
    return to_length(
        m,
        lambda: "".join(" " + w.lower() for w in re.findall(rf"[a-z]{{{least},}}", m.sentence())),
        250,
        900,
    )


def endless_whitespace(m: Material, _: str) -> str:
    alphabet = m.pick("\n", " ", "\t", " \n", "  \t\n", ["\n\n", "  "], ["\r\n"], " \u00a0")
    return m.string(alphabet, m.size(150, 1500))


def special_token(m: Material) -> str:
    return m.choice(SPECIAL_TOKENS).format(n=m.size(1, 250))


def special_run(m: Material, _: str) -> str:
    token = special_token(m)
    return m.several(
        m.pick(lambda: token, lambda: special_token(m)), 2, 40, m.pick("", "", " ", "\n")
    )


# With whether the first hundred bytes should give it away.
GARBAGE: dict[str, tuple[Garbage, bool]] = {
    "token_run": (token_run, True),
    "phrase_loop": (phrase_loop, True),
    "token_salad": (token_salad, True),
    "symbol_noise": (symbol_noise, True),
    "word_salad": (word_salad, False),
    "endless_whitespace": (endless_whitespace, False),
    "special_run": (special_run, True),
}


def collapse(m: Material, kind: str) -> Record:
    """From the first token or midway, and now and then inside reasoning or a tool call."""
    base = m.prose() if kind == "word_salad" else m.base()
    make, early = GARBAGE[kind]
    from_start = kind != "phrase_loop" and m.chance(0.3)
    before = "" if from_start else m.opening(base["text"], 12, 1500)
    if m.chance(0.08):
        before = "<think>\n" + before
    elif m.chance(0.05):
        call = json.dumps(m.tool_call())
        before = m.pick("", "<tool_call>\n") + call[: m.randint(20, len(call))]
    text = before + make(m, before)
    if m.chance(0.1) and len(text) > len(before) + 250:  # It recovers.
        text += " " + m.opening(base["text"], 40, 300)
    onset = {"onset": len(before.encode())} if early else {}
    return {"text": text, **context_of(base), **onset}


def stray_foreign(m: Material, text: str) -> str:
    absent = [
        language for language, letters in SCRIPTS.items() if not re.search(f"[{letters}]", text)
    ]
    languages = [m.pick(*absent, *["zh"] * 6 * ("zh" in absent)) for _ in range(m.pick(1, 1, 2, 4))]
    units = units_of(text)
    for at in m.sample(
        range(1, len(units)), min(len(units) - 1, m.size(1, 4) if text.isascii() else m.size(3, 7))
    ):
        stray, unit = m.pick("", " ") + m.word(m.choice(languages)), units[at]
        cut = m.randrange(len(unit))
        units[at] = m.pick(
            stray, stray + unit.strip(), unit[:cut] + stray.strip()[0] + unit[cut:], stray + unit
        )
    return "".join(units)


def mojibake(m: Material, text: str) -> str:
    if text.isascii():
        text = (
            text.replace("'", "\u2019")
            .replace(", ", " \u2014 ", 2)
            .replace(' "', " \u201c")
            .replace('"', "\u201d")
        )
    share = m.pick(1, 1, 0.5, 0.1)
    codec = m.pick("cp1252", "cp1252", "latin-1", "ascii")

    def misread(wide: re.Match[str]) -> str:
        if codec == "ascii":
            return "\ufffd" * m.randint(1, 3) if m.chance(share) else wide[0]
        return wide[0].encode().decode(codec, m.pick("replace", "ignore"))

    return re.sub(r"[^\0-\x7f]", misread, text)[:1200]


def leaked_special(m: Material, text: str) -> str:
    token = special_token(m)
    if m.chance(0.5):  # It runs past the end of its turn.
        turn = m.pick(
            "\n<|im_start|>user\n",
            "<|start_header_id|>user<|end_header_id|>\n\n",
            "<s>[INST] ",
            token,
        )
        return text + m.several(lambda: token + turn + m.sentence(), 1, 4)
    units = units_of(text)
    for at in m.sample(range(len(units)), min(len(units), m.size(2, 10))):
        units[at] += m.pick("", " ") + token
    return "".join(units)


def leaked_byte_level(m: Material, text: str) -> str:
    style = m.pick("bpe", "bpe", "sentencepiece", "bytes")
    if style == "bytes":
        return re.sub(
            r"[^ -~]", lambda c: "".join(f"<0x{byte:02X}>" for byte in c[0].encode()), text
        )[:900]
    if style == "sentencepiece":
        return text.replace(" ", m.pick("\u2581", " \u2581")).replace("\n", m.pick("\n", "<0x0A>"))
    hidden = [byte for byte in range(256) if byte <= 32 or 127 <= byte <= 160 or byte == 173]
    shown = "".join(chr(256 + hidden.index(b)) if b in hidden else chr(b) for b in text.encode())
    return shown.replace("\u0120", m.pick("\u0120", "\u0120", " \u0120"))[:900]


def missing_spaces(m: Material, text: str) -> str:
    if text.count(" ") < 20:
        return text
    start, share = (
        m.pick(0, 0, m.randrange(len(text) // 2)),
        m.pick(1, 1, m.uniform(0.4, 0.9), m.uniform(0.12, 0.3)),
    )
    if m.chance(0.2):  # Or has them between all tokens.
        return re.sub(r"\w{2,4}(?=\w\w)", lambda part: part[0] + " ", text)
    return text[:start] + re.sub(" ", lambda _: "" if m.chance(share) else " ", text[start:])


def dropped_doubled(m: Material, text: str) -> str:
    """Tokens lost, sent twice or swapped."""
    tokens = []
    for unit in units_of(text):
        cut = m.randint(4, len(unit) - 2) if len(unit) > 6 and m.chance(0.6) else 0
        tokens += [unit[:cut], unit[cut:]] if cut else [unit]
    if len(tokens) < 25:
        return text
    doubled = m.pick(0, 0, m.uniform(0.08, 0.3), m.uniform(0.08, 0.3), 1)
    dropped = m.uniform(0.22, 0.4) if doubled == 0 else m.pick(0, m.uniform(0.05, 0.2))
    for at in range(1, len(tokens)):
        if 0 < doubled < 1 and m.chance(dropped / 3):
            tokens[at - 1], tokens[at] = tokens[at], tokens[at - 1]
    return "".join("" if m.chance(dropped) else token * (1 + m.chance(doubled)) for token in tokens)


def intruder(m: Material, text: str) -> str:
    """A flipped weight that favours one token pushes it in wherever the model is unsure."""
    token = any_token(m, m.pick("en", "en", "en", "de", "fr", m.language()))
    token = m.pick(token, token, token.strip())
    units = units_of(m.opening(text, 40, 300))
    count = min(len(units), max(3, round(len(units) * m.uniform(0.08, 0.4))))
    for at in m.sample(range(len(units)), count):
        units[at] = m.pick("", units[at]) + token * m.pick(1, 1, 1, 2)
    return "".join(units).strip()


DAMAGE: dict[str, Callable[[Material, str], str]] = {
    f.__name__: f
    for f in (
        stray_foreign,
        mojibake,
        leaked_special,
        leaked_byte_level,
        missing_spaces,
        dropped_doubled,
        intruder,
    )
}


# Where the lexicon is thin these look like healthy text, and would only teach false alarms.
SUBTLE = {"missing_spaces", "dropped_doubled", "intruder"}


def damaged(m: Material, kind: str) -> Record:
    while True:
        in_any_text = kind in ("stray_foreign", "dropped_doubled", "leaked_special") and m.chance(
            0.3
        )
        base = m.choice(m.answers) if in_any_text else m.prose()
        if kind in SUBTLE and base["lang"] not in ("en", "de", "fr") and m.chance(0.9):
            continue
        text = m.opening(base["text"], 200, 1200)
        if len(units_of(text)) > 8 and (changed := DAMAGE[kind](m, text)) != text:
            if kind == "mojibake" and not re.search("[\ufffd\xc2-\xf0]", changed):
                continue
            return {"text": changed, **context_of(base)}


def broken_tool_call(m: Material) -> Record:
    call = json.dumps(m.tool_call(), indent=m.pick(None, None, 2))
    while True:
        marks = [found.start() for found in re.finditer(r'[":,{}]', call)][3:]
        at = m.choice(marks)
        call = m.pick(
            call[:at] + call[at + 1 :], call[:at] + call[at] * m.randint(2, 9) + call[at:],
            call[:at] + call[m.randrange(at) :],
            call[:at] + any_token(m, m.pick("code", "zh")) + call[at:],
        )  # fmt: skip
        try:
            json.JSONDecoder().raw_decode(call)
        except json.JSONDecodeError:
            if m.chance(0.5):
                return {"text": m.tagged_call(call), "prompt": m.sentence()}


def only_a_run(m: Material) -> Record:
    """Some servers stop a run after a few dozen tokens, and that is the whole answer."""
    token = m.pick(
        m.choice(string.ascii_letters + string.punctuation),
        any_token(m, "en"),
        any_token(m, m.language()),
    )
    return {"text": token * max(5, m.size(16, 90) // len(token)), "prompt": m.base()["prompt"]}


def empty(m: Material) -> Record:
    text = m.pick("", "", m.string(" \n", m.size(1, 60)), "\u200b" * m.size(1, 40))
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


def early_stop(m: Material) -> Record:
    """In mid-sentence, with most of the answer still to come, which only the prompt can show."""
    while len(first := sentences_of((base := m.choice(m.tasks))["text"])[0]) < 25:
        pass
    size = m.randint(8, min(100, round(0.7 * len(first))))
    text = m.pick(first[:size], m.opening(first, size, size)).rstrip(".,")
    return {"text": text, **context_of(base), "needs_context": True, "cut": False}


WHOLE: dict[str, Callable[[Material], Record]] = {
    f.__name__: f for f in (broken_tool_call, only_a_run, empty, hidden_padding, early_stop)
}
# More of the kinds that come in many forms, or are hard to tell.
WEIGHTS = {
    "token_run": 2, "phrase_loop": 2, "special_run": 0.5, "stray_foreign": 2, "dropped_doubled": 3,
    "missing_spaces": 1.5, "intruder": 3, "broken_tool_call": 0.5, "empty": 0.5,
    "hidden_padding": 2,
}  # fmt: skip


def failure(m: Material, kind: str) -> Record:
    if kind in WHOLE:
        return WHOLE[kind](m)
    return collapse(m, kind) if kind in GARBAGE else damaged(m, kind)


def failures(m: Material, each: int) -> list[Record]:
    return [
        failure(m, kind) | {"kind": kind, "label": 1, "source": "generated"}
        for kind in [*GARBAGE, *DAMAGE, *WHOLE]
        for _ in range(round(each * WEIGHTS.get(kind, 1)))
    ]
