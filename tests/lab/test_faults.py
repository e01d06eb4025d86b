"""Faults beyond the paper's, as the program takes, records and resumes them."""

import pytest
from conftest import as_lines, parse_lines, read_lines
from labs import INPUTS, MODELS, TINY, generate, lab, read_faults, refusal, results_of

CHAT = ["--model", MODELS / "qwen3", "--max-new", 10, "--inputs", INPUTS]
SELECTIONS = {
    "activations": ["--site", "activations", "--bits", "26-31"],
    "cache": ["--site", "cache", "--fault-format", "bf16", "--bits", "12-15"],
    "quantised": ["--fault-format", "q4_0", "--part", "scale", "--direction", "0to1"],
    "deployment": ["--site", "deployment"],
    "several bits": ["--bits-at-once", 3, "--bits", "26-31"],
    "stuck bits": ["--site", "activations", "--stuck-at", 1, "--bits", "29-31"],
    "bit errors": [
        "--bit-error-rate",
        1e-4,
        "--fault-format",
        "bf16",
        "--tensors",
        "*.mlp.*,*.v_*",
    ],
}


def inject(out, *arguments):
    lab("inject", *CHAT, "--out", out, *arguments)
    return out


def texts(*arguments, **options):
    return [record["text"] for record in generate(*arguments, **options)]


