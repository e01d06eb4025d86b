#include "proxy/policy/resumed_responses.h"

namespace cled::proxy {
namespace {

void append_items(Json input, std::vector<std::string>& items) {
  if (input.is_string())
    items.push_back(json_object({{"role", R"("user")"}, {"content", input.copy()}}));
  for (const Json item : input.items()) items.push_back(item.as_json());
}

}  // namespace

void ResumedResponses::keep(Json request, std::string_view response, std::string_view credentials) {
  constexpr std::size_t kMostBytes = 1 << 20;
  read_json(response, [&](Json root) {
    if (request["store"].is(false) || root["store"].is(false)) return;
    Turn turn{request["previous_response_id"].copy(), {}, std::string(response)};
    append_items(request["input"], turn.items);
    append_items(root["output"], turn.items);
    std::size_t bytes = response.size();
    for (const std::string& item : turn.items) bytes += item.size();
    if (bytes > kMostBytes) return;
    turns_.put(digest_of({credentials, root["id"].text()}),
               std::make_shared<Turn>(std::move(turn)));
  });
}

void ResumedResponses::forget(std::string_view id, std::string_view credentials) {
  turns_.erase(digest_of({credentials, id}));
}

std::optional<std::string> ResumedResponses::find(std::string_view id,
                                                  std::string_view credentials) {
  const auto turn = turns_.find(digest_of({credentials, id}));
  return turn ? std::optional((*turn)->response) : std::nullopt;
}

std::optional<std::string> ResumedResponses::written_out(const records::JsonDocument& request,
                                                         std::string_view credentials) {
  const std::string_view id = request.root()["previous_response_id"].text();
  const auto turn = id.empty() ? std::nullopt : turns_.find(digest_of({credentials, id}));
  if (!turn) return std::nullopt;
  std::vector<std::string> items = (*turn)->items;
  append_items(request.root()["input"], items);
  return request.with(
      {{"input", json_array(items)}, {"previous_response_id", (*turn)->previous_id}});
}

std::string_view response_id_in(std::string_view path) {
  constexpr std::string_view kFolder = "/responses/";
  const std::size_t at = path.find(kFolder);
  if (at == std::string_view::npos) return {};
  path.remove_prefix(at + kFolder.size());
  return path == "compact" || path == "input_tokens" ? std::string_view()
                                                     : path.substr(0, path.find('/'));
}

}  // namespace cled::proxy
