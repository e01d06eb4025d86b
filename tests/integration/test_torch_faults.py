"""Each kind of fault in cled-lab beside its plain version in cled.torch, and in gguf."""

import itertools
import json
import shutil
import warnings
from dataclasses import replace

import gguf
import pytest
import torch
import transformers
from conftest import DATA, as_lines, read_lines
from labs import INPUTS, MODELS, generate, lab, read_faults, rounded

import cled
import cled.torch
from cled.torch import Subject, flipped
from cled.torch._harm import Answer, shortfall

pytestmark = pytest.mark.filterwarnings("ignore:inputs.* is cut")

MAX_INPUT, MAX_NEW = 72, 10
GIVEN = [{"id": r["id"], "input": r["input"]} for r in read_lines(INPUTS)[:2]]
STORAGES = [("f32", "value", "23-31"), ("f16", "value", "10-15"), ("bf16", "value", "7-15")]
STORAGES += [(name, "value", "6-7") for name in ("int8", "fp8", "q8_0")] + [("q4_0", "value", "3")]
STORAGES += [(name, "scale", "23-31") for name in ("int8", "fp8")]
STORAGES += [(name, "scale", "10-15") for name in ("q8_0", "q4_0")]


def subject_of(name, **settings):
    return Subject.load(str(MODELS / name), max_input=MAX_INPUT, max_new=MAX_NEW, **settings)


def flags_of(name):
    sizes = ["--max-input", MAX_INPUT, "--max-new", MAX_NEW]
    return ["--model", MODELS / name, *sizes, "--inputs", "-"]


def drawn(folder, name, count, *selection):
    """Of the lab's random faults, the first that change an output and the first that does not."""
    out = folder / str(len(list(folder.iterdir())))
    flags = [*flags_of(name), "--faults", 60, "--out", out, *selection]
    lab("inject", *flags, given=as_lines(GIVEN))
    faults = sorted(read_faults(out), key=lambda fault: fault["changed"] == "0")
    return [fault["fault"] for fault in [*faults[:count], faults[-1]]]


def assert_same_records(subject, name, faults, *flags):
    jobs = [given | {"fault": fault} for fault in faults for given in GIVEN]
    ours = generate(*flags_of(name), *flags, "--fault-field", "fault", given=as_lines(jobs))
    theirs = [record for fault in faults for record in cled.torch.generate(subject, GIVEN, fault)]
    assert theirs == rounded(ours)
    assert any(record["changed"] for record in ours)


@pytest.mark.parametrize("name", ["t5-gated", "llama"])
@pytest.mark.parametrize("site", ["weights", "activations", "cache"])
def test_every_format_at_every_site(tmp_path, name, site):
    faults = []
    for form, part, bits in STORAGES:
        selection = ["--site", site, "--fault-format", form, "--part", part, "--bits", bits]
        faults += drawn(tmp_path, name, 1, *selection)
    assert_same_records(subject_of(name), name, faults)


@pytest.mark.parametrize("name", ["t5-plain", "bart", "marian", "llama", "qwen3", "mistral"])
def test_the_first_step_a_late_onset_and_every_deployment(tmp_path, name):
    faults = drawn(tmp_path, name, 5, "--site", "activations", "--onset", 0, "--bits", "29-31")
    faults += drawn(tmp_path, name, 3, "--site", "cache", "--bits", "29-31")
    faults += drawn(tmp_path, name, 2, "--onset", 3, "--bits", 30)
    faults += ["lost-blocks:1:2@2", "drop-top:0.4:3", "lost-tokens:0.3:1@2", "doubled-tokens:0.5"]
    if name in ("llama", "qwen3", "mistral"):
        faults += ["rope-base:20", "rope-scale:0.25", "rope-scale:3@4"]
        faults += [f"template:{family}" for family in ("none", "llama3", "mistral", "alpaca")]
    subject = subject_of(name)
    assert_same_records(subject, name, faults)
    assert_same_records(subject, name, ["foreign-blocks:0:9@2"])


@pytest.mark.parametrize("name", ["t5-gated", "t5-plain", "bart", "marian", "llama"])
def test_several_bits_stuck_bits_and_bit_errors(tmp_path, name):
    faults = []
    for site in ("weights", "activations", "cache"):
        for how in (["--bits-at-once", 2], ["--stuck-at", 0], ["--stuck-at", 1]):
            faults += drawn(tmp_path, name, 1, "--site", site, "--bits", "23-25,29,31", *how)
    late = ["--site", "activations", "--stuck-at", 1, "--onset", 3, "--bits", 30]
    faults += drawn(tmp_path, name, 1, *late)
    faults += ["*:ber=2e-5:1", "*.1.*+*.0.*v*:ber=1e-4:2:bf16", "*:ber=0.002:3:int8"]
    faults += ["*:ber=0.01:4:q4_0", "*:ber=5e-4:5:q8_0:scale"]
    assert_same_records(subject_of(name), name, faults)


def test_all_beams_are_struck_alike():
    faults = ["activations/lm_head:7:31@2", "cache/layers.0.cross_values:50:31@1", "drop-top:0.4"]
    subject = subject_of("t5-plain", search={"num_beams": 3})
    assert_same_records(subject, "t5-plain", [*faults, "lost-blocks:0:2"], "--beams", 3)


