#include "lab/runtime/jinja/template.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "cled/error.h"
#include "lab/runtime/jinja/expression.h"

namespace cled::lab::jinja {
namespace {

std::string_view keyword_of(const Tag& tag) {
  const bool has_one = tag.type == Tag::Type::kStatement && !tag.lexemes.empty();
  return has_one ? tag.lexemes[0].text : std::string_view();
}

// {% set NAME %}...{% endset %}
bool captures(const Tag& tag) { return keyword_of(tag) == "set" && tag.lexemes.size() == 2; }

bool opens_block(const Tag& tag) {
  const std::string_view keyword = keyword_of(tag);
  return keyword == "if" || keyword == "for" || keyword == "macro" || captures(tag);
}

bool closes_block(const Tag& tag) {
  const std::string_view keyword = keyword_of(tag);
  return keyword == "endif" || keyword == "endfor" || keyword == "endmacro" || keyword == "endset";
}

class Renderer {
 public:
  Renderer(std::vector<Tag> tags, const Value& variables)
      : tags_(std::move(tags)), next_(tags_.size()), context_(variables) {}

  std::string run() try {
    link_blocks();
    run_tags(0, tags_.size());
    return std::move(out_);
  } catch (const Error& error) {
    throw Error(fmt::format("line {}: {}", line_, error.what()));
  } catch (const Value::exception&) {
    throw Error(fmt::format("line {}: a value has the wrong type", line_));
  }

 private:
  // Gives each tag that opens a block, or a branch of one, the tag that ends it.
  void link_blocks() {
    constexpr std::size_t kMostOpenBlocks = 64;
    std::vector<std::size_t> open;
    for (std::size_t at = 0; at < tags_.size(); ++at) {
      line_ = tags_[at].line;
      const bool branches = keyword_of(tags_[at]) == "elif" || keyword_of(tags_[at]) == "else";
      if (branches || closes_block(tags_[at])) {
        if (open.empty()) throw Error("it ends a block that has not begun");
        next_[open.back()] = at;
        open.pop_back();
      }
      if (branches || opens_block(tags_[at])) open.push_back(at);
      if (open.size() > kMostOpenBlocks) throw Error("blocks are nested too deeply");
    }
    if (!open.empty()) throw Error("a block is not closed");
  }

  // Past the keyword of a statement.
  Parser parser_at(std::size_t at) {
    line_ = tags_[at].line;
    return {std::span(tags_[at].lexemes).subspan(keyword_of(tags_[at]).empty() ? 0 : 1), context_};
  }

  static Value value_of_rest(Parser parser) {
    const Expression expression = parser.expression();
    parser.require_end();
    return expression();
  }

  void run_tags(std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at) {
      const Tag& tag = tags_[at];
      const std::string_view keyword = keyword_of(tag);
      line_ = tag.line;
      if (tag.type != Tag::Type::kStatement) {
        const bool is_text = tag.type == Tag::Type::kText;
        out_ += as_text(context_.charged(is_text ? Value(tag.text) : value_of_rest(parser_at(at))));
      } else if (keyword == "set") {
        run_set(at);
      } else if (keyword == "if") {
        run_if(at);
      } else if (keyword == "for") {
        run_for(at);
      } else if (keyword == "macro") {
        define_macro(at);
      } else {
        throw Error(fmt::format("the statement \"{:.40}\" is not supported", keyword));
      }
      for (; next_[at] != 0; at = next_[at]) context_.charged(nullptr);
    }
  }

  // What the block at that tag writes, with a scope of its own.
  Value output_of(std::size_t at) {
    std::string before = std::exchange(out_, {});
    context_.scopes.push_back(Value::object());
    run_tags(at + 1, next_[at]);
    context_.scopes.pop_back();
    line_ = tags_[at].line;
    return std::exchange(out_, std::move(before));
  }

  void define_macro(std::size_t at) {
    if (context_.scopes.size() > 1) throw Error("a macro within a block is not supported");
    context_.macros[parser_at(at).word()] = [this, at](const Value& placed, const Value& named) {
      constexpr std::size_t kLevelsOfACall = 50;  // For the blocks within it.
      return context_.nested([&] { return run_macro(at, placed, named); }, kLevelsOfACall);
    };
  }

  Value run_macro(std::size_t at, const Value& placed, const Value& named) {
    const std::size_t callers_line = line_;
    // A macro sees the template's variables, and not its caller's.
    std::vector<Value> callers(std::make_move_iterator(context_.scopes.begin() + 1),
                               std::make_move_iterator(context_.scopes.end()));
    context_.scopes.resize(1);
    Parser parser = parser_at(at);
    parser.word();
    parser.require("(");
    context_.scopes.push_back(Value::object());
    std::size_t place = 0;
    for (const auto& [name, usual] : parser.parameters()) {
      Value value = place < placed.size()  ? placed[place++]
                    : named.contains(name) ? named[name]
                                           : usual();
      if (is_namespace(value)) throw Error("passing a namespace to a macro is not supported");
      context_.scopes.back()[name] = std::move(value);
    }
    Value text = output_of(at);
    context_.scopes.pop_back();
    std::ranges::move(callers, std::back_inserter(context_.scopes));
    line_ = callers_line;
    return text;
  }

  void run_set(std::size_t at) {
    Parser parser = parser_at(at);
    const std::string name = parser.word();
    const std::string member = parser.take(".") ? parser.word() : "";
    if (!captures(tags_[at])) parser.require("=");
    Value value = captures(tags_[at]) ? output_of(at) : value_of_rest(parser);
    Value* owner = member.empty() ? &context_.scopes.back() : context_.find(name);
    if (owner == nullptr) throw Error("it sets a part of a value that is not defined");
    (*owner)[member.empty() ? name : member] = std::move(value);
  }

  void run_if(std::size_t at) {
    for (; next_[at] != 0; at = next_[at]) {
      if (keyword_of(tags_[at]) == "else" || is_true(value_of_rest(parser_at(at))))
        return run_tags(at + 1, next_[at]);
    }
  }

  void run_for(std::size_t at) {
    Parser parser = parser_at(at);
    const std::string name = parser.word();
    parser.require("in");
    const Expression all = parser.either();
    const Expression condition = parser.take("if") ? parser.expression() : nullptr;
    parser.require_end();

    Value items = Value::array();
    for (const Value& item : items_of(all())) {
      context_.scopes.push_back({{name, item}});
      if (!condition || is_true(condition())) items.push_back(item);
      context_.scopes.pop_back();
    }
    for (std::size_t i = 0, size = items.size(); i < size; ++i) {
      const Value loop = {{"index0", i},     {"index", i + 1},        {"length", size},
                          {"first", i == 0}, {"last", i + 1 == size}, {"revindex", size - i}};
      context_.scopes.push_back(context_.charged({{name, items[i]}, {"loop", loop}}));
      run_tags(at + 1, next_[at]);
      context_.scopes.pop_back();
    }
    if (items.empty()) run_if(next_[at]);  // Its `else`, if it has one.
  }

  std::vector<Tag> tags_;
  std::vector<std::size_t> next_;  // By tag; 0 unless it opens a block or a branch.
  Context context_;
  std::string out_;
  std::size_t line_ = 1;
};

}  // namespace

std::string render(std::string_view source, const nlohmann::json& variables) {
  if (source.size() > kMaxTextBytes) throw Error("it is longer than the limit of 1 MiB");
  Value globals(variables);
  globals["strftime_now"] = true;  // Templates ask whether it is defined before they call it.
  return Renderer(split_into_tags(source), globals).run();
}

}  // namespace cled::lab::jinja
