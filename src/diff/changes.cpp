#include "diff/changes.h"

#include <algorithm>

namespace firkin::diffs {

void Changes::add(Change change, const std::string& pattern) {
  constexpr std::size_t kMostAlike = 3, kMostOfATopic = 300;
  if (!keeps_all_) {
    const std::pair key(change.topic, pattern);
    const bool is_full = kept_[change.topic] == kMostOfATopic;
    if (const auto seen = patterns_.find(key);
        seen != patterns_.end() && (is_full || seen->second.kept == kMostAlike)) {
      ++diff_.changes[seen->second.last].alike;
      return;
    }
    if (is_full) {
      ++diff_.omitted;
      return;
    }
    ++kept_[change.topic];
    Alike& alike = patterns_[key];
    alike = {alike.kept + 1, diff_.changes.size()};
  }
  diff_.changes.push_back(std::move(change));
}

Diff Changes::finish() && {
  std::ranges::stable_sort(diff_.changes, {}, &Change::topic);
  return std::move(diff_);
}

}  // namespace firkin::diffs
