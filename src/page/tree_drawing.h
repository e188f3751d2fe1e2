#pragma once
#include <functional>
#include <optional>

#include "page/html.h"

namespace firkin::page {

/// One node of a validated tree. All text is printable.
struct DrawnNode {
  /// The question at a split, or the answer at a leaf.
  std::string title;
  std::string detail = "";
  /// Where the rows go that pass the test, and those that fail it.
  std::optional<std::pair<std::int64_t, std::int64_t>> children = std::nullopt;
  /// The share of each class.
  std::vector<double> shares = {};
};

/// From left to right, with its first levels open. Of a large tree, the deepest nodes are left out.
Html draw_tree(std::int64_t root, const std::function<DrawnNode(std::int64_t)>& node_at);

/// A key to the colours of `shares`.
Html class_key(const std::vector<std::string>& classes);

}  // namespace firkin::page
