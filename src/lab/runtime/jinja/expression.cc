#include "lab/runtime/jinja/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "cled/error.h"

namespace cled::lab::jinja {
namespace {

// A template comes with a downloaded checkpoint, so it must not be able to hang the program or
// overflow its stack.
constexpr std::size_t kMostWork = 4'000'000;
constexpr std::size_t kMostNesting = 32;
constexpr std::size_t kMostLexemes = 1000;
constexpr std::size_t kMostLevels = 1000;

// The operators that take both sides, from those that bind least.
const std::array<std::vector<std::string_view>, 4> kSigns = {
    {{"==", "!=", "<=", ">=", "<", ">", "in", "not"}, {"+", "-"}, {"~"}, {"*", "%"}}};

Expression constant(Value value) {
  return [value = std::move(value)] { return value; };
}

// Those without a name as an array, and the others as an object.
std::pair<Value, Value> values_of(const Items& items) {
  std::pair values(Value::array(), Value::object());
  for (const auto& [name, item] : items)
    (name.empty() ? values.first.emplace_back() : values.second[name]) = item();
  return values;
}

Value list_of(const Items& items) {
  std::pair values = values_of(items);
  if (!values.second.empty()) values.first.push_back(values.second);
  return std::move(values.first);
}

}  // namespace

Value* Context::find(const std::string& name) {
  const auto scope = std::find_if(scopes.rbegin(), scopes.rend(),
                                  [&](const Value& one) { return one.contains(name); });
  return scope != scopes.rend() ? &(*scope)[name] : nullptr;
}

void Context::charge(const Value& value, std::size_t depth) {
  spent_ += 1 + (value.is_string() ? value.get_ref<const std::string&>().size() : 0);
  if (spent_ > kMostWork || depth > kMostNesting) throw Error("it does too much work");
  if (!value.is_structured()) return;
  for (const Value& item : value) charge(item, depth + 1);
}

Value Context::charged(Value value) {
  charge(value, 0);
  return value;
}

Value Context::nested(const std::function<Value()>& work, std::size_t levels) {
  if ((levels_ += levels) > kMostLevels) throw Error("it is nested too deeply");
  Value value = work();
  levels_ -= levels;
  return value;
}

Parser::Parser(std::span<const Lexeme> lexemes, Context& context)
    : rest_(lexemes), context_(context) {
  if (lexemes.size() > kMostLexemes) throw Error("a tag is too long");
  for (const Lexeme& lexeme : lexemes) context.charged(lexeme.text);
}

bool Parser::sees(std::string_view text) const {
  return !rest_.empty() && rest_[0].type != Lexeme::Type::kString && rest_[0].text == text;
}

bool Parser::take(std::string_view text) {
  if (!sees(text)) return false;
  rest_ = rest_.subspan(1);
  return true;
}

void Parser::require(std::string_view text) {
  if (take(text)) return;
  require_end();
  throw Error(fmt::format("\"{}\" is missing", text));
}

void Parser::require_end() const {
  if (!rest_.empty()) throw Error(fmt::format("\"{:.40}\" is not supported here", rest_[0].text));
}

std::string Parser::word() {
  if (rest_.empty() || rest_[0].type != Lexeme::Type::kWord) require("a name");
  return std::exchange(rest_, rest_.subspan(1))[0].text;
}

// The result is shared, so that building on it does not copy all that it holds.
Expression Parser::counted(Expression expression) const {
  return [shared = std::make_shared<Expression>(std::move(expression)), &context = context_] {
    return context.charged(context.nested(*shared));
  };
}

Expression Parser::negated(Expression expression) const {
  return counted([value = std::move(expression)] { return !is_true(value()); });
}

Expression Parser::expression() {
  if (++depth_ > kMostNesting) throw Error("an expression is nested too deeply");
  Expression value = either();
  if (take("if")) {
    const Expression condition = either();
    const Expression otherwise = take("else") ? expression() : constant(undefined());
    value = counted([=] { return is_true(condition()) ? value() : otherwise(); });
  }
  --depth_;
  return value;
}

Expression Parser::either() {
  Expression left = both();
  while (take("or")) {
    left = counted([left, right = both()] {
      const Value first = left();
      return is_true(first) ? first : right();
    });
  }
  return left;
}

Expression Parser::both() {
  Expression left = negation();
  while (take("and")) {
    left = counted([left, right = negation()] {
      const Value first = left();
      return is_true(first) ? right() : first;
    });
  }
  return left;
}

// NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function.
Expression Parser::negation() { return take("not") ? negated(negation()) : operation(0); }

Expression Parser::operation(std::size_t level) {
  if (level == kSigns.size()) return filtered();
  Expression left = operation(level + 1);
  for (;;) {
    const auto found =
        std::ranges::find_if(kSigns[level], [this](std::string_view sign) { return take(sign); });
    if (found == kSigns[level].end()) return left;
    const bool not_in = *found == "not";
    if (not_in) require("in");
    left = counted([left, sign = not_in ? "in" : *found, right = operation(level + 1)] {
      return combine(left(), sign, right());
    });
    if (not_in) left = negated(left);
  }
}

Expression Parser::filtered() {
  const bool minus = take("-");
  Expression value = postfix();
  if (minus) value = counted([value] { return combine(0, "-", value()); });
  while (sees("|") || sees("is")) {
    const bool is_test = !take("|") && take("is");
    const bool opposite = is_test && take("not");
    const std::string name = word();
    value = counted([=, arguments = optional_arguments()] {
      return is_test ? Value(passes_test(value(), name, arguments()) != opposite)
                     : apply_filter(value(), name, arguments());
    });
  }
  return value;
}

Expression Parser::postfix() {
  for (Expression value = primary();;) {
    if (take("[")) {
      value = subscript(value);
    } else if (take(".")) {
      const std::string name = word();
      const bool called = sees("(");
      value = counted([=, arguments = optional_arguments()] {
        return called ? call_method(value(), name, arguments()) : member_of(value(), name);
      });
    } else {
      return value;
    }
  }
}

Expression Parser::subscript(Expression value) {
  std::vector<Expression> parts;
  do {
    parts.push_back(sees(":") || sees("]") ? constant(nullptr) : expression());
  } while (parts.size() < 3 && take(":"));
  require("]");
  const bool is_slice = parts.size() > 1;
  parts.resize(3, constant(nullptr));
  return counted([value = std::move(value), parts, is_slice] {
    return is_slice ? slice_of(value(), parts[0](), parts[1](), parts[2]())
                    : member_of(value(), parts[0]());
  });
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function.
Expression Parser::primary() {
  if (take("[")) return list_until("]");
  if (take("{")) return mapping();
  if (take("(")) {
    Expression first = expression();
    if (!take(",")) {
      require(")");
      return first;
    }
    return counted(
        [first, rest = list_until(")")] { return combine(Value::array({first()}), "+", rest()); });
  }
  if (take("true") || take("True")) return constant(true);
  if (take("false") || take("False")) return constant(false);
  if (take("none") || take("None")) return constant(nullptr);
  if (!rest_.empty() && rest_[0].type == Lexeme::Type::kNumber)
    return constant(Value::parse(std::exchange(rest_, rest_.subspan(1))[0].text));
  if (!rest_.empty() && rest_[0].type == Lexeme::Type::kString) {
    std::string text;  // Neighbouring strings are one.
    for (; !rest_.empty() && rest_[0].type == Lexeme::Type::kString; rest_ = rest_.subspan(1))
      text += rest_[0].text;
    return constant(text);
  }
  const std::string name = word();
  if (take("(")) return call(name);
  return counted([name, &context = context_] {
    const Value* value = context.find(name);
    return value != nullptr ? *value : undefined();
  });
}

Expression Parser::call(const std::string& name) {
  return counted([name, items = items_until(")"), &context = context_] {
    const auto found = context.macros.find(name);
    if (found == context.macros.end()) return call_function(name, list_of(items));
    const Macro macro = found->second;  // While it runs, it may be defined anew.
    const auto [placed, named] = values_of(items);
    return macro(placed, named);
  });
}

Expression Parser::mapping() {
  std::vector<std::pair<Expression, Expression>> entries;
  while (!take("}")) {
    const Expression key = expression();
    require(":");
    entries.emplace_back(key, expression());
    if (!sees("}")) require(",");
  }
  return counted([entries] {
    Value object = Value::object();
    for (const auto& [key, value] : entries) object[key().get<std::string>()] = value();
    return object;
  });
}

Items Parser::parameters() {
  Items items;
  while (!take(")")) {
    const std::string name = word();
    items.emplace_back(name, take("=") ? expression() : constant(undefined()));
    if (!sees(")")) require(",");
  }
  return items;
}

Items Parser::items_until(std::string_view end) {
  Items items;
  while (!take(end)) {
    std::string name;
    if (rest_.size() > 1 && rest_[1].type == Lexeme::Type::kSign && rest_[1].text == "=") {
      name = word();
      require("=");
    }
    items.emplace_back(name, expression());
    if (!sees(end)) require(",");
  }
  return items;
}

Expression Parser::list_until(std::string_view end) {
  return counted([items = items_until(end)] { return list_of(items); });
}

Expression Parser::optional_arguments() {
  return take("(") ? list_until(")") : constant(Value::array());
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace cled::lab::jinja
