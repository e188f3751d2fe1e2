#include "diff/walk.h"

#include <algorithm>

#include "diff/arrays.h"
#include "diff/lines.h"
#include "diff/matching.h"
#include "diff/spelling.h"
#include "firkin/code.h"
#include "graph/byte_io.h"
#include "graph/describe.h"
#include "graph/text.h"
#include "models/table.h"
#include "models/torch_tensor.h"
#include "report/literal.h"

namespace firkin::diffs {
namespace {

using Topic = Change::Topic;
using Role = Member::Role;

/// Where a value is, and what it is to its model.
struct Place {
  enum class Within : std::uint8_t { Model, Parameter, Learned, Code };

  Topic topic(Topic otherwise) const {
    if (within == Within::Code) return Topic::Code;
    return within == Within::Parameter && otherwise == Topic::Value ? Topic::Parameter : otherwise;
  }

  std::string path, pattern;
  Within within = Within::Model;
};

struct Pair {
  NodeId before, after;
  Place place;
  std::string_view old_element = "", new_element = "";
};

bool is_estimator(const Value& value) {
  const std::string name =
      value.kind() == Kind::Object ? maker_name(value.graph(), value.id()) : "";
  return name.starts_with("sklearn.") || name.starts_with("xgboost.") ||
         name.starts_with("lightgbm.") || name.starts_with("firkin.compat.");
}

Place place_of(const Place& outer, const Value& holder, const Member& member) {
  constexpr std::size_t kLongest = 400;
  Place place = outer;
  const bool is_named_part = member.role == Role::Part && holder.kind() == Kind::Code &&
                             holder.graph().kind(member.key) == Kind::Str &&
                             CodeNode(holder.graph(), holder.id()).form != CodeNode::Form::Cell;
  const std::string step = is_named_part ? "<" + printable(holder.graph().text(member.key)) + ">"
                                         : member.step(holder.graph());
  if (outer.path.size() < kLongest) {
    place.path += step + (outer.path.size() + step.size() < kLongest ? "" : "...");
    place.pattern += member.role == Role::Index || member.role == Role::Key ? "[]" : step;
  }
  if (holder.kind() == Kind::Code) {
    place.within = Place::Within::Code;
  } else if (outer.within <= Place::Within::Parameter && is_estimator(holder)) {
    const bool is_given =
        member.role == Role::Attribute && !step.starts_with("._") && !step.ends_with('_');
    place.within = is_given ? Place::Within::Parameter : Place::Within::Learned;
  }
  return place;
}

/// The release, which is among the versions, and an address that a vectorizer caches.
bool is_incidental(const Place& place) {
  return place.path.ends_with("._sklearn_version") || place.path.ends_with("._stop_words_id");
}

std::string shown(const Value& value) {
  const Kind kind = value.kind();
  const bool is_container = kind >= Kind::List && kind <= Kind::Dict;
  const bool is_short = kind == Kind::BigInt || kind == Kind::Bytes
                            ? value.graph().text_size(value.id()) <= 24
                            : is_container && value.graph().children(value.id()).size() <= 8;
  return is_short ? literal(value.graph(), value.id(), 100) : describe(value.graph(), value.id());
}

bool is_plain_array(const Value& value) {
  return value.kind() == Kind::Array &&
         !ArrayNode(value.graph(), value.id()).dtype().has(DTypeNode::kHoldsObjects);
}

/// Whether their members can be compared with each other.
bool are_of_a_kind(const Value& a, const Value& b) {
  if (a.kind() != b.kind() || is_plain_array(a) != is_plain_array(b)) return false;
  if (a.kind() == Kind::ObjectArray) return a.shape().size() == b.shape().size();
  if (a.kind() != Kind::Object && a.kind() != Kind::Code) return true;
  if (a.kind() == Kind::Code)
    return CodeNode(a.graph(), a.id()).form == CodeNode(b.graph(), b.id()).form;
  return a.graph().tag(a.id()) == b.graph().tag(b.id()) && adapter_of(a) == adapter_of(b) &&
         maker_name(a.graph(), a.id()) == maker_name(b.graph(), b.id());
}

std::string_view element_of(const Value& holder) {
  const auto name = adapter_of(holder) == kTensorAdapter ? holder.find("dtype") : std::nullopt;
  return name && name->kind() == Kind::Str ? name->text() : "";
}

class Walk {
 public:
  Walk(const Value& before, const Value& after, Changes& changes)
      : before_(before), after_(after), changes_(changes) {}

  void run() {
    for (pending_.push_back({before_.id(), after_.id(), {"model", "model"}}); !pending_.empty();) {
      const Pair pair = std::move(pending_.back());
      pending_.pop_back();
      compare(pair);
    }
  }

 private:
  Value in_first(NodeId id) const { return {before_.graph(), id, before_.ledger()}; }
  Value in_second(NodeId id) const { return {after_.graph(), id, after_.ledger()}; }

  void add(const Place& place, Change change) {
    change.topic = place.topic(change.topic);
    change.path = place.path;
    changes_.add(std::move(change), place.pattern);
  }

