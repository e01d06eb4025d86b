"""Writes a Llama checkpoint as GGUF: conda-forge's llama.cpp has no converter."""

import json
import sys

import gguf


def write_gguf(model, tokenizer, file):
    config = model.config
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    kinds = dict.fromkeys(tokenizer.added_tokens_decoder, gguf.TokenType.CONTROL)
    ids = range(config.vocab_size)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([kinds.get(one, gguf.TokenType.NORMAL) for one in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weights = parameter.detach().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves.
            halves = weights.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tensors_of(file):
    return [
        {
            "name": one.name,
            "type": one.tensor_type.name,
            "offset": int(one.data_offset),
            "bytes": int(one.n_bytes),
        }
        for one in gguf.GGUFReader(file).tensors
    ]


if __name__ == "__main__" and sys.argv[1] == "--list":
    print(json.dumps(tensors_of(sys.argv[2])))
elif __name__ == "__main__":
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, file = sys.argv[1:]
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    write_gguf(model, AutoTokenizer.from_pretrained(name), file)
