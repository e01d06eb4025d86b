"""cled-lab's token ids beside transformers', and its scores beside rouge-score and sacrebleu."""

import sacrebleu
from cases import BART, FLAN, SMOL, T5_SMALL
from common import print_table, records_of
from corpora import SHARED, files_in, read_records
from rouge_score.rouge_scorer import RougeScorer
from transformers import AutoTokenizer

MAX_INPUT = 4096


def texts_in(folder: str, *fields: str) -> list[str]:
    records = [r for file in files_in(SHARED / "data" / folder) for r in read_records(file)]
    return sorted({record[field] for record in records for field in fields})


def same_ids(model: str, texts: list[str]) -> str:
    tokenizer = AutoTokenizer.from_pretrained(model)
    limit = 1024 if model == BART else MAX_INPUT
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": text}] for text in texts]
        theirs = tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
        # transformers would cut off the template's end, so those that are too long are left out.
        texts = [text for text, ids in zip(texts, theirs, strict=True) if len(ids) <= limit]
        theirs = [ids for ids in theirs if len(ids) <= limit]
    else:
        theirs = tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
    arguments = ["--model", model, "--inputs", "-", "--max-input", limit]
    ours = records_of("cled-lab", "tokenize", *arguments, given=({"input": t} for t in texts))
    same = sum(line["token_ids"] == ids for line, ids in zip(ours, theirs, strict=True))
    return f"{same} of {len(texts)}"


def scores(name: str, data: str, field: str) -> list[str]:
    inputs = {r["id"]: r[field] for r in read_records(SHARED / "data" / f"{data}.jsonl.gz")}
    runs = read_records(SHARED / "faults" / f"{name}.jsonl.gz")
    pairs = [{"text": run["text"], "reference": inputs[run["input_id"]]} for run in runs]
    [ours] = records_of("cled-lab", "score", "--json", given=pairs)
    scorer = RougeScorer(["rouge1"])
    recalls = [scorer.score(p["reference"], p["text"])["rouge1"].recall for p in pairs]
    bleu = sacrebleu.corpus_bleu([p["text"] for p in pairs], [[p["reference"] for p in pairs]])
    figures = [ours["rouge1"], sum(recalls) / len(recalls), ours["bleu"], bleu.score]
    return [name, str(len(pairs)), *(f"{figure:.9f}" for figure in figures)]


def main() -> None:
    corpora = {
        "News": texts_in("news", "input", "reference"),
        "Translation": texts_in("translation", "input", "reference"),
        "Chat prompts": texts_in("chat", "prompt"),
    }
    print_table(
        ["Same token ids", *corpora],
        [[m, *(same_ids(m, t) for t in corpora.values())] for m in (FLAN, T5_SMALL, BART, SMOL)],
    )
    print_table(
        ["Outputs", "Texts", "ROUGE-1", "rouge-score", "BLEU", "sacrebleu"],
        [
            scores("t5_beam", "news/cnndm_validation", "reference"),
            scores("t5_de_en", "translation/wmt_en_de", "input"),
        ],
    )


if __name__ == "__main__":
    main()
