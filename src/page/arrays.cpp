#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "graph/paths.h"
#include "graph/text.h"
#include "models/elements.h"
#include "models/weights.h"
#include "page/parts.h"

namespace firkin::page {
namespace {

constexpr std::size_t kBins = 40, kMostHistograms = 120, kMostPaths = 12;
constexpr std::int64_t kFewestValues = 8;

Html histogram(const Weight& weight, const NumberKind& kind) {
  const Elements values(*weight.array);
  double low = INFINITY, high = -INFINITY;
  std::int64_t odd = 0;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const double value = kind.read(values.address(i));
    odd += std::isfinite(value) ? 0 : 1;
    if (std::isfinite(value))
      std::tie(low, high) = std::pair(std::min(low, value), std::max(high, value));
  }
  std::array<std::int64_t, kBins> counts{};
  // Halves, so that the widest range does not overflow.
  const double span = high / 2 - low / 2;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const double value = kind.read(values.address(i));
    if (!std::isfinite(value)) continue;
    const double place = span > 0 ? (value / 2 - low / 2) / span : 0.5;
    ++counts[std::min(static_cast<std::size_t>(place * kBins), kBins - 1)];
  }
  const auto tallest = static_cast<double>(std::max<std::int64_t>(std::ranges::max(counts), 1));
  std::string outline;
  for (const std::int64_t count : counts)
    outline += fmt::format("V{:.1f}h1", count == 0 ? 100 : 98 - 98 * (count / tallest));
  const Html warning = odd == 0 ? Html() : html(", <span class=bad>{} not finite</span>", odd);
  return figure(
      printable(weight.name.empty() ? "model" : weight.name, 100),
      html("<svg viewBox=\"0 0 {} 100\" preserveAspectRatio=none><path d=\"M0 100{}V100z\"/></svg>"
           "<div class=range><span>{:.3g}</span><span>{} {}{}</span><span>{:.3g}</span></div>",
           kBins, outline, low, kind.name, fmt::to_string(fmt::join(weight.array->shape(), "×")),
           warning, high));
}

/// What trees are made of is drawn as trees, and an SVM keeps its coefficients twice.
bool is_internal(std::string_view name) {
  return std::ranges::any_of(std::array{"tree_.", "_bin_mapper.", "_dual_coef_"},
                             [&](auto part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

Html histograms(const Value& model) {
  Html all;
  std::size_t count = 0;
  std::unordered_set<NodeId> seen;
  for (const Weight& weight : list_weights(model)) {
    if (!weight.array || weight.array->size() < kFewestValues || is_internal(weight.name)) continue;
    const NumberKind kind = weight.kind();
    if (kind.read == nullptr || kind.name.find("float") == std::string::npos ||
        !seen.insert(weight.array->id()).second)
      continue;
    if (count++ < kMostHistograms) all += histogram(weight, kind);
  }
  if (count > kMostHistograms) all += html("<small>and {} more</small>", count - kMostHistograms);
  return all.empty() ? all : html("<div class=\"grid small\">{}</div>", all);
}

Html sizes_by_path(const Graph& graph) {
  constexpr std::size_t kLongestPath = 100;
  // Paths that differ only in positions are one, and a shared array counts at its shortest.
  std::map<std::string, std::uint64_t> sizes{{"model", 0}};
  std::deque<std::pair<NodeId, decltype(sizes)::iterator>> pending{{graph.root(), sizes.begin()}};
  std::vector<bool> seen(graph.size());
  for (; !pending.empty(); pending.pop_front()) {
    const auto [id, path] = pending.front();
    if (graph.in_buffer(id)) path->second += graph.buffer(id)->size();
    const auto follow = [&](NodeId next, const auto& step) {
      if (seen[next] || !(has_children(graph.kind(next)) || graph.in_buffer(next))) return;
      seen[next] = true;
      pending.emplace_back(next, path->first.size() > kLongestPath
                                     ? path
                                     : sizes.try_emplace(path->first + step()).first);
    };
    if (graph.kind(id) == Kind::Array) {
      follow(ArrayNode(graph, id).storage(), [] { return ""; });
      continue;
    }
    for (const Member& member : members_of(graph, id)) {
      follow(member.value,
             [&] { return member.role == Member::Role::Index ? "[*]" : member.step(graph); });
    }
  }
  std::vector<Bar> bars;
  for (const auto& [path, size] : sizes) {
    if (size != 0) bars.push_back({path, static_cast<double>(size), human_size(size)});
  }
  std::ranges::stable_sort(bars, std::greater(), &Bar::value);
  bars.resize(std::min(bars.size(), kMostPaths));
  return bar_chart(bars);
}

}  // namespace firkin::page
