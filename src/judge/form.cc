#include "judge/form.h"

#include <algorithm>

#include "features/markup.h"

namespace cled::judge {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// Only references to the schema's own definitions, which is how Pydantic and Zod nest models.
Json resolved(Json schema, Json root) {
  const std::string_view target = schema["$ref"].text();
  for (const std::string_view folder : {"#/$defs/", "#/definitions/"}) {
    if (target.starts_with(folder))
      return root[folder.substr(2, folder.size() - 3)][target.substr(folder.size())];
  }
  return schema;
}

// Each step looks a name up in a list, so `steps` bounds the time that a huge schema can take.
bool lacks_a_property(Json value, Json given_schema, Json root, std::size_t& steps) {
  const Json schema = resolved(given_schema, root);
  const auto spend = [&steps](std::size_t cost) { return (steps -= std::min(steps, cost)) > 0; };
  for (const Json name : schema["required"].items()) {
    if (!value.is_object() || !spend(1 + value.size())) break;
    if (name.is_string() && !value.has(name.text())) return true;
  }
  const Json properties = schema["properties"];
  for (const auto& [name, member] : value.members()) {
    if (!spend(1 + properties.size() + schema.size() + root["$defs"].size())) break;
    if (lacks_a_property(member, properties[name], root, steps)) return true;
  }
  return std::ranges::any_of(value.items(), [&](Json item) {
    return spend(1 + schema.size() + root["$defs"].size()) &&
           lacks_a_property(item, schema["items"], root, steps);
  });
}

// Takes `word` off the front, with any white space before it.
bool take(std::string_view& text, std::string_view word) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// Some models write a call with no markup: {"name": "tool", "arguments"... or [tool(...
bool begins_a_bare_call(const Question& question, std::string_view text, bool opens_a_line) {
  const auto take_tool = [&](char end) {
    const std::string_view name = text.substr(0, text.find(end));
    return question.tools.contains(name) && take(text, name) && take(text, {&end, 1});
  };
  if (take(text, "[")) return opens_a_line && take_tool('(');
  return take(text, "{") && take(text, R"("name")") && take(text, ":") && take(text, "\"") &&
         take_tool('"') && take(text, ",") &&
         (take(text, R"("arguments")") || take(text, R"("parameters")"));
}

}  // namespace

std::string_view fault_of_call(const Question& question, std::string_view name,
                               std::string_view arguments) {
  const auto tool = question.tools.find(name);
  const bool known = tool != question.tools.end();
  // With no tools in the request, a gateway may have added its own.
  if (!known && !question.tools.empty() && !question.has_unnamed_tools) return "unknown_tool";
  if (arguments.find_first_not_of(kSpace) == std::string_view::npos) arguments = "{}";
  if (!records::is_json(arguments)) return "broken_json";
  try {
    const records::JsonDocument document(arguments);
    // Written out again, so that no escape hides anything.
    if (features::find_markup(document.root().as_json())) return "leaked_markup";
    if (!known) return {};
    const Json schema = tool->second;
    std::size_t steps = 1'000'000;
    const bool lacks = document.root().is_object()
                           ? lacks_a_property(document.root(), schema, schema, steps)
                           : !schema["required"].items().empty();
    return lacks ? "missing_argument" : "";
  } catch (const Error&) {
    return {};  // Valid, but past what cled reads.
  }
}

std::optional<std::size_t> find_call_syntax(const Question& question, std::string_view content,
                                            std::size_t from) {
  for (auto markup = features::find_markup(content, from); markup;
       markup = features::find_markup(content, markup->end)) {
    if (markup->kind == features::MarkupKind::kCall) return markup->start;
  }
  if (question.wants_json) return std::nullopt;
  constexpr std::size_t kLongest = 128;
  for (std::size_t at = content.find_first_of("{[", from - std::min(from, kLongest));
       at != std::string_view::npos; at = content.find_first_of("{[", at + 1)) {
    if (begins_a_bare_call(question, content.substr(at, kLongest),
                           at == 0 || content[at - 1] == '\n'))
      return at;
  }
  return std::nullopt;
}

std::string without_markup(std::string_view content) {
  std::string plain;
  while (const auto markup = features::find_markup(content)) {
    plain += content.substr(0, markup->start);
    content.remove_prefix(markup->end);
  }
  return plain.append(content);
}

bool is_json_answer(std::string_view content) {
  // A server with no reasoning parser leaves the reasoning before it.
  constexpr std::string_view kEnd = "</think>";
  if (std::string_view rest = content;
      take(rest, "<think>") && rest.find(kEnd) != std::string_view::npos)
    content = rest.substr(rest.find(kEnd) + kEnd.size());
  return records::is_json(content);
}

}  // namespace cled::judge