@pytest.mark.parametrize("name", ["t5-gated", "llama"])
def test_padding_moves_no_position(tmp_path, name):
    subject = replace(subject_of(name), max_input=200)
    texts = [record["input"] for record in read_lines(INPUTS)]
    changed = 0
    for site in ("activations", "cache"):
        for fault in drawn(tmp_path, name, 3, "--site", site, "--onset", 0, "--bits", "24,31"):
            alone = cled.torch.generate(subject, texts, fault)
            assert cled.torch.generate(replace(subject, batch_size=8), texts, fault) == alone
            changed += any(record["changed"] for record in alone)
    assert changed > 1


@pytest.mark.parametrize(("form", "value_bits"), [("q8_0", 8), ("q4_0", 4)])
def test_a_block_changes_as_its_bytes_in_gguf_do(tmp_path, form, value_bits):
    model, kind = subject_of("llama").model, gguf.GGMLQuantizationType[form.upper()]
    tensor = "model.layers.1.self_attn.q_proj.weight"
    weights = model.get_parameter(tensor).data
    before = weights.clone()
    packed = gguf.quants.quantize(before.numpy(), kind)

    def expected(index, bit, part):
        """A row of this tensor is one block: two bytes of scale, and then the values."""
        row, column = divmod(index, 32)
        place = bit if part == "scale" else 16 + column * 8 + bit
        if part == "value" and value_bits == 4:
            place = 16 + column % 16 * 8 + column // 16 * 4 + bit
        damaged = packed.copy()
        damaged[row, place // 8] ^= 1 << place % 8
        change = gguf.quants.dequantize(damaged, kind) - gguf.quants.dequantize(packed, kind)
        return before + torch.from_numpy(change)

    for part in ("value", "scale"):
        selection = ["--tensors", tensor, "--fault-format", form, "--part", part, "--faults", 150]
        lab(
            "inject",
            *flags_of("llama"),
            *selection,
            "--out",
            tmp_path / part,
            given='{"input": "a"}',
        )
        for fault in read_faults(tmp_path / part):
            index = int(fault["index"])
            wanted = expected(index, int(fault["bit"]), part)
            assert not torch.equal(wanted, before)
            with flipped(model, fault["fault"]):
                torch.testing.assert_close(weights, wanted, rtol=0, atol=0, equal_nan=True)
            after = torch.tensor(float(fault["after"]))
            torch.testing.assert_close(
                after, wanted.flatten()[index], rtol=0, atol=0, equal_nan=True
            )


@pytest.mark.parametrize("form", ["int8", "fp8"])
def test_a_row_changes_as_with_the_types_of_pytorch(tmp_path, form):
    model = subject_of("t5-plain").model
    for part in ("value", "scale"):
        selection = ["--fault-format", form, "--part", part, "--faults", 150]
        out = tmp_path / part
        lab("inject", *flags_of("t5-plain"), *selection, "--out", out, given='{"input": "a"}')
        for fault in read_faults(out):
            with flipped(model, fault["fault"]):
                theirs = model.get_parameter(fault["tensor"]).flatten()[int(fault["index"])].clone()
            after = torch.tensor(float(fault["after"]))
            torch.testing.assert_close(after, theirs, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    "selection",
    [
        {"site": "activations", "bits": [14]},
        {"site": "cache", "bits": [14]},
        {"site": "deployment"},
        {"fault_format": "q8_0", "part": "scale", "bits": [14], "onset": 2},
        {"site": "activations", "stuck_at": 1, "bits": [13, 14, 15], "bits_at_once": 2},
        {"bit_error_rate": 1e-3, "tensors": ["*.mlp.*"]},
    ],
    ids=lambda selection: " ".join(selection),
)
def test_campaigns_on_an_architecture_that_the_lab_lacks(selection):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS / "llama")
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2, initializer_range=0.3
    )
    model = transformers.GPT2LMHeadModel(config).to(torch.bfloat16).eval()
    subject, texts = Subject(model, tokenizer, max_new=6), ["One", "Two"]
    healthy = cled.torch.generate(subject, texts)
    changed = [r for r in cled.torch.inject(subject, texts, 16, **selection) if r["changed"]]
    assert len(changed) > 2 and cled.torch.generate(subject, texts) == healthy
    for record in changed:
        again = cled.torch.generate(subject, texts, record["group"])[record["input_id"] - 1]
        assert again | {"id": record["id"]} == record


def campaign(journal, faults=8, subject=None, **options):
    subject = subject or subject_of("t5-gated")
    options = {"site": "cache", "bits": [30], "journal": journal} | options
    return cled.torch.inject(subject, GIVEN, faults, **options)


