#include "page/tree_drawing.h"

#include <array>
#include <cmath>

namespace firkin::page {
namespace {

constexpr std::size_t kMostNodes = 1023, kMostLevels = 40, kOpenLevels = 3;
/// Okabe and Ito's, which the colour-blind can tell apart, and two greys.
constexpr std::array kColours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
                              "#d55e00", "#f0e442", "#777777", "#bbbbbb"};

struct Placed {
  DrawnNode node;
  std::size_t level;
  /// Of its two children, which are next to each other; 0 if they are not drawn.
  std::size_t first_child = 0;
};

Html shares_of(const DrawnNode& node) {
  Html parts;
  for (std::size_t i = 0; i < node.shares.size(); ++i) {
    if (!(node.shares[i] >= 0.005 && node.shares[i] <= 1.005)) continue;
    parts += html("<i style=\"width:{:.0f}%;background:{}\"></i>", 100 * node.shares[i],
                  kColours[i % kColours.size()]);
  }
  return parts.empty() ? parts : html("<span class=shares>{}</span>", parts);
}

Html draw(const std::vector<Placed>& nodes, std::size_t at) {
  const auto& [node, level, first_child] = nodes[at];
  const bool is_cut = node.children && first_child == 0;
  const Html inside = html("<b>{}</b><br><small>{}{}</small>{}", node.title, node.detail,
                           is_cut ? " … more is not drawn" : "", shares_of(node));
  if (first_child == 0) return html("<div class=\"node leaf\">{}</div>", inside);
  return html(
      "<div class=fork><label class=node><input type=checkbox{}>{}</label><div class=branches>"
      "<div class=branch>{}</div><div class=branch>{}</div></div></div>",
      level < kOpenLevels ? " checked" : "", inside, draw(nodes, first_child),
      draw(nodes, first_child + 1));
}

}  // namespace

Html draw_tree(std::int64_t root, const std::function<DrawnNode(std::int64_t)>& node_at) {
  std::vector<Placed> nodes{{node_at(root), 0}};
  for (std::size_t at = 0; at < nodes.size() && nodes.size() + 2 <= kMostNodes; ++at) {
    const auto children = nodes[at].node.children;
    const std::size_t level = nodes[at].level + 1;
    if (!children || level > kMostLevels) continue;
    nodes[at].first_child = nodes.size();
    nodes.push_back({node_at(children->first), level});
    nodes.push_back({node_at(children->second), level});
  }
  return html("<div class=\"tree wide\">{}</div>", draw(nodes, 0));
}

Html class_key(const std::vector<std::string>& classes) {
  Html key;
  for (std::size_t i = 0; i < std::min(classes.size(), 2 * kColours.size()); ++i)
    key += html("<span style=\"color:{}\">■</span> {} ", kColours[i % kColours.size()], classes[i]);
  return key.empty() ? key : html("<p><small>{}</small></p>", key);
}

}  // namespace firkin::page
