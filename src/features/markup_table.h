#pragma once

#include <array>
#include <string_view>

#include "features/markup.h"

namespace cled::features {

struct MarkupRow {
  MarkupKind kind;
  std::string_view text;
};

// From the chat templates and parsers of vLLM, SGLang, llama.cpp and Ollama, with some of the
// families that use each. A row has four bytes or more. It ends in a mark, or is letters alone,
// as a channel's name is once its special tokens are stripped. Add new rows at the end only.
// clang-format off
inline constexpr auto kMarkupTable = [] {
  using enum MarkupKind;
  return std::to_array<MarkupRow>({
    {kSpecialToken, "[EOS]"},  // Kimi K2, Kimi K3
    {kSpecialToken, "[EOT]"},  // Kimi K2, Kimi K3
    {kSpecialToken, "]~!b["},  // MiniMax M2, M3
    {kSpecialToken, "<fim_prefix>"},  // Granite
    {kSpecialToken, "<fim_suffix>"},  // Granite
    {kSpecialToken, "<fim_middle>"},  // Granite
    {kReasoning, "<think>"},  // Qwen3, DeepSeek R1/V3.1/V3.2, GLM
    {kReasoning, "</think>"},  // Qwen3, DeepSeek R1/V3.1/V3.2, GLM
    {kReasoning, "<thinking>"},  // Claude-style XML
    {kReasoning, "</thinking>"},  // Claude-style XML
    {kReasoning, "<thought>"},  // EXAONE Deep, Gemini
    {kReasoning, "</thought>"},  // EXAONE Deep, Gemini
    {kReasoning, "[THINK]"},  // Mistral reasoning models, Small 4
    {kReasoning, "[/THINK]"},  // Mistral reasoning models, Small 4
    {kReasoning, "◁think▷"},  // Kimi
    {kReasoning, "◁/think▷"},  // Kimi
    {kReasoning, "<mm:think>"},  // MiniMax M3
    {kReasoning, "</mm:think>"},  // MiniMax M3
    {kReasoning, "<seed:think>"},  // Seed-OSS
    {kReasoning, "</seed:think>"},  // Seed-OSS
    {kReasoning, "<seed:cot_budget_reflect>"},  // Seed-OSS
    {kReasoning, "</seed:cot_budget_reflect>"},  // Seed-OSS
    {kReasoning, "<longcat_think>"},  // LongCat
    {kReasoning, "</longcat_think>"},  // LongCat
    {kReasoning, "<|channel>"},  // Gemma 4
    {kReasoning, "<channel|>"},  // Gemma 4
    {kReasoning, "<|START_THINKING|>"},  // Command R7B
    {kReasoning, "<|END_THINKING|>"},  // Command R7B
    {kReasoning, "<|inner_prefix|>"},  // Apertus
    {kReasoning, "<|inner_suffix|>"},  // Apertus
    {kReasoning, "<|channel|>"},  // gpt-oss
    {kReasoning, "assistantanalysis"},  // gpt-oss
    {kReasoning, "assistantfinal"},  // gpt-oss
    {kCall, "<tool_call>"},  // Qwen, Qwen3-Coder, Hermes
    {kCall, "</tool_call>"},  // Qwen, Qwen3-Coder, Hermes
    {kCall, "<tool_response>"},  // Qwen, Qwen3-Coder, Hermes
    {kCall, "</tool_response>"},  // Qwen, Qwen3-Coder, Hermes
    {kCall, "<tool_calls>"},  // Hunyuan, MiniMax M1
    {kCall, "</tool_calls>"},  // Hunyuan, MiniMax M1
    {kCall, "<function="},  // Qwen3-Coder, Seed-OSS
    {kCall, "</function>"},  // Qwen3-Coder, Seed-OSS
    {kCall, "<parameter="},  // Qwen3-Coder, Seed-OSS
    {kCall, "</parameter>"},  // Qwen3-Coder, Seed-OSS, MiniMax M2
    {kCall, "<arg_key>"},  // GLM
    {kCall, "</arg_key>"},  // GLM
    {kCall, "<arg_value>"},  // GLM
    {kCall, "</arg_value>"},  // GLM
    {kCall, "<function_calls>"},  // Claude-style XML, OLMo 3, DeepSeek V3.2
    {kCall, "</function_calls>"},  // Claude-style XML, OLMo 3, DeepSeek V3.2
    {kCall, "<function_results>"},  // Claude-style XML
    {kCall, "<invoke name="},  // Claude-style XML, MiniMax M2/M3, DeepSeek V3.2
    {kCall, "</invoke>"},  // Claude-style XML, MiniMax M2/M3, DeepSeek V3.2
    {kCall, "<parameter name="},  // Claude-style XML, MiniMax M2, DeepSeek V3.2
    {kCall, "<antml:invoke name="},  // Claude-style XML
    {kCall, "<antml:parameter name="},  // Claude-style XML
    {kCall, "<｜tool▁calls▁begin｜>"},  // DeepSeek R1, V3.1
    {kCall, "<｜tool▁calls▁end｜>"},  // DeepSeek R1, V3.1
    {kCall, "<｜tool▁call▁begin｜>"},  // DeepSeek R1, V3.1
    {kCall, "<｜tool▁call▁end｜>"},  // DeepSeek R1, V3.1
    {kCall, "<｜tool▁sep｜>"},  // DeepSeek R1, V3.1
    {kCall, "<｜tool▁output▁begin｜>"},  // DeepSeek R1, V3.1
    {kCall, "<｜DSML｜function_calls>"},  // DeepSeek V3.2
    {kCall, "</｜DSML｜function_calls>"},  // DeepSeek V3.2
    {kCall, "<｜DSML｜tool_calls>"},  // DeepSeek V4
    {kCall, "</｜DSML｜tool_calls>"},  // DeepSeek V4
    {kCall, "<｜DSML｜invoke name="},  // DeepSeek V3.2, V4
    {kCall, "</｜DSML｜invoke>"},  // DeepSeek V3.2, V4
    {kCall, "<｜DSML｜parameter name="},  // DeepSeek V3.2, V4
    {kCall, "</｜DSML｜parameter>"},  // DeepSeek V3.2, V4
    {kCall, "<|python_tag|>"},  // Llama 3
    {kCall, "<|python_start|>"},  // Llama 4
    {kCall, "<|python_end|>"},  // Llama 4
    {kCall, "[TOOL_CALLS]"},  // Mistral
    {kCall, "[CALL_ID]"},  // Mistral
    {kCall, "[TOOL_RESULTS]"},  // Mistral
    {kCall, "[/TOOL_RESULTS]"},  // Mistral
    {kCall, "[AVAILABLE_TOOLS]"},  // Mistral
    {kCall, "<start_function_call>"},  // FunctionGemma
    {kCall, "<end_function_call>"},  // FunctionGemma
    {kCall, "<start_function_response>"},  // FunctionGemma
    {kCall, "<|tool_call>"},  // Gemma 4
    {kCall, "<tool_call|>"},  // Gemma 4
    {kCall, "<|tool_response>"},  // Gemma 4
    {kCall, "<tool_response|>"},  // Gemma 4
    {kCall, "<|\"|>"},  // Gemma 4
    {kCall, "```tool_"},  // Gemma 3, Gemini
    {kCall, "<|tool_calls_section_begin|>"},  // Kimi K2
    {kCall, "<|tool_calls_section_end|>"},  // Kimi K2
    {kCall, "<|tool_call_begin|>"},  // Kimi K2
    {kCall, "<|tool_call_argument_begin|>"},  // Kimi K2
    {kCall, "<|tool_call_end|>"},  // Kimi K2, LFM2
    {kCall, "<|tool_call_start|>"},  // LFM2
    {kCall, "<|open|>tools<|sep|>"},  // Kimi K3
    {kCall, "<minimax:tool_call>"},  // MiniMax M2
    {kCall, "</minimax:tool_call>"},  // MiniMax M2
    {kCall, "]<]minimax[>["},  // MiniMax M3
    {kCall, "<|call|>"},  // gpt-oss
    {kCall, "<|constrain|>"},  // gpt-oss
    {kCall, "to=functions."},  // gpt-oss
    {kCall, "assistantcommentary"},  // gpt-oss
    {kCall, "<|tool_call|>"},  // Granite 3, Phi-4-mini
    {kCall, "<|/tool_call|>"},  // Phi-4-mini
    {kCall, "functools["},  // Phi-4-mini
    {kCall, "<|START_ACTION|>"},  // Command R7B
    {kCall, "<|END_ACTION|>"},  // Command R7B
    {kCall, "<seed:tool_call>"},  // Seed-OSS
    {kCall, "</seed:tool_call>"},  // Seed-OSS
    {kCall, "<｜tool_calls_begin｜>"},  // Step 3
    {kCall, "<｜tool_call_begin｜>"},  // Step 3
    {kCall, "<｜tool_sep｜>"},  // Step 3
    {kCall, "<TOOLCALL>"},  // Nemotron Nano v2
    {kCall, "</TOOLCALL>"},  // Nemotron Nano v2
    {kCall, "<TOOL_RESPONSE>"},  // Nemotron Nano v2
    {kCall, "<|tools_prefix|>"},  // Apertus
    {kCall, "<|tools_suffix|>"},  // Apertus
    {kCall, "<|action_start|>"},  // InternLM2
    {kCall, "<|action_end|>"},  // InternLM2
    {kCall, "<|plugin|>"},  // InternLM2
    {kCall, "<longcat_tool_call>"},  // LongCat
    {kCall, "</longcat_tool_call>"},  // LongCat
    {kCall, "<longcat_arg_key>"},  // LongCat
    {kCall, ":invoke name="},  // Any of those in a namespace
    {kCall, ":invoke>"},  // Any of those in a namespace
    {kCall, ":parameter name="},  // Any of those in a namespace
    {kCall, ":parameter>"},  // Any of those in a namespace
    {kCall, ":function_calls>"},  // Any of those in a namespace
    {kCall, ":tool_call>"},  // Any of those in a namespace
    {kCall, ":tool_calls>"},  // Any of those in a namespace
    {kCall, "to=browser."},  // gpt-oss
    {kCall, "to=container."},  // gpt-oss
    {kCall, "to=multi_tool_use."},  // OpenAI
    {kCall, "[ARGS]{"},  // Mistral
    {kTurn, "<|im_start|>"},  // Qwen, Hermes, Phi-4
    {kTurn, "<|im_end|>"},  // Qwen, Hermes, Phi-4
    {kTurn, "<|im_user|>"},  // Kimi K2
    {kTurn, "<|im_assistant|>"},  // Kimi K2
    {kTurn, "<|im_middle|>"},  // Kimi K2
    {kTurn, "<｜User｜>"},  // DeepSeek R1, V3, V3.1
    {kTurn, "<｜Assistant｜>"},  // DeepSeek R1, V3, V3.1
    {kTurn, "<｜end▁of▁sentence｜>"},  // DeepSeek R1, V3, V3.1
    {kTurn, "[INST]"},  // Llama 2, Mistral
    {kTurn, "[/INST]"},  // Llama 2, Mistral
    {kTurn, "<<SYS>"},  // Llama 2
    {kTurn, "<</SYS>"},  // Llama 2
    {kTurn, "[SYSTEM_PROMPT]"},  // Mistral
    {kTurn, "[/SYSTEM_PROMPT]"},  // Mistral
    {kTurn, "<|start_header_id|>"},  // Llama 3
    {kTurn, "<|eot_id|>"},  // Llama 3
    {kTurn, "<|eom_id|>"},  // Llama 3
    {kTurn, "<|header_start|>"},  // Llama 4
    {kTurn, "<|eot|>"},  // Llama 4
    {kTurn, "<start_of_turn>"},  // Gemma, FunctionGemma
    {kTurn, "<end_of_turn>"},  // Gemma, FunctionGemma
    {kTurn, "<|turn>"},  // Gemma 4
    {kTurn, "<turn|>"},  // Gemma 4
    {kTurn, "<|system|>"},  // GLM, Phi-3, Phi-4-mini
    {kTurn, "<|user|>"},  // GLM, Phi-3, Phi-4-mini
    {kTurn, "<|assistant|>"},  // GLM, Phi-3, Phi-4-mini
    {kTurn, "<|observation|>"},  // GLM
    {kTurn, "<|start|>"},  // gpt-oss
    {kTurn, "<|message|>"},  // gpt-oss
    {kTurn, "<|return|>"},  // gpt-oss
    {kTurn, "<|end|>"},  // gpt-oss, Phi-3, Phi-4-mini
    {kTurn, "]~b]"},  // MiniMax M2, M3
    {kTurn, "[e~["},  // MiniMax M2, M3
    {kTurn, "<beginning_of_sentence>"},  // MiniMax M1
    {kTurn, "<end_of_sentence>"},  // MiniMax M1
    {kTurn, "<|start_of_role|>"},  // Granite
    {kTurn, "<|START_OF_TURN_TOKEN|>"},  // Command R
    {kTurn, "<|END_OF_TURN_TOKEN|>"},  // Command R
    {kTurn, "<|START_RESPONSE|>"},  // Command R7B
    {kTurn, "<|END_RESPONSE|>"},  // Command R7B
    {kTurn, "<seed:bos>"},  // Seed-OSS
    {kTurn, "<seed:eos>"},  // Seed-OSS
    {kTurn, "<｜hy_User｜>"},  // Hunyuan dense
    {kTurn, "<｜hy_Assistant｜>"},  // Hunyuan dense
    {kTurn, "[|system|]"},  // EXAONE 3, 4
    {kTurn, "[|user|]"},  // EXAONE 3, 4
    {kTurn, "[|assistant|]"},  // EXAONE 3, 4
    {kTurn, "[|endofturn|]"},  // EXAONE 3, 4
    {kTurn, "<|user_start|>"},  // Apertus
    {kTurn, "<|assistant_start|>"},  // Apertus
    {kTurn, "<|assistant_end|>"},  // Apertus
    {kTurn, "</longcat_s>"},  // LongCat
  });
}();
// clang-format on

}  // namespace cled::features
