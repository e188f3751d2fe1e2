#include "diff/matching.h"

#include <unordered_map>

#include "diff/spelling.h"

namespace firkin::diffs {
namespace {

using Role = Member::Role;

/// As the steps of a pipeline do.
bool has_name(const Graph& graph, NodeId id) {
  return graph.kind(id) == Kind::Tuple && graph.children(id).size() >= 2 &&
         graph.kind(graph.child(id, 0)) == Kind::Str;
}

/// One for each member, and all different.
std::vector<std::string> keys_of(const Value& holder, const std::vector<Member>& members) {
  const Graph& graph = holder.graph();
  const auto spelled = [&](NodeId id) { return spelling({graph, id, holder.ledger()}); };
  std::unordered_map<std::string, std::size_t> seen;
  std::vector<std::string> keys;
  keys.reserve(members.size());
  for (const Member& member : members) {
    const bool is_named = member.role == Role::Index && has_name(graph, member.value);
    const bool has_key = member.key != kNone || member.role == Role::Value;
    std::string key = is_named                   ? spelled(graph.child(member.value, 0))
                      : member.role == Role::Key ? spelled(member.value)
                      : has_key                  ? spelled(member.key)
                                                 : std::to_string(member.position);
    key += static_cast<char>(member.role);
    const std::size_t repeats = member.role == Role::Index && !is_named ? 0 : seen[key]++;
    keys.push_back(key + std::to_string(repeats));
  }
  return keys;
}

}  // namespace

Matches::Matches(const Value& before, const Value& after) {
  const std::vector<Member> was = members_of(before.graph(), before.id()),
                            now = members_of(after.graph(), after.id());
  before.ledger().charge((was.size() + now.size()) * sizeof(Match));
  const std::vector<std::string> old_keys = keys_of(before, was), new_keys = keys_of(after, now);
  std::unordered_map<std::string_view, std::size_t> places;
  const bool is_aligned = old_keys == new_keys;
  for (std::size_t i = 0; !is_aligned && i < was.size(); ++i) places.emplace(old_keys[i], i);
  std::vector<bool> is_matched(was.size());
  std::size_t last = 0;
  for (std::size_t i = 0; i < now.size(); ++i) {
    const auto found = places.find(new_keys[i]);
    if (!is_aligned && found == places.end()) {
      all.push_back({std::nullopt, now[i]});
      continue;
    }
    const std::size_t place = is_aligned ? i : found->second;
    is_matched[place] = true;
    all.push_back({was[place], now[i]});
    if (now[i].role == Role::Index || now[i].role == Role::Value)
      is_reordered |= std::exchange(last, place) > place;
  }
  for (std::size_t i = 0; i < was.size(); ++i) {
    if (!is_matched[i]) all.push_back({was[i], std::nullopt});
  }
}

}  // namespace firkin::diffs
