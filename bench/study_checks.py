"""The healthy quality behind the two case studies, in the metrics of T5's published scores.

Those are of the whole test sets. Copying each article's first three sentences stands beside them,
to show how hard our articles are.
"""

import re
from statistics import mean

import sacrebleu
from common import print_table
from corpora import DATASETS, SHARED, Record, read_records
from rouge_score.rouge_scorer import RougeScorer

# Raffel et al. (2020), Table 14, for T5-Small; and See et al. (2017), Table 1.
PUBLISHED_ROUGE, PUBLISHED_BLEU, PUBLISHED_LEAD = 41.12, 26.7, 40.34


def healthy_runs(name: str, *files: str) -> list[Record]:
    inputs = {one["id"]: one for file in files for one in read_records(SHARED / "data" / file)}
    runs = read_records(DATASETS / f"{name}.jsonl.gz")
    return [inputs[run["input_id"]] | run for run in runs if not run["label"]]


def rouge(runs: list[Record], field: str) -> float:
    scorer = RougeScorer(["rouge1"], use_stemmer=True)
    return 100 * float(
        mean(scorer.score(r["reference"], r[field])["rouge1"].fmeasure for r in runs)
    )


def main() -> None:
    news = healthy_runs(
        "t5_small_summary", *(f"news/cnndm_{part}.jsonl.gz" for part in ("test", "validation"))
    )
    for run in news:
        run["lead"] = " ".join(re.split(r"(?<=[a-z][.!?])\s+|(?<=[.!?]\")\s+", run["input"])[:3])
    pairs = healthy_runs("t5_small_translation", "translation/wmt_en_de.jsonl.gz")
    bleu = sacrebleu.corpus_bleu(
        [r["text"] for r in pairs], [[r["reference"] for r in pairs]]
    ).score
    rows = [
        ("Summaries, ROUGE-1 F", rouge(news, "text"), PUBLISHED_ROUGE),
        ("The first three sentences, ROUGE-1 F", rouge(news, "lead"), PUBLISHED_LEAD),
        ("Translation, BLEU", bleu, PUBLISHED_BLEU),
    ]
    print_table(
        ["", "Here", "Published", "Ratio"],
        ([name, f"{ours:.1f}", theirs, f"{ours / theirs:.2f}"] for name, ours, theirs in rows),
    )


if __name__ == "__main__":
    main()