def test_a_stopped_campaign_resumes_with_nothing_lost_or_doubled(tmp_path):
    whole, journal = list(campaign(None)), tmp_path / "journal"
    running = campaign(journal)
    assert list(itertools.islice(running, 4)) == whole[:4]
    with pytest.raises(cled.Error, match="another campaign is writing"):
        next(campaign(journal))
    running.close()
    assert list(campaign(journal)) == whole
    stored = journal.read_bytes()
    for size in (0, 30, len(stored) // 2, len(stored) - 1):
        journal.write_bytes(stored[:size])
        assert list(campaign(journal)) == whole and journal.read_bytes() == stored

    subject, passes = subject_of("t5-gated"), []
    list(campaign(journal, subject=subject))
    subject.model.register_forward_hook(lambda *_: passes.append(1))
    assert list(campaign(journal, subject=subject)) == whole and not passes


def test_a_journal_is_safe_from_other_campaigns_and_damage_is_found(tmp_path):
    list(campaign(journal := tmp_path / "journal", 2))
    stored = journal.read_bytes()
    for content, options, message in [
        (stored, {"seed": 1}, "whose seed is 0, not 1"),
        (stored, {"subject": subject_of("t5-plain")}, "whose model"),
        (stored.replace(b'"label": 0', b'"label": 1'), {}, "journal:2: the line is damaged"),
        (json.dumps(GIVEN).encode(), {}, "name a new file"),
    ]:
        journal.write_bytes(content)
        with pytest.raises(cled.Error, match=message):
            list(campaign(journal, **options))
        assert journal.read_bytes() == content


def test_a_journal_of_format_1_goes_on_as_it_began(tmp_path):
    journal = shutil.copy(DATA / "torch-journal-format-1", tmp_path)
    assert list(campaign(journal)) == rounded(list(campaign(None)))


def test_a_stored_sampled_journal_has_its_regrets_measured_again(tmp_path):
    journal = shutil.copy(DATA / "torch-journal-format-1-sampled", tmp_path)
    sampling = {"faults": 4, "subject": subject_of("t5-gated", search={"do_sample": True})}
    assert list(campaign(journal, **sampling)) == list(campaign(None, **sampling))


@pytest.mark.parametrize(
    "search", [{}, {"temperature": 0.7, "top_p": 0.9, "top_k": 0}], ids=["usual", "nucleus"]
)
def test_regret_under_sampling_is_against_the_choice_with_the_same_noise(search):
    subject = subject_of("qwen3", search={"do_sample": True, **search}, batch_size=3)
    texts = [record["input"] for record in read_lines(INPUTS)]
    for index, tokens in enumerate(subject.answer(texts)):
        assert shortfall(subject, texts, index, Answer(tokens)) == pytest.approx(0, abs=1e-3)
    slight = [r for r in cled.torch.generate(subject, texts, "rope-scale:0.995") if r["changed"]]
    assert slight and all(r["regret"] < 2 for r in slight)
    grave = cled.torch.generate(subject, texts, "model.layers.0.mlp.down_proj.weight:5:30")
    assert all(r["harmful"] for r in grave)


def test_served_log_probabilities_are_those_of_pytorch():
    subject, given = subject_of("llama"), {"input": "Hello there."}
    for fault in (None, "model.layers.0.mlp.up_proj.weight:5:25", "cache/layers.0.values:9:24@3"):
        flags = [*flags_of("llama"), "--replies", *(["--fault", fault] if fault else [])]
        [choice] = generate(*flags, given=as_lines([given]))[0]["response"]["choices"]
        ids = torch.tensor([subject.encode(given["input"])])
        kept = {"output_logits": True, "return_dict_in_generate": True}
        with flipped(subject.model, fault):
            run = subject.model.generate(ids, max_new_tokens=MAX_NEW, do_sample=False, **kept)
        assert choice["token_ids"] == run.sequences[0, ids.shape[1] :].tolist()
        theirs = [float(step.log_softmax(-1).max()) for step in run.logits]
        ours = [entry["logprob"] for entry in choice["logprobs"]["content"]]
        assert ours == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "options", "message"),
    [
        ("layers.0.kyes:0:3", {"site": "cache"}, "the nearest is layers.0.keys"),
        ("lm_head:0:3", {"site": "registers"}, "not one of weights, activations"),
        ("lm_head.weight:0:3", {"part": "scale"}, "have a scale"),
        ("lm_head.weight:0:4", {"fault_format": "q4_0"}, "from 0 to 3"),
        ("decoder.final_layer_norm.weight:0:3:int8", {}, "only matrices"),
        ("activations/encoder.block.0.layer.0.SelfAttention.q:0:3@2", {}, "leave out the onset"),
        ("rope-scale:2", {}, "no rotary positions"),
        ("drop-top:7", {}, "share above 0 and up to 1"),
        (None, {"onset": 2}, "describe a fault"),
    ],
)
def test_mistakes_are_named(fault, options, message):
    with pytest.raises(cled.Error, match=message):
        cled.torch.generate(subject_of("t5-gated"), ["a"], fault, **options)


def test_only_an_input_that_is_cut_gives_a_warning():
    subject = subject_of("t5-gated")
    with warnings.catch_warnings(action="error"):
        cled.torch.generate(subject, ["short"])
    with pytest.warns(UserWarning, match=r"inputs\[1\] is cut to 72 tokens"):
        cled.torch.generate(subject, ["short", "long " * 99])
