"""Makes the tiny checkpoints in models/, and records what PyTorch generates with them.

Names pick some of them. In the environment of bench/environment.yml:
    PYTHONPATH=build/python:recipes python tests/data/make_checkpoints.py qwen2
"""

import gzip
import io
import json
import random
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers as hf
from corpora import read_records
from safetensors import safe_open

from cled.torch import Subject, flipped

MODELS = Path(__file__).resolve().parent / "models"
EXAMPLES = list(read_records(MODELS.parents[2] / "examples" / "inputs.jsonl"))
ENGLISH = [example["input"] for example in EXAMPLES]
GERMAN = [example["reference"] for example in EXAMPLES]
AWKWARD = ["  Two  spaces,\ta tab\nand a line. ", "Naïve ﬁsh: 1234 語 😀", "It's </s> <unk>", ""]
DECOMPOSED = "Cafe\u0301 in 2024,\r\n\n  they'LL say"

# The sizes of the first weights of every tensor, which bit 30 turns into infinity, NaN and 8.5e37.
PLANTED = [1.0, 1.5, 0.25]
GREEDY = {"max_new_tokens": 12}
BEAMS = [
    GREEDY | {"num_beams": 3},
    GREEDY | {"num_beams": 2, "length_penalty": 0.5, "no_repeat_ngram_size": 1},
    GREEDY
    | {
        "num_beams": 4,
        "min_length": 6,
        "no_repeat_ngram_size": 2,
        "length_penalty": 2.0,
        "early_stopping": True,
    },
]
CHAT_ML = (
    "{% for message in messages %}{{'<|im_start|>' + message['role'] + '\n' + message['content']"
    " + '<|im_end|>' + '\n'}}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
# Each gives what its family's own template gives for one message of a user.
QWEN2_CHAT = (
    "{%- if messages[0].role != 'system' %}\n"
    "  {{- '<|im_start|>system\\nYou are a helpful assistant.<|im_end|>\\n' }}\n"
    "{%- endif %}\n" + CHAT_ML
)
MISTRAL_CHAT = (
    "{{ bos_token }}{% for turn in messages if turn.role == 'user' %}"
    "[INST] {{ turn.content }}[/INST]{% endfor %}"
)
LLAMA3_CHAT = (
    "{{ bos_token }}{% for turn in messages + [namespace(role='assistant')] %}"
    "<|start_header_id|>{{ turn.role }}<|end_header_id|>{{ '\\n\\n' }}"
    "{% if not loop.last %}{{ turn.content | trim }}<|eot_id|>{% endif %}{% endfor %}"
)
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA_SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
}
BART_SHAPE = {"d_model": 24, "max_position_embeddings": 128, "activation_function": "gelu"} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 3, "ffn_dim": 72}.items()
}


def train_pieces(texts, file, size):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=size,
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        normalization_rule_name="identity",
    )
    file.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(i) for i in range(size)]


def train_byte_pairs(special):
    trainer = tokenizers.ByteLevelBPETokenizer()
    trainer.train_from_iterator(
        ENGLISH + GERMAN, vocab_size=320, special_tokens=special, show_progress=False
    )
    model = json.loads(trainer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": [tuple(merge) for merge in model["merges"]]}


def t5(folder, gated):
    size = len(train_pieces(ENGLISH + GERMAN, folder / "spiece.model", 100))
    (folder / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "T5Tokenizer", "extra_ids": 0}\n'
    )
    config = hf.T5Config(
        vocab_size=size,
        d_model=24,
        d_kv=6,
        d_ff=72,
        num_layers=2,
        num_heads=3,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=16,
        decoder_start_token_id=0,
        feed_forward_proj="gated-gelu" if gated else "relu",
        tie_word_embeddings=not gated,
    )
    model = hf.T5ForConditionalGeneration(config)
    if gated:
        model.lm_head.weight = torch.nn.Parameter(model.shared.weight.detach().clone())
    return model


