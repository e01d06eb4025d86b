"""A million simulated requests, the pools' scenarios, and each clause broken on purpose.

The arguments pick among "guard", "fleet" and "mutants". The last edits the sources, builds them and
puts them back, so nothing else may build meanwhile.
"""

import subprocess
import sys

from common import print_table
from corpora import BUILD, ROOT

SIMULATE = BUILD / "simulate"
# What is broken, the clause that must say so, and the edit.
MUTANTS = [
    (
        "A false continuation is joined",
        "one answer",
        "guard/guard.cc",
        "rival.reading().seam()->torn()",
        "false",
    ),
    (
        "The first run is cancelled as a search begins",
        "no worse",
        "guard/guard.cc",
        "  repair_.emplace(repair);",
        "  repair_.emplace(repair);\n  wrong.cancel();",
    ),
    (
        "A break is not counted",
        "no spreading",
        "guard/guard.cc",
        "context_.breaks.note(attempt.source);",
        "{}",
    ),
    (
        "Any client may go to a fallback",
        "no straying",
        "guard/guard.cc",
        "|| is_admitted_ ||",
        "|| true ||",
    ),
    (
        "A stream has no last verdict",
        "no disguise",
        "guard/outlet.cc",
        "if (attempt.streamed() && context_",
        "if (false && context_",
    ),
]


def build() -> None:
    command = ["cmake", "--build", str(BUILD), "--target", "simulate"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def breach_under(file: str, old: str, new: str) -> str:
    source = ROOT / "src" / file
    text = source.read_text()
    assert text.count(old) == 1, f"{file} no longer holds {old}"
    try:
        source.write_text(text.replace(old, new))
        build()
    finally:
        source.write_text(text)
    done = subprocess.run([SIMULATE, "guard", "0", "60"], capture_output=True, text=True)
    return done.stdout.partition("\n")[0][:90]


def mutants() -> None:
    breaches = [breach_under(*edit) for _, _, *edit in MUTANTS]
    build()
    print_table(
        ["Broken on purpose", "The simulation says"],
        ([one[0], breach] for one, breach in zip(MUTANTS, breaches, strict=True)),
    )
    assert all(one[1] in breach for one, breach in zip(MUTANTS, breaches, strict=True))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["guard", "fleet", "mutants"]
    if "guard" in parts:
        subprocess.run([SIMULATE, "guard", "4000", "10000"], check=True)
    if "fleet" in parts:
        subprocess.run([SIMULATE, "fleet", "1000", "100"], check=True)
    if "mutants" in parts:
        mutants()
