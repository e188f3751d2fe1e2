#include "policy/matcher.h"

#include <algorithm>

#include "graph/text.h"

namespace firkin {

using Op = Pattern::Op;

bool Matcher::matches(NodeId id, const Pattern& pattern) {
  const Kind kind = graph_.kind(id);
  switch (pattern.op) {
    case Op::Any:
      return true;
    case Op::Data:
      return listing_.is_data(id);
    case Op::None:
      return id == kNone;
    case Op::Bool:
      return id == kFalse || id == kTrue || is_scalar_of(id, "b");
    case Op::Int:
      return matches_int(id, pattern);
    case Op::Float:
      return kind == Kind::Float || is_scalar_of(id, "f") ||
             (kind == Kind::Global && listing_.entry(id) != nullptr &&
              listing_.entry(id)->roles.contains("float"));
    case Op::Str:
      return kind == Kind::Str || is_scalar_of(id, "U");
    case Op::Name:
      return kind == Kind::Str && !is_special_name(graph_.text(id));
    case Op::Bytes:
      return kind == Kind::Bytes || kind == Kind::ByteArray;
    case Op::DType:
      return kind == Kind::DType && listing_.is_data(id);
    case Op::Literal:
      return graph_.is_text(id, pattern.words[0]);
    case Op::Array:
      return matches_array(id, pattern);
    case Op::Instance:
    case Op::Global: {
      const Entry* entry = listing_.entry(id);
      if (entry == nullptr) return listing_.is_foreign(id);
      if ((kind == Kind::Global) != (pattern.op == Op::Global)) return false;
      return (kind == Kind::Global ? entry->roles : entry->groups).contains(pattern.words[0]);
    }
    case Op::Union:
      return std::ranges::any_of(pattern.parts,
                                 [&](const Pattern* part) { return matches(id, *part); });
    default:
      return has_children(kind) && matches_container(id, pattern);
  }
}

bool Matcher::all_match(std::span<const NodeId> ids, const Pattern& pattern) {
  return pattern.op == Op::Any ||
         std::ranges::all_of(ids, [&](NodeId id) { return matches(id, pattern); });
}

bool Matcher::arguments_match(std::span<const NodeId> ids, const Pattern& pattern) {
  if (pattern.op == Op::Union) {
    return std::ranges::any_of(pattern.parts,
                               [&](const Pattern* part) { return arguments_match(ids, *part); });
  }
  if (pattern.op == Op::Tuple) return all_match(ids, *pattern.parts[0]);
  return pattern.op == Op::Fixed &&
         std::ranges::equal(ids, pattern.parts,
                            [&](NodeId id, const Pattern* part) { return matches(id, *part); });
}

bool Matcher::is_scalar_of(NodeId id, std::string_view letters) const {
  return graph_.kind(id) == Kind::Scalar &&
         letters.find(DTypeNode(graph_, graph_.child(id, 0)).letter()) != std::string_view::npos;
}

bool Matcher::matches_int(NodeId id, const Pattern& pattern) const {
  const auto value = integer_in(graph_, id);
  if (!pattern.range) return value || graph_.kind(id) == Kind::BigInt || is_scalar_of(id, "iu");
  return value && *value >= pattern.range->first && *value <= pattern.range->second;
}

bool Matcher::matches_array(NodeId id, const Pattern& pattern) {
  if (graph_.kind(id) != Kind::Array && graph_.kind(id) != Kind::ObjectArray) return false;
  const std::string_view code = ArrayNode(graph_, id).dtype().code();
  const auto fits = [code](const std::string& word) {
    return word.size() == 1 ? code[1] == word[0] : code[0] != '>' && code.substr(1) == word;
  };
  return (pattern.words.empty() || std::ranges::any_of(pattern.words, fits)) &&
         listing_.is_data(id);
}

bool Matcher::matches_container(NodeId id, const Pattern& pattern) {
  // A pattern that names itself would follow a cycle for ever.
  constexpr int kMaxDepth = 32;
  if (depth_ == kMaxDepth) return false;
  if (const auto known = known_.find({id, &pattern}); known != known_.end()) return known->second;
  ++depth_;
  const bool result = matches_contents(id, pattern);
  --depth_;
  return known_[{id, &pattern}] = result;
}

bool Matcher::matches_contents(NodeId id, const Pattern& pattern) {
  const Kind kind = graph_.kind(id);
  auto children = graph_.children(id);
  switch (pattern.op) {
    case Op::List:
      return kind == Kind::List && all_match(children, *pattern.parts[0]);
    case Op::Set:
      return (kind == Kind::Set || kind == Kind::FrozenSet) &&
             all_match(children, *pattern.parts[0]);
    case Op::Tuple:
    case Op::Fixed:
      return kind == Kind::Tuple && arguments_match(children, pattern);
    case Op::Objects:
      if (kind == Kind::Array) return matches(ArrayNode(graph_, id).storage(), pattern);
      return kind == Kind::ObjectArray && ArrayNode(graph_, id).dtype().letter() == 'O' &&
             all_match(ArrayNode(graph_, id).items(), *pattern.parts[0]);
    case Op::Record:
      return kind == Kind::Dict && matches_record(children, pattern);
    default:
      break;
  }
  if (pattern.op == Op::Mapping && kind == Kind::Object) {
    const Entry* entry = listing_.entry(id);
    if (entry == nullptr || !entry->groups.contains("stdlib.OrderedDict")) return false;
    children = graph_.children(ObjectNode(graph_, id).entries);
  } else if (kind != Kind::Dict) {
    return false;
  }
  for (std::size_t i = 0; i < children.size(); i += 2) {
    const bool fits =
        pattern.op == Op::Dict || pattern.op == Op::Mapping
            ? matches(children[i], *pattern.parts[0]) && matches(children[i + 1], *pattern.parts[1])
            : matches_parameter(children[i], children[i + 1], pattern);
    if (!fits) return false;
  }
  return true;
}

bool Matcher::matches_record(std::span<const NodeId> pairs, const Pattern& pattern) {
  std::size_t found = 0;
  for (std::size_t k = 0; k < pattern.words.size(); ++k) {
    std::string_view key = pattern.words[k];
    const bool optional = key.ends_with('?');
    if (optional) key.remove_suffix(1);
    std::size_t i = 0;
    while (i < pairs.size() && !graph_.is_text(pairs[i], key)) i += 2;
    if (i == pairs.size() ? !optional : !matches(pairs[i + 1], *pattern.parts[k])) return false;
    if (i != pairs.size()) ++found;
  }
  return found * 2 == pairs.size();
}

/// A search sets these on its estimator when it is refitted, past that estimator's own schema.
bool Matcher::matches_parameter(NodeId name, NodeId value, const Pattern& pattern) {
  if (graph_.kind(name) != Kind::Str) return false;
  std::string_view last = graph_.text(name);
  // scikit-learn splits from the left, which differs from the right for three underscores.
  for (auto split = last.find("__"); split != std::string_view::npos; split = last.find("__")) {
    last.remove_prefix(split + 2);
  }
  const Pattern* guard = find_guarded_parameter(last);
  if (guard == nullptr) return matches(value, *pattern.parts[0]);
  if (pattern.op == Op::Parameters) return matches(value, *guard);
  const Kind kind = graph_.kind(value);
  return (kind == Kind::List || kind == Kind::Tuple) && all_match(graph_.children(value), *guard);
}

}  // namespace firkin