def marian(folder):
    pieces = train_pieces(ENGLISH, folder / "source.spm", 60) + train_pieces(
        GERMAN, folder / "target.spm", 60
    )
    names = ["</s>", "<unk>", *sorted(set(pieces) - {"</s>", "<unk>", "<pad>"}), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({name: i for i, name in enumerate(names)}))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "MarianTokenizer"}\n')
    pad = len(names) - 1
    shape = BART_SHAPE | {"activation_function": "swish", "scale_embedding": True}
    model = hf.MarianMTModel(
        hf.MarianConfig(
            vocab_size=len(names), pad_token_id=pad, decoder_start_token_id=pad, **shape
        )
    )
    model.generation_config.update(bad_words_ids=[[pad]], renormalize_logits=True)
    return model


def bart(folder):
    tokenizer = hf.BartTokenizer(**train_byte_pairs(["<s>", "<pad>", "</s>", "<unk>", "<mask>"]))
    tokenizer.save_pretrained(folder)
    model = hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=len(tokenizer), **BART_SHAPE))
    model.generation_config.forced_bos_token_id = 0
    return model


def llama(folder):
    tokenizer = hf.GPT2Tokenizer(
        **train_byte_pairs(["<|endoftext|>", "<|im_start|>", "<|im_end|>"]),
        extra_special_tokens=["<|im_start|>", "<|im_end|>"],
        chat_template=CHAT_ML,
    )
    tokenizer.save_pretrained(folder)
    config = hf.LlamaConfig(vocab_size=len(tokenizer), tie_word_embeddings=True, **LLAMA_SHAPE)
    return hf.LlamaForCausalLM(config)


def qwen(folder, config, template, **settings):
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokenizer = hf.Qwen2Tokenizer(
        **train_byte_pairs(special), extra_special_tokens=special[1:], chat_template=template
    )
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save_pretrained(folder)
    # As in the real ones, the model has more rows than the tokeniser has tokens.
    return hf.AutoModelForCausalLM.from_config(
        config(vocab_size=len(tokenizer) + 6, eos_token_id=2, **LLAMA_SHAPE, **settings)
    )


def qwen2(folder):
    window = {"use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1}
    return qwen(folder, hf.Qwen2Config, QWEN2_CHAT, tie_word_embeddings=True, **window)


def qwen3(folder):
    return qwen(folder, hf.Qwen3Config, CHAT_ML, head_dim=12)


def mistral(folder):
    trainer = tokenizers.SentencePieceBPETokenizer()
    spelled = [f"<0x{byte:02X}>" for byte in range(256)]
    special = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]"]
    trainer.train_from_iterator(
        ENGLISH + GERMAN, vocab_size=400, special_tokens=special + spelled, show_progress=False
    )
    model = json.loads(trainer.to_str())["model"]
    tokenizer = hf.LlamaTokenizer(
        vocab=model["vocab"],
        merges=[tuple(merge) for merge in model["merges"]],
        extra_special_tokens=special[3:],
        add_bos_token=True,
        chat_template=MISTRAL_CHAT,
    )
    tokenizer.save_pretrained(folder)
    config = hf.MistralConfig(vocab_size=len(tokenizer), sliding_window=20, **LLAMA_SHAPE)
    return hf.MistralForCausalLM(config)


