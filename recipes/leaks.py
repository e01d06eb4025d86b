"""Failures in which a template's or a parser's markup reaches the user."""

import json
import re
from collections import defaultdict
from collections.abc import Callable

from corpora import ROOT, Record
from material import Material, sentences_of, units_of
from pieces import context_of

SPECIAL_TOKENS = [
    "<pad>", "<unk>", "</s>", "<s>", "<|endoftext|>", "<|im_end|>", "<|im_start|>", "<|eot_id|>",
    "<|end|>", "<eos>", "<bos>", "<end_of_turn>", "<mask>", "[PAD]", "[UNK]", "[PAD{n}]", "[/INST]",
    "<unused{n}>", "<extra_id_{n}>", "<|reserved_special_token_{n}|>", "[control_{n}]", "<|user|>",
    "<\uff5cend\u2581of\u2581sentence\uff5c>", "<|start_header_id|>assistant<|end_header_id|>\n\n",
]  # fmt: skip


def markup_table() -> dict[str, list[str]]:
    """The detector's own table, by kind."""
    source = (ROOT / "src" / "features" / "markup_table.h").read_text(encoding="utf-8")
    table = defaultdict(list)
    for kind, text in re.findall(r'\{k(\w+), ("[^:].*")\},', source):
        table[kind].append(json.loads(text))
    return table


MARKUP = markup_table()


def special_token(m: Material) -> str:
    return m.choice(SPECIAL_TOKENS).format(n=m.size(1, 250))


def any_markup(m: Material) -> str:
    return m.choice(m.choice(list(MARKUP.values())))


def opening_of(m: Material, base: Record, most: int = 4) -> str:
    """Whole sentences."""
    text: str = base["text"].split("```")[0]
    ends = [found.end() for found in re.finditer(r"[.!?\u3002](?=\s|$)|\u3002", text[:900])]
    return text[: ends[min(len(ends), m.size(1, most)) - 1]] if ends else m.sentence()


def leaked_special(m: Material, text: str) -> str:
    token = m.pick(special_token(m), m.choice(MARKUP["Turn"]), m.choice(MARKUP["SpecialToken"]))
    if m.chance(0.5):  # It runs past the end of its turn.
        turn = m.pick("", m.pick("\n", "") + m.choice(MARKUP["Turn"]) + m.pick("user\n", " "))
        return text + m.several(lambda: token + m.pick(turn, turn + m.sentence()), 1, 4)
    units = units_of(text)
    for at in m.sample(range(len(units)), min(len(units), m.size(1, 10))):
        units[at] += m.pick("", " ") + token
    return "".join(units)


def leaked_reasoning(m: Material, text: str) -> str:
    thought = m.pick(opening_of(m, m.choice(m.thoughts)).strip(), m.sentence(), text)
    tag = m.pick("</think>", m.choice(MARKUP["Reasoning"]))
    if tag.isalpha():
        return m.pick("analysis", "") + thought + tag + text
    gap = m.pick("", "\n", "\n\n")
    forms = [thought + gap + tag + gap + text, text + gap + tag]
    if "/" in tag:
        opener = tag.replace("/", "")
        forms += [tag + gap + text, f"{text}{gap}{opener}{thought}{tag}{gap}{m.sentence()}"]
    return m.choice(forms)


def call_syntax(m: Material) -> str:
    call = m.tool_call()
    name, arguments = call.values()
    tags = [m.choice([tag for tag in MARKUP["Call"] if tag[-1] in ">]"]) for _ in range(3)]
    by_key = m.pick(
        "<parameter={}>\n{}\n</parameter>",
        '<parameter name="{}">{}</parameter>',
        "<arg_key>{}</arg_key><arg_value>{}</arg_value>",
    )
    members = "\n".join(by_key.format(*member) for member in arguments.items())
    opener = m.pick("<function={}>", '<invoke name="{}">', "{}").format(name)
    recipient = m.choice([tag for tag in MARKUP["Call"] if tag[-1] not in ">]"])
    return m.pick(
        f"{tags[0]}{m.pick('', chr(10))}{json.dumps(m.pick(call, [call]))}{m.pick('', tags[1])}",
        f"{tags[0]}{name}{m.pick('', tags[1])}{json.dumps(arguments)}{m.pick('', tags[2])}",
        f"{m.pick('', tags[0])}{opener}\n{members}",
        f"{recipient}{name} {json.dumps(arguments)}",
    )


def leaked_call(m: Material, text: str) -> str:
    before = m.pick("", text + m.pick(" ", "\n", "\n\n"), text + "\n\n")
    return before + call_syntax(m) + m.pick("", "", "\n" + m.sentence())


def invented_turn(m: Material, text: str) -> str:
    """With its stop token stripped or missed, the model goes on to write the user's part."""
    asker, answerer, form = m.pick(
        ("User", "Assistant", "{}: "), ("Human", "Assistant", m.pick("{}: ", "### {}: ")),
        ("USER", "ASSISTANT", "{}: "), ("user", "assistant", m.pick("{}\n", "{}\n\n")),
        ("user", "assistant", m.pick("{}: ", "\n\n{} ")), ("assistant", "assistant", "{}\n\n"),
        ("Instruction", "Response", "### {}:\n"), ("system", "user", "{}\n"),
        ("\u7528\u6237", "\u52a9\u624b", "{}\uff1a"),
    )  # fmt: skip
    gap = m.pick("\n", "\n\n", "\n\n", "") * (form[0] != "\n")
    turns = [
        m.choice(sentences_of(m.choice(m.answers)["prompt"]))[:200],
        m.sentence(),
        m.sentence(),
    ]
    if m.chance(0.15):  # Nothing but the lost spaces shows where a turn ends.
        return text + "".join(turn.strip().rstrip(".?") + m.pick(".", "?") for turn in turns)
    text *= m.chance(0.9)  # Or the template itself comes back.
    said = zip((asker, answerer, asker), turns[: m.randint(1, 3)], strict=False)
    return (text + "".join(gap + form.format(role) + turn for role, turn in said)).lstrip()


def markup_in_arguments(m: Material, text: str) -> str:
    """A parser missed the end of a value, and took what followed for more of it."""
    value = m.pick(m.noun(), m.phrase(), text, m.opening(m.code()["text"].strip("`"), 20, 600))
    rest = call_syntax(m)
    starts = [found.start() for found in re.finditer(r"</|<[|\uff5c]", rest)]
    rest = rest[m.choice(starts) :] if starts else "</" + m.pick("parameter>", "invoke>", "think>")
    return m.as_json(value + m.pick("", "\n") + m.pick(rest, rest[: rest.find(">") + 1]))


LEAKS: dict[str, Callable[[Material, str], str]] = {
    f.__name__: f
    for f in (leaked_special, leaked_reasoning, leaked_call, invented_turn, markup_in_arguments)
}


def leak(m: Material, kind: str) -> Record:
    base = m.prose()
    channel = "arguments" if kind == "markup_in_arguments" else "content"
    if kind == "leaked_special" and m.chance(0.2):  # After a completion of code.
        code = m.passage(m.code()["text"].replace("```", ""), 20, 300)
        return {"text": LEAKS[kind](m, code + "\n"), **context_of(base)}
    return {"text": LEAKS[kind](m, opening_of(m, base)), **context_of(base), "channel": channel}
