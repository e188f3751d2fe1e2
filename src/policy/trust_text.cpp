#include <fmt/format.h>

#include "firkin/audit.h"
#include "firkin/error.h"
#include "firkin/keys.h"
#include "graph/text.h"
#include "policy/digest.h"

namespace firkin {
namespace {

std::string where(const Need& need) {
  if (need.uses <= 1) return need.path;
  return fmt::format("{} and {} more", need.path, need.uses - 1);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r";
  const auto start = text.find_first_not_of(kBlank);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(kBlank) - start + 1);
}

}  // namespace

std::string describe_needs(const std::vector<Need>& needs) {
  std::string text = "It needs:\n";
  std::vector<std::string> names;
  for (const Need& need : needs) {
    text += fmt::format("  {} at {}: {}\n", need.name, where(need), need.reason);
    names.push_back('"' + need.name + '"');
  }
  return text +
         fmt::format(
             "What you trust may be imported or run, and called with arguments that the file "
             "chooses. If you accept that, pass trust=[{}] to firkin.load().",
             fmt::join(names, ", "));
}

std::string draft_trust_file(const std::vector<Need>& needs) {
  std::string text =
      "# Names that firkin.load(..., trust=Path(this file)) may import and call.\n"
      "# This is a draft. Delete each name that you do not know and trust.\n";
  for (const Need& need : needs) {
    text += fmt::format("\n# {}: {}\n{}\n", where(need), need.reason, need.name);
  }
  return text;
}

Trust parse_trust_file(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error("the trust file is in UTF-16. Save it as UTF-8.");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Trust names;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = text.substr(0, end);
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    const std::string_view name = trimmed(line.substr(0, line.find('#')));
    if (name.empty()) continue;
    // A key is checked where it is used.
    if (!is_importable_name(name) && !is_digest(name) && !name.starts_with(PublicKey::kPrefix)) {
      throw Error(fmt::format(
          "line {} of the trust file is {}, which is not a name like package.module.Class. Write "
          "one name to a line, and start a comment with #.",
          number, quoted(name)));
    }
    names.emplace(name);
  }
  return names;
}

}  // namespace firkin