  void compare(const Pair& pair) {
    if (is_incidental(pair.place)) return;
    const Value a = in_first(pair.before), b = in_second(pair.after);
    if (is_leaf(a) && is_leaf(b)) return compare_leaves(a, b, pair.place);
    if (!are_of_a_kind(a, b)) {
      const bool has_parts = a.kind() == Kind::Object || b.kind() == Kind::Object ||
                             pair.place.within != Place::Within::Parameter;
      const bool has_code = a.kind() == Kind::Code || b.kind() == Kind::Code;
      return add(pair.place, {has_code    ? Topic::Code
                              : has_parts ? Topic::Structure
                                          : Topic::Value,
                              "", shown(a), shown(b)});
    }
    if (!seen_.insert(std::uint64_t{a.id()} << 32 | b.id()).second) return;
    compare_sharing(a, b, pair.place);
    if (a.kind() == Kind::Buffer) return compare_buffers(a, b, pair.place);
    if (is_plain_array(a)) {
      if (auto change = compare_arrays({a, pair.old_element}, {b, pair.new_element}))
        add(pair.place, *std::move(change));
      return;
    }
    if (a.kind() == Kind::Code) compare_code(a, b, pair.place);
    if (a.kind() == Kind::ObjectArray && a.shape() != b.shape())
      add(pair.place, {Topic::Structure, "", shown(a), shown(b)});
    compare_members(a, b, pair.place);
  }

  void compare_leaves(const Value& a, const Value& b, const Place& place) {
    if (spelling(a) == spelling(b)) return;
    Change change{Topic::Value, "", shown(a), shown(b)};
    const bool is_text = a.kind() == Kind::Str && b.kind() == Kind::Str;
    if (is_text && (change.before == change.after || a.text().size() > Graph::kLongText)) {
      change.detail = changed_lines(a.text(), b.text(), a.ledger());
    } else if (change.before == change.after) {
      change.detail = a.kind() == b.kind() && a.kind() != Kind::Scalar
                          ? "its contents differ"
                          : "its type or its bits differ";
    }
    add(place, std::move(change));
  }

  void compare_buffers(const Value& a, const Value& b, const Place& place) {
    const Memory was = a.graph().buffer(a.id())->memory(), now = b.graph().buffer(b.id())->memory();
    a.ledger().charge(was.bytes.size());
    if (as_text(was.bytes) != as_text(now.bytes))
      add(place, {Topic::Array, "", shown(a), shown(b), "its contents differ"});
  }

  /// Tied weights are not two equal arrays. Python shares what cannot change as it pleases.
  void compare_sharing(const Value& a, const Value& b, const Place& place) {
    const Kind kind = a.kind();
    if (kind != Kind::Object && kind != Kind::List && kind != Kind::Dict && !a.is_array()) return;
    const bool was_shared = !first_met_.insert(a.id()).second,
               is_shared = !second_met_.insert(b.id()).second;
    if (!was_shared && !is_shared) return;
    add(place, {Topic::Structure, "", shown(a), shown(b),
                was_shared == is_shared ? "it is shared with another part than it was"
                : was_shared            ? "it is no longer shared with another part"
                                        : "it is now shared with another part"});
  }

  void compare_code(const Value& a, const Value& b, const Place& place) {
    const CodeNode was(a.graph(), a.id()), now(b.graph(), b.id());
    const Value old_source = in_first(was.source), new_source = in_second(now.source);
    const bool has_same_source = spelling(old_source) == spelling(new_source);
    if (has_same_source && was.dotted() == now.dotted() && was.form != CodeNode::Form::Opaque)
      return;
    const bool is_text = old_source.kind() == Kind::Str && new_source.kind() == Kind::Str;
    add(place, {Topic::Code, "", shown(a), shown(b),
                was.form == CodeNode::Form::Opaque
                    ? "it is another serializer's bytecode, which is not compared"
                : is_text         ? changed_lines(old_source.text(), new_source.text(), a.ledger())
                : has_same_source ? ""
                                  : "its bytecode differs"});
  }

  void compare_members(const Value& a, const Value& b, const Place& place) {
    const Matches matches(a, b);
    if (matches.is_reordered)
      add(place, {Topic::Structure, "", describe(a.graph(), a.id()), describe(b.graph(), b.id()),
                  "its order differs"});
    const std::size_t first = pending_.size();
    for (const auto& [was, now] : matches.all) {
      if (!was || !now) {
        const Place own = now ? place_of(place, b, *now) : place_of(place, a, *was);
        const Value only = now ? in_second(now->value) : in_first(was->value);
        Change change{own.within == Place::Within::Parameter && is_leaf(only) ? Topic::Value
                                                                              : Topic::Structure,
                      ""};
        (now ? change.after : change.before) = shown(only);
        if (!is_incidental(own)) add(own, std::move(change));
      } else if (const Value x = in_first(was->value), y = in_second(now->value);
                 !is_leaf(x) || !is_leaf(y) || spelling(x) != spelling(y)) {
        pending_.push_back(
            {x.id(), y.id(), place_of(place, b, *now), element_of(a), element_of(b)});
        a.ledger().charge(sizeof(Pair) + 2 * pending_.back().place.path.size());
      }
    }
    std::reverse(pending_.begin() + first, pending_.end());
  }

  Value before_, after_;
  Changes& changes_;
  std::vector<Pair> pending_;
  std::unordered_set<std::uint64_t> seen_;
  std::unordered_set<NodeId> first_met_, second_met_;
};

}  // namespace

void compare_models(const Value& before, const Value& after, Changes& changes) {
  Walk(before, after, changes).run();
}

}  // namespace firkin::diffs
