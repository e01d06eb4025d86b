#include "proxy/page.h"

#include "base/embed.h"

CLED_EMBED(cled_proxy_page, "page.html");

namespace cled::serving {

std::string_view page_html() { return {cled_proxy_page, cled_proxy_page_end}; }

}  // namespace cled::serving