def llama3(folder):
    special = ["<|begin_of_text|>", "<|start_header_id|>", "<|eot_id|>", "<|end_header_id|>"]
    plain = tokenizers.Tokenizer(
        tokenizers.models.BPE(**train_byte_pairs(special), ignore_merges=True)
    )
    steps = tokenizers.pre_tokenizers
    plain.pre_tokenizer = steps.Sequence(
        [
            steps.Split(tokenizers.Regex(LLAMA3_WORDS), "isolated"),
            steps.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    plain.decoder = tokenizers.decoders.ByteLevel()
    plain.add_special_tokens(special)
    tokenizer = hf.TokenizersBackend(
        tokenizer_object=plain, bos_token=special[0], add_bos_token=True, chat_template=LLAMA3_CHAT
    )
    tokenizer.save_pretrained(folder)
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "original_max_position_embeddings": 32}
    rope |= {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    config = hf.LlamaConfig(vocab_size=len(tokenizer), rope_parameters=rope, **LLAMA_SHAPE)
    return hf.LlamaForCausalLM(config)


def randomised(model):
    """Weights under which the output depends on the input, and sometimes ends early."""
    scale = 3 if model.config.model_type in ("marian", "bart") else 1  # Outweighs planted biases.
    for name, weight in [*model.named_parameters(), *model.named_buffers()]:
        if "inv_freq" in name or (model.config.model_type == "marian" and "positions" in name):
            continue
        if weight.dim() == 2 and name != "final_logits_bias":
            is_table = weight.shape[0] == model.config.vocab_size or "positions" in name
            gain = (
                0.8 if name.endswith(("v_proj.weight", "out_proj.weight")) or "fc" in name else 1.5
            )
            weight.data.normal_(0, 1 if is_table else gain / weight.shape[1] ** 0.5)
        else:
            # Mixed signs keep a tied output layer from repeating the last token for ever.
            is_scale = "norm" in name and "weight" in name
            weight.data.normal_(0, 0.1).add_(torch.randn_like(weight).sign() * is_scale * scale)
        weight.data.view(-1)[: len(PLANTED)] = torch.tensor(PLANTED) * torch.randn(3).sign()
    model.lm_head.weight.data[model.generation_config.eos_token_id] *= 1.5
    return model


def is_lively(model):
    """Most random models say one token for ever, which would hide many a mistake."""
    prompts = torch.randint(5, 50, (16, 20))
    answers = model.eval().generate(prompts, attention_mask=prompts > 0, **GREEDY)[:, -12:].tolist()
    return len(set(map(tuple, answers))) >= 15 and sum(len(set(a)) for a in answers) >= 6 * 16


def expectations(folder):
    subject, chance = Subject.load(str(folder), max_input=96), random.Random(0)

    def record(text, search, fault=None):
        with flipped(subject.model, fault):
            (tokens,) = replace(subject, search=search).answer([text])
        return {"input": text, "search": search, "fault": fault, "text": subject.decode(tokens)}

    for text in ENGLISH + AWKWARD + ([DECOMPOSED] if "qwen" in folder.name else []):
        for search in (GREEDY, *BEAMS):
            yield record(text, search) | {"token_ids": subject.encode(text)}
    names = {"lm_head.weight"}
    for file in folder.glob("*.safetensors"):
        names.update(safe_open(file, "pt").keys())
    for name in sorted(names):
        for index in range(len(PLANTED)):
            yield record(chance.choice(ENGLISH), GREEDY, f"{name}:{index}:30")
        # Beams get finite faults only: PyTorch orders ties otherwise in so small a vocabulary.
        for search, bit in ((GREEDY, 30), (GREEDY, 25), (chance.choice(BEAMS), 31)):
            index = chance.randrange(subject.model.state_dict()[name].numel())
            yield record(chance.choice(ENGLISH), search, f"{name}:{index}:{bit}")


def main():
    for name, build, dtype, shard_size in [
        ("t5-gated", lambda folder: t5(folder, gated=True), torch.float32, "80KB"),
        ("t5-plain", lambda folder: t5(folder, gated=False), torch.float32, "1GB"),
        ("marian", marian, torch.float32, "1GB"),
        ("bart", bart, torch.float16, "1GB"),
        ("llama", llama, torch.bfloat16, "1GB"),
        ("llama3", llama3, torch.bfloat16, "1GB"),
        ("qwen2", qwen2, torch.bfloat16, "1GB"),
        ("qwen3", qwen3, torch.bfloat16, "1GB"),
        ("mistral", mistral, torch.bfloat16, "1GB"),
    ]:
        if name not in (sys.argv[1:] or [name]):
            continue
        torch.manual_seed(0)
        shutil.rmtree(MODELS / name, ignore_errors=True)
        (folder := MODELS / name).mkdir(parents=True)
        model = build(folder)
        assert any(is_lively(randomised(model)) for _ in range(200))
        model.to(dtype).save_pretrained(folder, max_shard_size=shard_size)
        lines = "".join(json.dumps(record) + "\n" for record in expectations(folder))
        (MODELS / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main()
