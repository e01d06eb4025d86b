"""A Python call beside the same call in C++, and a batch on two threads beside one."""

import timeit
from functools import partial

from common import output_of, print_table
from measures import never_learnt

import cled

ROUNDS = 15
CALLS = 2000


def overhead(name: str, text: str) -> list[str]:
    python, native = [], []
    for _ in range(ROUNDS):
        native.append(float(output_of("check-time", text, CALLS)) / 1e3)
        python.append(timeit.timeit(partial(cled.check, text), number=CALLS) / CALLS * 1e6)
    times = [min(native), min(python), min(python) - min(native)]
    return [name, str(len(text.encode())), *(f"{time:.2f}" for time in times)]


def scaling(name: str, texts: list[str]) -> list[str]:
    runs = [partial(cled.check_many, texts, threads=threads) for threads in (1, 2)]
    rounds = [[timeit.timeit(run, number=1) for run in runs] for _ in range(ROUNDS)]
    one, two = map(min, zip(*rounds, strict=True))
    return [name, f"{len(texts) / one:,.0f}", f"{len(texts) / two:,.0f}", f"{one / two:.2f}"]


def main() -> None:
    corpora = {name: [r["text"] for r in records] for name, records in never_learnt().items()}
    texts = {
        "A sentence": corpora["IWSLT"][0],
        "A loop": "The café" + " and" * 40,
        "A long answer": next(text for text in corpora["AlpacaEval"] if len(text) > 2000),
    }
    print_table(
        ["Microseconds", "Bytes", "C++", "Python", "Added"],
        (overhead(name, text) for name, text in texts.items()),
    )
    print_table(
        ["Texts a second", "One thread", "Two", "Ratio"],
        (scaling(name, texts[:6000]) for name, texts in corpora.items()),
    )


if __name__ == "__main__":
    main()
