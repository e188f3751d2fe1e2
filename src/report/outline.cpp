#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "firkin/inspect.h"
#include "graph/describe.h"
#include "graph/paths.h"
#include "models/torch_tensor.h"

namespace firkin {
namespace {

class Outliner {
 public:
  Outliner(const Graph& graph, const OutlineOptions& options) : graph_(graph), options_(options) {}

  std::string run() && {
    pending_.push_back({graph_.root(), 0, "model"});
    while (!pending_.empty()) {
      const Line line = std::move(pending_.back());
      pending_.pop_back();
      write(line);
    }
    text_.pop_back();
    return std::move(text_);
  }

 private:
  struct Line {
    std::optional<NodeId> id;  ///< Nothing for a line that only counts what was left out.
    std::size_t depth;
    std::string label;
  };

  void write(const Line& line) {
    text_.append(2 * line.depth, ' ').append(line.label);
    if (line.id) text_.append(": ").append(show(*line.id, line.depth));
    text_ += '\n';
  }

  std::string show(NodeId id, std::size_t depth) {
    std::string summary = describe(graph_, id);
    const auto tensor = describe_tensor(graph_, id);
    if (tensor) summary.append(" ").append(*tensor);
    // `firkin code` shows what is inside code.
    if (!has_children(graph_.kind(id)) || graph_.kind(id) == Kind::Code || depth == options_.depth)
      return summary;
    if (shown_.contains(id)) return summary + " (as above)";
    auto members = members_of(graph_, id);
    // The summary stands for a tensor's fields, unless everything is asked for.
    const bool brief = tensor && options_.width != SIZE_MAX;
    std::erase_if(members, [&](const Member& member) {
      if (brief && member.carrier == kNone) return true;
      return member.role == Member::Role::Part || member.role == Member::Role::Class;
    });
    if (members.empty()) return summary;
    if (const auto literal = as_literal(id, members)) return *literal;
    shown_.insert(id);

    // The trees of a forest, or the rows of a table, are alike: the first few stand for all.
    const bool long_list = members.front().role == Member::Role::Index && members.size() > 8;
    const std::size_t alike = has_children(graph_.kind(members.front().value)) ? 1 : 3;
    const bool all = options_.width == SIZE_MAX;
    const std::size_t count = std::min(members.size(), long_list && !all ? alike : options_.width);
    if (count < members.size()) {
      pending_.push_back(
          {std::nullopt, depth + 1, fmt::format("... {} more", members.size() - count)});
    }
    for (std::size_t i = count; i-- > 0;) {
      pending_.push_back({members[i].value, depth + 1, members[i].step(graph_)});
    }
    return summary;
  }

  /// A short list or tuple of scalars, on one line.
  std::optional<std::string> as_literal(NodeId id, const std::vector<Member>& members) const {
    const bool list = graph_.kind(id) == Kind::List;
    if ((!list && graph_.kind(id) != Kind::Tuple) || members.size() > 8) return std::nullopt;
    std::string text;
    for (const Member& member : members) {
      if (has_children(graph_.kind(member.value))) return std::nullopt;
      text.append(text.empty() ? "" : ", ").append(describe(graph_, member.value));
    }
    if (text.size() > 70) return std::nullopt;
    return list ? "[" + text + "]" : "(" + text + (members.size() == 1 ? ",)" : ")");
  }

  const Graph& graph_;
  const OutlineOptions& options_;
  std::vector<Line> pending_;
  std::unordered_set<NodeId> shown_;
  std::string text_;
};

}  // namespace

std::string outline(const Graph& graph, const OutlineOptions& options) {
  return Outliner(graph, options).run();
}

}  // namespace firkin
