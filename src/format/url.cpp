#include "format/url.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "graph/text.h"

namespace firkin {
namespace {

constexpr std::string_view kMark = "://";
constexpr auto kNowhere = std::string_view::npos;

/// Like "s3", or "simplecache::s3".
bool is_protocol(std::string_view text) {
  return text.size() >= 2 && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, [](unsigned char letter) {
           return std::isalnum(letter) != 0 ||
                  std::string_view("+-._:").find(static_cast<char>(letter)) != kNowhere;
         });
}

/// `rest` is what follows "://".
std::string hide_in_url(std::string_view rest) {
  const std::string_view host = rest.substr(0, rest.find_first_of("/?"));
  // A password may hold a slash or a question mark, and then what looks like a port is not one.
  const std::size_t colon = host.starts_with('[') ? kNowhere : host.find(':');
  const bool odd_port =
      colon != kNowhere && host.find_first_not_of("0123456789", colon + 1) != kNowhere;
  std::size_t at = host.rfind('@');
  if (at == kNowhere && odd_port) at = rest.find('@');
  if (at != kNowhere) rest.remove_prefix(at + 1);
  const std::size_t query = rest.find('?');
  return std::string(at == kNowhere ? "" : "***@")
      .append(rest.substr(0, query))
      .append(query == kNowhere ? "" : "?***");
}

}  // namespace

std::optional<std::string> local_path(std::string_view place) {
  const std::size_t mark = place.find(kMark);
  const std::string_view protocol = place.substr(0, mark);
  if (mark == kNowhere || !is_protocol(protocol)) return std::string(place);
  if (protocol != "file" && protocol != "local") return std::nullopt;
  const std::string_view path = place.substr(mark + kMark.size());
  const char* home = path.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home != nullptr ? std::string(home).append(path.substr(1)) : std::string(path);
}

std::string without_credentials(std::string_view text) {
  std::string kept;
  for (std::size_t mark = 0; (mark = text.find(kMark)) != kNowhere;) {
    kept.append(text.substr(0, mark + kMark.size()));
    text.remove_prefix(mark + kMark.size());
    std::string_view url = text.substr(0, text.find_first_of(" \t\n\""));
    // The next link of a chain has credentials of its own.
    if (const std::size_t next = url.find(kMark); next != kNowhere)
      url = url.substr(0, url.rfind("::", next));
    kept += hide_in_url(url);
    text.remove_prefix(url.size());
  }
  return printable(kept.append(text), SIZE_MAX);
}

}  // namespace firkin
