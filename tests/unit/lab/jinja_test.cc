#include <nlohmann/json.hpp>

#include "cled/error.h"
#include "lab/runtime/jinja/template.h"
#include "support.h"

namespace cled::lab {
namespace {

std::string rendered(const std::string& source) {
  return jinja::render(source, nlohmann::json::parse(R"({"tools": null, "turns": [
      {"role": "system", "content": " Be brief. "}, {"role": "user", "content": "Héllo"}]})"));
}

// The right sides are what Jinja 3.1 gives, with the settings of transformers.
TEST(Jinja, RendersAsJinjaDoes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a\n  {% if true %}\n  b\n  {% endif %}\nc\n", "a\n  b\nc"},
      {"a  {{- 'b' -}}\n c {#- no #}\nd {{ 'e' }}\nf", "abcd e\nf"},
      {R"({{ "}}\n\u00e9\q" 'x' ~ 1 ~ none ~ missing }})", "}}\né\\qx1None"},
      {"{{ 1 + 2 * 3 - -4 }} {{ -7 % 3 }} {{ 2 <= 2 }} {{ 1 > 2 }}", "11 2 True False"},
      {"{{ turns[0].content | trim + '|' + turns[-1]['content'][1:3] }}", "Be brief.|él"},
      {"{% for t in turns[::-1] %}{{ loop.index }}{{ t.role }}{{ ',' if not loop.last }}{% endfor "
       "%}",
       "1user,2system"},
      {"{% for t in turns if t.role in ('x', 'y') %}a{% else %}b{% endfor %}", "b"},
      {"{% set n = 1 %}{% set s = namespace(n=1) %}{% for i in range(3) %}{% set n = 5 %}{% set "
       "s.n = s.n + i %}{% endfor %}{{ n }}{{ s.n }}",
       "14"},
      {"{% if tools %}{{ {'a': {'b': 1}} | tojson }}{% elif tools is none and x is not defined "
       "%}b{% else %}c{% endif %}",
       "b"},
      {"{{ x is defined and x.y or 'z' }}{{ x | default('d') }}{{ turns[0].get('name', 'n') }}",
       "zdn"},
      {"{{ turns | selectattr('role', 'equalto', 'user') | list | length }}{{ 'a' not in 'abc' }}",
       "1False"},
      {"{{ 'a-b'.split('-') | join('+') }}{{ 'ab'.startswith('a') }}{{ 'aba'.replace('a', 'c') }}",
       "a+bTruecbc"},
      {"{% macro m(a) %}{{ a.items() }}{% endmacro %}{{ strftime_now('%d %b %Y') }}",
       "26 Jul 2024"},
      {"{% set g = 1 %}{% macro m(a, b=a ~ g) %}{{ a }}{{ b }}{{ i }}{% endmacro %}"
       "{% for i in 'x' %}{{ m(i) }}{{ m({'k': 2}.k, b=3) | length }}{{ i }}{% endfor %}",
       "xx12x"},
      {"{% set t %} a{{ 1 }}B {% endset %}{{ t.lstrip() | capitalize }}|{{ t.rstrip(' B') | upper "
       "}}",
       "A1b | A1"},
      {"{% for key in {'b': 1, 'a': 2} %}{{ key }}{% endfor %}", "ba"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(rendered(source), expected) << source;
}

TEST(Jinja, RefusesWithTheLineAndNeverRunsAway) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a\n{{ turns | tojson }}", "line 2: the filter \"tojson\""},
      {"{% include 'other' %}", "the statement \"include\""},
      {"{{ raise_exception('Roles must alternate') }}", "Roles must alternate"},
      {"{{ 'a' + 1 }}", "wrong type"},
      {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nested too deeply"},
      {"{% macro m(s) %}{% endmacro %}{{ m(namespace()) }}", "passing a namespace"},
      {"{{ x.y }}", "not defined"},
      {"{{ 'a' 1 }}", "\"1\" is not supported here"},
      {"{% if true %}", "not closed"},
      {"{% endif %}", "has not begun"},
      {"{{ 'a }}", "not closed"},
      {"{{" + std::string(400, '(') + "}}", "nested too deeply"},
      {"{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "too much"},
      {"{% set s = namespace(t='a') %}{% for i in range(99) %}{% set s.t = s.t + s.t %}{% endfor "
       "%}",
       "too much"},
      {"{% set s = namespace(t=1) %}{% for i in range(99) %}{% set s.t = [s.t] %}{% endfor %}",
       "too much"},
      {"{{ 7 % 18446744073709551615 }}", "too large"},
      {"{{ 7 % 44444444444444444444444444444444 }}", "too large"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT([&] { rendered(one.first); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(one.second)));
  }
}

}  // namespace
}  // namespace cled::lab
