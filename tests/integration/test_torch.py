"""cled.torch and the stopping criterion, on real and tiny checkpoints."""

import shutil
from dataclasses import replace

import pandas
import pytest
import torch
import transformers
from conftest import labelled_records, read_lines
from labs import INPUTS, MODELS, generate, rounded
from outside import SMOL, SMOL_FAULT, TOOLS, shell
from wires import BAD, GOOD

import cled
import cled.torch
from cled.torch import Subject, flipped
from cled.transformers import StopWhenCorrupted

FAULTS = {
    "t5-gated": "lm_head.weight:3:30",
    "t5-plain": "shared.weight:40:26",
    "bart": "model.decoder.layers.0.fc1.weight:5:30",
    "marian": "model.encoder.layers.0.fc2.weight:5:30",
    "llama": "model.layers.0.mlp.up_proj.weight:5:30",
}


def weights_of(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def same_weights(model, before):
    return all(torch.equal(tensor, before[name]) for name, tensor in model.state_dict().items())


@pytest.mark.parametrize("name", FAULTS)
def test_records_are_those_of_the_lab(name):
    subject = Subject.load(str(MODELS / name), max_input=80, max_new=10)
    flags = ["--model", MODELS / name, "--inputs", INPUTS, "--max-input", 80, "--max-new", 10]
    for fault in (None, FAULTS[name]):
        theirs = generate(*flags, *(["--fault", fault] if fault else []))
        assert cled.torch.generate(subject, read_lines(INPUTS), fault) == rounded(theirs)
    assert any(record["changed"] for record in theirs)


def test_batches_change_no_healthy_answer():
    texts = [record["input"] for record in read_lines(INPUTS)]
    for name in ("t5-gated", "llama"):
        subject = Subject.load(str(MODELS / name), max_new=10)
        assert replace(subject, batch_size=3).answer(texts) == subject.answer(texts)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_campaign_on_an_architecture_that_the_lab_lacks(dtype):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS / "llama")
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2, initializer_range=0.3
    )
    model = transformers.GPT2LMHeadModel(config).to(dtype).eval()
    before, top_bit = weights_of(model), 8 * dtype.itemsize - 2
    subject = Subject(model, tokenizer, max_new=6, search={"do_sample": True})
    records = list(cled.torch.inject(subject, ["One", "Two"], 12, bits=[top_bit], tensors="*.h.*"))
    assert [record["id"] for record in records if not record["label"]] == ["0/1", "0/2"]
    last = records[-1]
    again = cled.torch.generate(
        subject, ["One", "Two"], "{tensor}:{index}:{bit}".format(**last["fault"])
    )
    assert again[last["input_id"] - 1] | {"id": last["id"]} == last
    assert last["fault"]["bit"] == top_bit and same_weights(model, before)


@pytest.mark.parametrize("name", ["shared.weight", "lm_head.weight"])
def test_weights_and_ties_are_restored_on_an_exception(name):
    model = Subject.load(str(MODELS / "t5-plain")).model
    before = weights_of(model)
    with pytest.raises(KeyboardInterrupt), flipped(model, f"{name}:7:31"):
        value = before[name].flatten()[7]
        assert model.lm_head.weight.flatten()[7] == -value
        assert model.shared.weight.flatten()[7] == (value if name == "lm_head.weight" else -value)
        raise KeyboardInterrupt
    assert same_weights(model, before) and model.lm_head.weight is model.shared.weight
    for fault, message in [
        ("shard.weight:0:0", "shared"),
        (f"{name}:0:32", "0 to 31"),
        (name, "INDEX"),
    ]:
        with pytest.raises(cled.Error, match=message), flipped(model, fault):
            pass


@pytest.mark.parametrize("name", ["t5-plain", "marian"])
def test_a_pickled_checkpoint_is_converted_for_the_lab(tmp_path, name):
    old = shutil.copytree(MODELS / name, tmp_path / "old")
    torch.save(Subject.load(str(old)).model.state_dict(), old / "pytorch_model.bin")
    (old / "model.safetensors").unlink()
    shell(f"{TOOLS}/python -m cled.torch convert old --out new", tmp_path)
    flags = ["--inputs", INPUTS, "--max-new", 10]
    assert generate("--model", tmp_path / "new", *flags) == generate(
        "--model", MODELS / name, *flags
    )


def test_a_real_fault_is_stopped_early_and_a_healthy_answer_is_not():
    subject, prompt = Subject.load(SMOL), "Why is the sky blue?"
    ids = torch.tensor([subject.encode(prompt)])
    for fault in (SMOL_FAULT, None):
        stop = StopWhenCorrupted(subject.tokenizer, prompt)
        with flipped(subject.model, fault):
            output = subject.model.generate(ids, max_new_tokens=150, stopping_criteria=[stop])
        written = output[0, ids.shape[1] :].tolist()
        was_stopped = len(written) < 150 and written[-1] != subject.tokenizer.eos_token_id
        assert was_stopped == stop.reports[0].corrupted == bool(fault)


def test_each_row_is_watched_as_its_decoded_text():
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    texts = [
        "港口在春天重建，第一批渡轮在六月返回。" * 9,
        BAD,
        GOOD + tokenizer.eos_token * 99,
        tokenizer.unk_token * 99,
    ]
    ids = torch.tensor([[1, *tokenizer.encode(text)[:99]] for text in texts])
    stop = StopWhenCorrupted(tokenizer)
    for length in range(2, 101):
        stops = stop(ids[:, :length], None)
    assert stops.tolist()[1:] == [True, False, True]
    for row, report in zip(ids[:3], stop.reports, strict=False):
        assert report == cled.Stream().feed(
            tokenizer.decode(row, skip_special_tokens=True).rstrip("\ufffd")
        )
    assert stop(ids[[0, 2, 1, 3]], None).tolist()[1:] == [False, True, True]


def test_a_nan_in_mid_answer_stops_the_generation():
    subject = Subject.load(SMOL)
    ids = torch.tensor([subject.encode("Why is the sky blue?")])

    def nan_later(so_far, scores):
        return scores * torch.nan if so_far.shape[1] > ids.shape[1] + 5 else scores

    stop = StopWhenCorrupted(subject.tokenizer)
    output = subject.model.generate(
        ids, max_new_tokens=60, stopping_criteria=[stop], logits_processor=[nan_later]
    )
    assert output.shape[1] - ids.shape[1] < 20
    assert stop.reports[0].reasons[0].kind == "empty_tokens"


def test_pandas_columns_and_tables():
    table = pandas.DataFrame({"text": [GOOD, BAD], "prompt": ["Why?", None]}, index=[7, 3])
    for kind in (object, "str", "string"):
        columns = table.astype(kind)
        assert cled.check_many(columns.text, columns.prompt) == [
            cled.check(GOOD, "Why?"),
            cled.check(BAD),
        ]
    records = list(labelled_records(400))
    from_table, from_list = (
        cled.train(one, set="paper") for one in (pandas.DataFrame(records), records)
    )
    assert replace(from_table, detector=None) == replace(from_list, detector=None)
