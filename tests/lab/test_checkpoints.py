"""Checkpoints that are damaged, inconsistent or not supported."""

import json
import shutil

import pytest
from labs import INPUTS, MODELS, generate, refusal


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def keep(name, size):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:size])


def write(name, text):
    return lambda folder: (folder / name).write_text(text)


def configure(**changes):
    return lambda folder: edit_json(folder / "config.json", **changes)


def remove(name):
    return lambda folder: (folder / name).unlink()


def pickle_weights(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("t5-plain", keep("model.safetensors", -1), "truncated"),
        ("t5-plain", keep("model.safetensors", 100), "truncated"),
        ("t5-plain", keep("model.safetensors", 0), "truncated"),
        ("t5-plain", write("model.safetensors", "version https://git-lfs"), "Git LFS pointer"),
        ("t5-plain", pickle_weights, "cled.torch convert"),
        ("t5-plain", keep("config.json", 50), "config.json"),
        ("t5-plain", write("config.json", "[" * 10**6), "128 levels"),
        ("llama", write("generation_config.json", '{"eos_token_id": 2.5}'), "not a whole number"),
        ("t5-plain", keep("spiece.model", 50), "spiece.model"),
        ("t5-plain", configure(d_ff=80), "but the weights have [72, 24]"),
        ("t5-plain", configure(num_layers=1), "it gives 1 layers"),
        ("t5-plain", configure(num_layers=3), "which the weights lack"),
        ("t5-plain", configure(model_type="mamba"), 'the architecture "mamba" is not supported'),
        ("t5-gated", remove("model-00002-of-00002.safetensors"), "model-00002-of-00002"),
        ("marian", remove("source.spm"), "source.spm"),
        ("bart", configure(activation_function="mish"), 'the activation "mish"'),
        ("llama", write("chat_template.jinja", "[INST] {{ x }}"), 'the chat template "[INST]'),
        ("qwen2", write("chat_template.jinja", "\n{{ tools | tojson }}"), "line 2: the filter"),
        ("qwen3", configure(head_dim=8), "but the weights have [48, 32]"),
        ("mistral", configure(sliding_window=-1), "sliding_window"),
        ("llama", keep("tokenizer.json", 500), "tokenizer.json"),
    ],
)
def test_the_error_names_the_cause(tmp_path, name, damage, message):
    damage(folder := shutil.copytree(MODELS / name, tmp_path / name))
    assert message in refusal("generate", "--model", folder, "--inputs", INPUTS)


@pytest.mark.parametrize("name", ["marian", "llama", "qwen2"])
def test_a_checkout_on_windows_gives_the_same_texts(tmp_path, name):
    folder = shutil.copytree(MODELS / name, tmp_path / name)
    for file in [*folder.glob("*.json"), *folder.glob("*.jinja")]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    arguments = ["--inputs", INPUTS, "--max-new", 10]
    assert generate("--model", folder, *arguments) == generate("--model", MODELS / name, *arguments)
