#include "page/html.h"

#include <algorithm>
#include <cmath>

namespace firkin::page {

std::string escaped(std::string_view text) {
  std::string made;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      made += letter;
    } else {
      made += fmt::format("&#{};", int{letter});
    }
  }
  return made;
}

Html table_of(const Facts& facts) {
  Html rows;
  for (const auto& [label, value] : facts) rows += html("<tr><th>{}<td>{}", label, value);
  return rows.empty() ? rows : html("<table class=facts>{}</table>", rows);
}

Html section(const char* id, const char* title, const Html& body) {
  return body.empty() ? body : html("<section id={}><h2>{}</h2>{}</section>\n", id, title, body);
}

Html figure(const Html& caption, const Html& body) {
  return body.empty() ? body
                      : html("<figure><figcaption>{}</figcaption>{}</figure>\n", caption, body);
}

Html bar_chart(const std::vector<Bar>& bars) {
  double largest = 0;
  bool is_signed = false;
  for (const Bar& bar : bars) {
    if (std::isfinite(bar.value)) largest = std::max(largest, std::abs(bar.value));
    is_signed = is_signed || bar.value < 0;
  }
  const double zero = is_signed ? 50 : 0;
  Html rows;
  for (const Bar& bar : bars) {
    const bool is_drawn = largest > 0 && std::isfinite(bar.value);
    const double width = is_drawn ? std::abs(bar.value) / largest * (100 - zero) : 0;
    rows += html(
        "<tr><th>{}<td class=track><i class={} style=\"margin-left:{:.1f}%;width:{:.1f}%\">"
        "</i><td class=value>{}",
        bar.label, bar.value < 0 ? "minus" : "plus", bar.value < 0 ? zero - width : zero, width,
        bar.text.empty() ? fmt::format("{:.4g}", bar.value) : bar.text);
  }
  return rows.empty() ? rows : html("<table class=bars>{}</table>", rows);
}

}  // namespace firkin::page