@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_campaigns_shard_resume_and_replay(tmp_path, selection):
    goal = [*selection, "--faults", 48, "--inputs-per-fault", 3]
    whole = inject(tmp_path / "whole", *goal)
    parts = [inject(tmp_path / f"{i}", *goal, "--shard", f"{i}/2", "--threads", 1) for i in (0, 1)]
    journal = parts[0] / "journal"
    journal.write_bytes(journal.read_bytes()[: journal.stat().st_size // 2])
    inject(parts[0], *goal, "--shard", "0/2")
    lab("merge", *parts, "--out", tmp_path / "merged")
    assert results_of(tmp_path / "merged") == results_of(whole)
    assert "holds another campaign" in refusal("inject", *CHAT, "--faults", 48, "--out", whole)

    # Each input comes in its order, healthy at first, since foreign blocks are the previous one's.
    order = {record["id"]: record["input"] for record in read_lines(INPUTS)}
    records = read_lines(whole / "records.jsonl")
    records.sort(key=lambda record: list(order).index(record["input_id"]))
    jobs = as_lines({"input": order[r["input_id"]], "fault": r.get("group")} for r in records)
    again = generate(*CHAT[:-1], "-", "--fault-field", "fault", given=jobs)
    for field in ("text", "fault", "regret", "tokens", "cut"):
        assert [r[field] for r in again] == [r[field] for r in records]
    assert sum(record["regret"] >= 5 for record in records) > 5
    assert {r["group"] for r in records if r["label"]} <= {f["fault"] for f in read_faults(whole)}


def test_flags_and_a_name_say_the_same():
    flags = ["--site", "cache", "--fault-format", "q8_0", "--part", "scale", "--onset", 2]
    records = generate(*CHAT, "--fault", "layers.1.values:700:14", *flags)
    assert records == generate(*CHAT, "--fault", "cache/layers.1.values:700:14:q8_0:scale@2")
    assert records[0]["fault"] == {
        "site": "cache",
        "tensor": "layers.1.values",
        "index": 700,
        "bit": 14,
        "format": "q8_0",
        "part": "scale",
        "onset": 2,
    }
    assert generate(*CHAT, "--fault", "drop-top:0.5")[0]["fault"] == {
        "site": "deployment",
        "kind": "drop-top",
        "setting": "0.5:0",
        "onset": 0,
    }


def test_a_missing_template_gives_what_the_bare_input_does():
    missing = texts(*CHAT, "--fault", "template:none")
    assert missing == texts(*CHAT, "--no-chat-template") != texts(*CHAT)


def test_the_first_request_finds_foreign_blocks_empty():
    lost, foreign = (texts(*CHAT, "--fault", f"{kind}-blocks:0:99") for kind in ("lost", "foreign"))
    assert lost[0] == foreign[0] and lost[1:] != foreign[1:]


def test_tokens_slip_on_the_way_out_and_the_count_stays_the_models():
    arguments = [*TINY, "--inputs", INPUTS]
    healthy = generate(*arguments)
    lost = generate(*arguments, "--fault", "lost-tokens:1")
    doubled = generate(*arguments, "--fault", "doubled-tokens:1")
    for before, none, twice in zip(healthy, lost, doubled, strict=True):
        assert none["text"] == "" and none["tokens"] == twice["tokens"] == before["tokens"]
        assert sorted("".join(twice["text"].split())) == sorted("".join(before["text"].split()) * 2)


def test_skipping_negligible_flips_changes_no_result(tmp_path):
    usual = inject(tmp_path / "usual", "--faults", 200)
    assert results_of(usual) == results_of(inject(tmp_path / "exact", "--faults", 200, "--exact"))


def test_tensors_lists_what_each_site_takes():
    def names(site):
        table = lab("tensors", "--model", MODELS / "t5-gated", "--site", site).stdout
        return [line.split("\t")[0] for line in table.splitlines()[1:]]

    assert names("cache")[:3] == ["layers.0.keys", "layers.0.values", "layers.0.cross_keys"]
    for site in ("activations", "cache"):
        jobs = as_lines({"input": "a", "fault": f"{site}/{name}:0:30"} for name in names(site))
        records = generate(*TINY, "--inputs", "-", "--fault-field", "fault", given=jobs)
        assert sum(record["changed"] for record in records) > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fault", "layers.0.kyes:0:3", "--site", "cache"], "the nearest is layers.0.keys"),
        (["--fault", "lm_head.weight:0:3", "--part", "scale"], "f32 has no scale"),
        (["--fault", "lm_head.weight:0:4:q4_0"], "to 3 (highest)"),
        (["--fault", "decoder.final_layer_norm.weight:0:3:int8"], "do not quantise"),
        (["--fault", "activations/encoder.block.0.layer.0.SelfAttention.q:0:3@2"], "the onset"),
        (["--fault", "rope-scale:2"], "no rotary positions"),
        (["--fault", "template:llama3"], "no chat template"),
        (["--fault", "template:llama"], "one of none, chatml"),
        (["--fault", "drop-top:7"], "share above 0 and up to 1"),
        (["--fault", "rope-base:nan"], "write rope-base:NUMBER"),
        (["--fault", "lost-blocks:3"], "FIRST:COUNT"),
        (["--fault", "rope:2", "--site", "deployment"], "one of rope-base"),
        (["--fault", "drop-top:1", "--fault-format", "fp8"], "flips no bit"),
        (["--site", "cache"], "add --fault"),
        (["--fault", "lm_head.weight:0:3+32"], "the bit 32 is out of range"),
        (["--fault", "lm_head.weight:0:3=2"], "write TENSOR:INDEX:BIT"),
        (["--fault", "*:ber=0.5"], "above 0 and up to 0.01"),
        (["--fault", "*:ber=1e-9@3"], "from the start"),
        (["--fault", "*norm*:ber=1e-9"], "no linear layer or embedding"),
        (["--faults", 1, "--bit-error-rate", 1e-9, "--bits", 30], "--tensors alone"),
        (["--faults", 1, "--bits-at-once", 3, "--bits", "1-2"], "only 2 bits"),
        (["--faults", 1, "--site", "cache", "--direction", "0to1"], "leave out --direction"),
        (["--faults", 1, "--site", "cache", "--side", "encoder"], "no bit of the model fits"),
        (["--faults", 1, "--site", "deployment", "--bits", 30], "with --kinds"),
        (["--faults", 1, "--site", "deployment", "--kinds", "rope-base"], "no rotary positions"),
        (["--faults", 1, "--kinds", "drop-top"], "add --site deployment"),
        (["--faults", 1, "--fault-format", "int8", "--bits", 8], "to 7"),
    ],
)
def test_mistakes_are_named(tmp_path, arguments, message):
    command = ["inject", "--out", tmp_path] if "--faults" in arguments else ["generate"]
    assert message in refusal(*command, *TINY, "--inputs", INPUTS, *arguments)


@pytest.mark.parametrize("name", ["t5-gated", "marian", "llama3", "mistral"])
def test_a_long_input_is_cut_with_one_warning_and_keeps_its_opening(name):
    text = " ".join(record["input"] for record in read_lines(INPUTS))
    arguments = ["tokenize", "--model", MODELS / name, "--inputs", "-", "--max-input", 60]
    inputs = [{"input": one} for one in ("Short.", text[:400], text * 5000, " " * 10**6 + text)]
    done = lab(*arguments, given=as_lines(inputs))
    short, long, endless, _ = (record["token_ids"] for record in parse_lines(done.stdout))
    assert len(short) < 60 == len(long) and long == endless
    assert done.stderr.count("warning") == 1 and "-:2: the input is cut to 60" in done.stderr
