#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lab/runtime/jinja/lexer.h"
#include "lab/runtime/jinja/values.h"

namespace cled::lab::jinja {

// Given the arguments by place, as an array, and those by name, as an object.
using Macro = std::function<Value(const Value& placed, const Value& named)>;

// The variables of a running template, and how much work it may still do.
class Context {
 public:
  explicit Context(Value globals) : scopes{std::move(globals)} {}

  // Null if no scope has it.
  [[nodiscard]] Value* find(const std::string& name);

  // Counts a value against the limits, by its size. Throws Error past them.
  Value charged(Value value);

  // Runs `work` one level deeper. Throws Error where the stack might overflow.
  Value nested(const std::function<Value()>& work, std::size_t levels = 1);

  std::vector<Value> scopes;  // Objects; the innermost is last.
  std::map<std::string, Macro> macros;

 private:
  void charge(const Value& value, std::size_t depth);

  std::size_t spent_ = 0;
  std::size_t levels_ = 0;
};

using Expression = std::function<Value()>;
using Items = std::vector<std::pair<std::string, Expression>>;  // A name may be empty.

// Reads the lexemes of one tag, from left to right. Every method throws Error.
class Parser {
 public:
  Parser(std::span<const Lexeme> lexemes, Context& context);

  // Takes the next lexeme if it is that word or sign.
  bool take(std::string_view text);
  void require(std::string_view text);
  void require_end() const;
  std::string word();

  Expression expression();
  // One that a following `if` is no part of.
  Expression either();
  // NAME or NAME=DEFAULT, ..., up to a closing bracket.
  Items parameters();

 private:
  [[nodiscard]] bool sees(std::string_view text) const;
  [[nodiscard]] Expression counted(Expression expression) const;
  [[nodiscard]] Expression negated(Expression expression) const;
  Expression both();
  Expression negation();
  Expression operation(std::size_t level);
  Expression filtered();
  Expression postfix();
  Expression subscript(Expression value);
  Expression primary();
  Expression call(const std::string& name);
  Expression mapping();
  Items items_until(std::string_view end);
  Expression list_until(std::string_view end);
  Expression optional_arguments();

  std::span<const Lexeme> rest_;
  Context& context_;
  std::size_t depth_ = 0;
};

}  // namespace cled::lab::jinja
