import gzip
import json

import pytest
from conftest import as_lines, parse_lines
from labs import INPUTS, MODELS, TINY, generate, lab, refusal

FAULT = "decoder.final_layer_norm.weight:1:30"  # 1.5 becomes NaN.


def texts(*arguments, **options):
    return [record["text"] for record in generate(*TINY, *arguments, **options)]


def test_a_record_names_its_fault_and_the_damage():
    record = generate(*TINY, "--inputs", INPUTS, "--fault", FAULT)[0]
    assert record["fault"] == {
        "tensor": "decoder.final_layer_norm.weight",
        "index": 1,
        "bit": 30,
        "format": "f32",
        "onset": 0,
    }
    assert (record["input_id"], record["group"], record["label"]) == ("train", FAULT, 1)
    assert record["changed"] and record["regret"] > 5


def test_a_fault_with_an_onset_spares_the_opening():
    late = texts("--inputs", INPUTS, "--fault", FAULT, "--onset", 4)
    opening = generate("--model", MODELS / "t5-gated", "--inputs", INPUTS, "--max-new", 4)
    assert late == [record["text"] for record in opening] != texts("--inputs", INPUTS)


def test_sampling_follows_the_seed_and_the_input_but_not_the_fault():
    sample = ["--temperature", 1, "--inputs", "-"]
    lines = INPUTS.read_text().splitlines(keepends=True)
    first = texts(*sample, given="".join(lines))
    assert texts(*sample, given="".join(reversed(lines))) == first[::-1]
    assert texts(*sample, "--fault", "lm_head.weight:50:0", given="".join(lines)) == first
    assert texts(*sample, "--seed", 1, given="".join(lines)) != first
    for narrow in (["--top-k", 1], ["--top-p", 0.001]):
        assert texts(*sample, *narrow, given="".join(lines)) == texts("--inputs", INPUTS)


def test_inputs_may_be_saved_in_any_usual_way(tmp_path):
    saved = b"\xef\xbb\xbf" + INPUTS.read_bytes().strip().replace(b"\n", b"\r\n\r\n")
    (file := tmp_path / "inputs.jsonl.gz").write_bytes(gzip.compress(saved))
    assert generate(*TINY, "--inputs", file) == generate(*TINY, "--inputs", INPUTS)


def test_a_chat_template_wraps_the_input_unless_told_not_to():
    def ids(text, *flags):
        arguments = ["--model", MODELS / "llama", "--inputs", "-", *flags]
        done = lab("tokenize", *arguments, given=as_lines([{"input": text}]))
        return parse_lines(done.stdout)[0]["token_ids"]

    wrapped = "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n"
    assert ids("Hello") == ids(wrapped, "--no-chat-template")


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [
        (["--fault", "lm_hed.weight:0:3"], None, "the nearest is lm_head.weight"),
        (["--fault", "lm_head.weight:2400:3"], None, "give one from 0 to 2399"),
        (["--fault", "lm_head.weight:0:32"], None, "the bit 32 is out of range"),
        (["--fault", "lm_head.weight:0:16", "--fault-format", "f16"], None, "to 15 (sign)"),
        (["--fault", "lm_head.weight:-1:3"], None, "write TENSOR:INDEX:BIT"),
        (["--onset", 3], None, "add --fault"),
        (["--beams", 33], None, "--beams"),
        ([], "", "there are no inputs"),
        ([], '{"input": "a"}\n{"text": "b"}\n', "-:2: the record has no field"),
        ([], '{"input": 7}\n', "there is no string at"),
    ],
)
def test_mistakes_are_named(arguments, given, message):
    given = INPUTS.read_text() if given is None else given
    assert message in refusal("generate", *TINY, "--inputs", "-", *arguments, given=given)


def test_scores_are_those_of_rouge_score_and_sacrebleu():
    pairs = [
        ("The cat sat on the mat, twice.", "The cat sat on a mat; then it sat down."),
        ('Prices rose 3.5% in 2021-22 ("a lot").', 'In 2021-22, prices rose 3.5% ("a lot").'),
        ("", "Nothing was said."),
        ("Größe zählt nicht", "Die Größe zählt &amp; nicht"),
    ]
    given = as_lines({"text": text, "reference": reference} for text, reference in pairs)
    scores = json.loads(lab("score", "--json", given=given).stdout)
    assert scores == pytest.approx(
        {"texts": 4, "rouge1": 0.55357143, "bleu": 33.676294, "exact": 0}
    )


def test_exact_match_overlooks_only_the_white_space_at_the_ends():
    given = as_lines({"text": text, "reference": "42 "} for text in ("42", "\n42", "42.", "4 2"))
    assert json.loads(lab("score", "--json", given=given).stdout)["exact"] == 0.5
