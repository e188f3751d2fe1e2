#include "diff/lines.h"

#include <algorithm>
#include <ranges>

#include "graph/text.h"

namespace firkin::diffs {
namespace {

using Lines = std::vector<std::string_view>;

Lines lines_of(std::string_view text) {
  Lines lines;
  for (const auto line : std::views::split(text, '\n'))
    lines.emplace_back(line.begin(), line.end());
  return lines;
}

/// The lengths of the longest common subsequences of all pairs of tails. Where that would be too
/// much work, it knows of none, and so every line counts as changed.
class Common {
 public:
  Common(std::span<const std::string_view> a, std::span<const std::string_view> b, Ledger& ledger)
      : width_(b.size() + 1) {
    constexpr std::size_t kLongest = 2000;
    if (a.size() > kLongest || b.size() > kLongest) return;
    ledger.charge((a.size() + 1) * width_ * sizeof(std::uint64_t));
    lengths_.resize((a.size() + 1) * width_);
    for (std::size_t i = a.size(); i-- > 0;) {
      for (std::size_t j = b.size(); j-- > 0;)
        lengths_[i * width_ + j] =
            a[i] == b[j] ? after(i + 1, j + 1) + 1 : std::max(after(i + 1, j), after(i, j + 1));
    }
  }

  std::uint16_t after(std::size_t i, std::size_t j) const {
    return lengths_.empty() ? 0 : lengths_[i * width_ + j];
  }

 private:
  std::size_t width_;
  std::vector<std::uint16_t> lengths_;
};

}  // namespace

std::string changed_lines(std::string_view before, std::string_view after, Ledger& ledger) {
  constexpr std::size_t kMostShown = 40;
  const Lines was = lines_of(before), now = lines_of(after);
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(was, now).in1 - was.begin());
  auto a = std::span(was).subspan(same), b = std::span(now).subspan(same);
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a = a.first(a.size() - 1);
    b = b.first(b.size() - 1);
  }
  const Common common(a, b, ledger);
  std::string text;
  std::size_t changed = 0;
  const auto add = [&](char sign, std::size_t at, std::string_view line) {
    if (++changed <= kMostShown)
      text += fmt::format("{}{:<4}{}\n", sign, same + at + 1, printable(line));
  };
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    if (i < a.size() && j < b.size() && a[i] == b[j]) {
      ++i;
      ++j;
    } else if (j == b.size() ||
               (i < a.size() && common.after(i + 1, j) >= common.after(i, j + 1))) {
      add('-', i, a[i]);
      ++i;
    } else {
      add('+', j, b[j]);
      ++j;
    }
  }
  return changed <= kMostShown
             ? text
             : fmt::format("{}... and {} more lines\n", text, changed - kMostShown);
}

}  // namespace firkin::diffs
