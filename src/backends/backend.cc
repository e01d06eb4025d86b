#include "backends/backend.h"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <vector>

#include "cled/error.h"

namespace cled::serving {
namespace {

using Continuing = Backend::Continuing;
using Rendering = Backend::Rendering;
using Scoring = Backend::Scoring;

constexpr Backend kBackends[] = {
    {.name = "generic"},
    {.name = "vllm",
     .owner = "vllm",
     .bypass = {"cache_salt"},
     .continuing = Continuing::kByFlags,
     .rendering = Rendering::kTokenize,
     .scoring = Scoring::kPromptLogprobs,
     .tokenizes = true,
     .has_metrics = true,
     .hides_nan = true},
    {.name = "sglang",
     .owner = "sglang",
     .bypass = {"cache_salt"},
     .continuing = Continuing::kByFlags,
     .rendering = Rendering::kTokenize,
     .scoring = Scoring::kGenerate,
     .tokenizes = true,
     .has_metrics = true},
    {.name = "llama.cpp",
     .owner = "llamacpp",
     .bypass = {"cache_prompt", "false"},
     .continuing = Continuing::kByLastTurn,
     .rendering = Rendering::kApplyTemplate,
     .scoring = Scoring::kTokenByToken,
     .tokenizes = true,
     .has_metrics = true,
     .stores_responses = false,
     .truncates_first = true},
    {.name = "ollama",
     .owner = "library",
     .continuing = Continuing::kByLastTurn,
     .rendering = Rendering::kDebugFlag,
     .stores_responses = false,
     .counts_prompts = false,
     .templates_prompts = true,
     .truncates_first = true},
    {.name = "openai", .bypass = {"mode", R"("explicit")", "prompt_cache_options"}},
    {.name = "litellm", .bypass = {"no-cache", "true", "cache"}},
};

}  // namespace

const Backend& generic_backend() { return kBackends[0]; }

const Backend& backend_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Backend& backend : kBackends) {
    // Their makers write vLLM and SGLang.
    if (boost::iequals(backend.name, name)) return backend;
    names.push_back(backend.name);
  }
  throw Error(
      fmt::format("no backend is called \"{}\"; use one of {}", name, fmt::join(names, ", ")));
}

const Backend& backend_listing(Json models, const Backend& given) {
  const std::string_view owner = models["data"].item(0)["owned_by"].text();
  for (const Backend& backend : kBackends)
    if (&given == &generic_backend() && backend.owner == owner) return backend;
  return given;
}

const Backend& backend_serving(const Format& format, const Backend& given) {
  if (&given != &generic_backend()) return given;
  if (&format == &kLlamaCompletion) return backend_named("llama.cpp");
  return format.framing == Framing::kLines ? backend_named("ollama") : given;
}

}  // namespace cled::serving
