#include "graph/exclude.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace firkin {
namespace {

/// The pattern as `Paths` would spell it, without the root's name.
std::string normalized(std::string_view pattern) {
  constexpr std::string_view kRoot = "model";
  if (pattern.starts_with("model.") || pattern.starts_with("model[") ||
      pattern.starts_with("model<") || pattern.starts_with("model*")) {
    pattern.remove_prefix(kRoot.size());
  }
  std::string text = pattern.find_first_of(".[<*") == 0 ? "" : ".";
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::size_t end = pattern.substr(i).starts_with("[\"") ? pattern.find("\"]", i + 2) : 0;
    if (end == 0 || end == std::string_view::npos) {
      text += pattern[i];
      continue;
    }
    text += "['";
    for (const char letter : pattern.substr(i + 2, end - i - 2)) {
      text.append(letter == '\'' ? "\\" : "").push_back(letter);
    }
    text += '\'';
    i = end;
  }
  return text;
}

/// Matches a pattern one step of a path at a time. A state is a position in the pattern.
class Glob {
 public:
  explicit Glob(std::string text) : text_(std::move(text)), bracketed_(text_.size()) {
    bool inside = false;
    for (std::size_t i = 0; i < text_.size(); ++i) {
      bracketed_[i] = inside = text_[i] == '[' || (inside && text_[i] != ']');
    }
  }

  std::size_t end() const { return text_.size(); }

  /// Adds to `reached` where matching from `start` may stand after `step`.
  void advance(std::size_t start, std::string_view step, std::vector<std::size_t>& reached) const {
    std::vector<std::size_t> states;
    std::vector<std::size_t> next;
    enter(start, states);
    for (const char letter : step) {
      next.clear();
      for (const std::size_t state : states) {
        if (state == end()) continue;
        if (text_[state] == '*' || text_[state] == letter)
          enter(text_[state] == '*' ? state : state + 1, next);
      }
      states.swap(next);
    }
    for (const std::size_t state : states) {
      if (state == end() || !bracketed_[state] || text_[state] == '[') reached.push_back(state);
    }
  }

 private:
  void enter(std::size_t state, std::vector<std::size_t>& states) const {
    for (;; ++state) {
      if (std::ranges::find(states, state) == states.end()) states.push_back(state);
      if (state == end() || text_[state] != '*') return;
    }
  }

  std::string text_;
  std::vector<bool> bracketed_;
};

/// Every way to write the step to a member.
std::vector<std::string> spellings(const Graph& graph, NodeId holder, const Member& member) {
  std::vector<std::string> all{member.step(graph)};
  const Kind kind = graph.kind(holder);
  if (member.role == Member::Role::Index && (kind == Kind::List || kind == Kind::Tuple)) {
    all.push_back("[-" + std::to_string(graph.children(holder).size() - member.position) + "]");
  } else if (member.role == Member::Role::Value && holder == graph.root() &&
             graph.kind(member.key) == Kind::Str) {
    all.push_back("." + std::string(graph.text(member.key)));
  }
  return all;
}

/// A long path is written with its middle left out.
std::string as_pattern(std::string path) {
  const std::size_t end = path.find(" more steps>");
  if (end == std::string::npos) return path;
  const std::size_t start = path.rfind('<', end);
  return path.replace(start, path.find('>', end) + 1 - start, "*");
}

}  // namespace

std::vector<Place> find_places(const Graph& graph, std::string_view pattern) {
  const Glob glob(normalized(pattern));
  using State = std::pair<NodeId, std::size_t>;
  std::vector<State> pending{{graph.root(), 0}};
  std::set<State> seen{pending.front()};
  std::set<std::pair<NodeId, std::uint32_t>> slots;
  std::vector<Place> places;
  std::vector<std::size_t> reached;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const auto [holder, state] = pending[next];
    for (const Member& member : members_of(graph, holder)) {
      reached.clear();
      for (const std::string& step : spellings(graph, holder, member))
        glob.advance(state, step, reached);
      if (member.carrier != kNone && std::ranges::count(reached, glob.end()) != 0) {
        if (slots.emplace(member.carrier, member.slot).second) places.push_back({holder, member});
        continue;
      }
      if (!has_children(graph.kind(member.value))) continue;
      for (const std::size_t after : reached) {
        if (seen.emplace(member.value, after).second) pending.emplace_back(member.value, after);
      }
    }
  }
  return places;
}

std::vector<std::vector<std::string>> patterns_excluding(const Graph& graph, const Paths& paths,
                                                         const std::vector<NodeId>& targets) {
  std::unordered_map<NodeId, std::vector<Place>> places_of;
  std::vector<NodeId> queue{graph.root()};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeId holder = queue[next];
    for (const Member& member : members_of(graph, holder)) {
      if (!has_children(graph.kind(member.value))) continue;
      auto& places = places_of[member.value];
      if (places.empty() && member.value != graph.root()) queue.push_back(member.value);
      places.push_back({holder, member});
    }
  }

  std::vector<std::vector<std::string>> all;
  for (const NodeId target : targets) {
    std::vector<std::string>& patterns = all.emplace_back();
    // What an object is made from cannot go alone, so the object goes with it.
    std::vector<NodeId> going{target};
    std::unordered_set<NodeId> seen{target};
    for (std::size_t next = 0; next < going.size(); ++next) {
      for (const auto& [holder, member] : places_of[going[next]]) {
        if (member.carrier != kNone) {
          patterns.push_back(as_pattern(paths.to(holder)) + member.step(graph));
        } else if (seen.insert(holder).second) {
          going.push_back(holder);
        }
      }
    }
    if (seen.contains(graph.root())) patterns.clear();
  }
  return all;
}

}  // namespace firkin
