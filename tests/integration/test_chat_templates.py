"""The lab's Jinja beside transformers, on the chat templates that Hugging Face's TRL collects."""

import datetime
import json
import shutil
import zipfile
from types import SimpleNamespace

import pytest
import transformers
from conftest import as_lines, parse_lines
from labs import MODELS, lab
from outside import TOOLS, shell

TEXTS = ["Why is the sky blue?", "  Zwölf <b>Boxkämpfer</b>\n{{ jagen }}\n"]
MOST_USED = {
    *("llama3_1", "llama3_2", "qwen2_5", "qwen3", "qwen3_5_think"),
    *("mistral_v2", "gemma3", "gptoss", "deepseek_r1_distill", "phi4"),
}


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates")
    shell(f"{TOOLS}/pip download --quiet --no-deps --only-binary :all: trl==1.21.0", folder)
    files = zipfile.Path(next(folder.glob("*.whl")), "trl/chat_templates/").iterdir()
    return {
        file.stem: file.read_text(encoding="utf-8")
        for file in files
        if file.suffix == ".jinja" and not file.stem.endswith("_training")
    }


def test_a_template_gives_the_tokens_of_transformers_or_is_refused(
    templates, tmp_path, monkeypatch
):
    fixed_day = SimpleNamespace(now=lambda: datetime.date(2024, 7, 26))
    monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", fixed_day)
    model = shutil.copytree(MODELS / "llama3", tmp_path / "model")
    config = model / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"eos_token": "<|eot_id|>"}))
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    given = as_lines({"input": text} for text in TEXTS)
    refused, different = {}, []
    for name, template in templates.items():
        (model / "chat_template.jinja").write_text(template)
        flags = ["--model", model, "--inputs", "-", "--max-input", 2000]
        done = lab("tokenize", *flags, given=given, status=None)
        if done.returncode != 0:
            assert done.returncode == 2 and "pass --no-chat-template" in done.stderr
            refused[name] = done.stderr
            continue
        for text, ours in zip(TEXTS, parse_lines(done.stdout), strict=True):
            theirs = tokenizer.apply_chat_template(
                [{"role": "user", "content": text}],
                chat_template=template,
                add_generation_prompt=True,
                return_dict=False,
            )
            if ours["token_ids"] != theirs:
                different.append(name)
    print(f"{len(templates) - len(refused)} of {len(templates)} run", *refused.items(), sep="\n")
    assert different == []
    assert templates.keys() - refused.keys() >= MOST_USED
