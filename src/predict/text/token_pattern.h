#pragma once
#include <memory>
#include <string_view>
#include <vector>

namespace firkin::predict {

/// A vectorizer's `token_pattern`, in Python's syntax.
class TokenPattern {
 public:
  /// Throws UncheckedModel for what PCRE2 might read otherwise than Python does.
  explicit TokenPattern(std::string_view pattern);

  /// As `re.findall`. Returns false if the search was given up as too long.
  bool find_all(std::string_view text, std::vector<std::string_view>& tokens) const;

 private:
  /// Null for runs of at least `shortest_` word letters, which need no engine.
  std::shared_ptr<void> compiled_;
  std::size_t shortest_ = 0;
  bool has_group_ = false;
};

}  // namespace firkin::predict
