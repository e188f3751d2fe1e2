#include "firkin/select.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "firkin/error.h"
#include "firkin/nodes.h"
#include "graph/describe.h"
#include "graph/paths.h"
#include "graph/text.h"

namespace firkin {
namespace {

using Role = Member::Role;

struct Step {
  Role role =
      Role::Attribute;  ///< Attribute for `.text`, Value for `['text']`, Index for a number.
  std::string text;
  std::int64_t number = 0;
};

std::optional<std::string> take_quoted(std::string_view& path) {
  const char quote = path[0];
  std::string text;
  for (std::size_t i = 1; i < path.size(); ++i) {
    if (path[i] == quote) {
      path.remove_prefix(i + 1);
      return text;
    }
    const bool escaped = path[i] == '\\' && i + 1 < path.size();
    if (escaped && std::string_view("\\'\"n").find(path[++i]) == std::string_view::npos) break;
    text += escaped && path[i] == 'n' ? '\n' : path[i];
  }
  return std::nullopt;
}

/// Removes the first step from a path that is not empty.
std::optional<Step> take_step(std::string_view& path) {
  const char mark = path[0];
  path.remove_prefix(1);
  Step step;
  if (mark == '.') {
    step.text = path.substr(0, path.find_first_of(".["));
    path.remove_prefix(step.text.size());
    return is_identifier(step.text) ? std::optional(step) : std::nullopt;
  }
  if (mark != '[' || path.empty()) return std::nullopt;
  if (path[0] == '\'' || path[0] == '"') {
    const auto text = take_quoted(path);
    if (!text) return std::nullopt;
    step = {Role::Value, *text};
  } else {
    step.role = Role::Index;
    const auto parsed = std::from_chars(path.begin(), path.end(), step.number);
    if (parsed.ec != std::errc()) return std::nullopt;
    path = {parsed.ptr, path.end()};
  }
  if (!path.starts_with(']')) return std::nullopt;
  path.remove_prefix(1);
  return step;
}

std::vector<Member> reachable_members(const Graph& graph, NodeId id) {
  // The items of any other array are not what indexing it would give.
  if (graph.kind(id) == Kind::ObjectArray) {
    const ArrayNode array(graph, id);
    if (array.dimensions() != 1 || array.dtype().letter() != 'O') return {};
  }
  auto members = members_of(graph, id);
  std::erase_if(members, [](const Member& member) { return member.role > Role::Attribute; });
  return members;
}

std::optional<NodeId> follow(const Graph& graph, const std::vector<Member>& members,
                             const Step& step) {
  const std::int64_t position =
      step.number >= 0 ? step.number
                       : step.number + std::ranges::count(members, Role::Index, &Member::role);
  const auto found = std::ranges::find_if(members, [&](const Member& member) {
    if (step.role != Role::Index)
      return member.role == step.role && graph.is_text(member.key, step.text);
    if (member.role == Role::Index) return member.position == position;
    return graph.kind(member.key) == Kind::Int && graph.integer(member.key) == step.number;
  });
  return found != members.end() ? std::optional(found->value) : std::nullopt;
}

std::string list_members(const Graph& graph, const std::vector<Member>& members) {
  constexpr std::size_t kShown = 12;
  if (members.empty()) return "It has no parts that can be loaded alone.";
  std::string text = "It has ";
  for (std::size_t i = 0; i < std::min(kShown, members.size()); ++i) {
    text.append(i == 0 ? "" : ", ").append(members[i].step(graph));
  }
  return text +
         (members.size() > kShown ? fmt::format(" and {} more.", members.size() - kShown) : ".");
}

}  // namespace

NodeId select(const Graph& graph, std::string_view path) {
  constexpr std::string_view kRoot = "model";
  if (path.starts_with(kRoot)) path.remove_prefix(kRoot.size());
  NodeId id = graph.root();
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view before = rest;
    const auto step = take_step(rest);
    if (!step) {
      throw Error(
          fmt::format("cannot read the path at {}. Write it as in Python, such as \"['encoder']\" "
                      "or \".steps[0][1]\".",
                      quoted(before)));
    }
    const auto members = reachable_members(graph, id);
    const auto next = follow(graph, members, *step);
    if (!next) {
      throw Error(fmt::format(
          "model{} ({}) has no {}. {}", printable(path.substr(0, path.size() - before.size())),
          describe(graph, id), printable(before.substr(0, before.size() - rest.size())),
          list_members(graph, members)));
    }
    id = *next;
  }
  return id;
}

}  // namespace firkin
