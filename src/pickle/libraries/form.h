#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/invalid.h"
#include "pickle/draft.h"

namespace firkin::pickle {

/// Thrown for a layout that no rule knows. The object then stays as it was, and needs trust, so a
/// rule changes it only once it has read all that it needs.
[[noreturn]] void unknown_form();

/// Throws IncompatibleError, for a layout that would be misread even with trust. `writer` is like
/// "scipy before 1.3", and `why` is a clause.
[[noreturn]] void refuse(std::string_view writer, std::string_view why);

/// A value in a draft, as a rule reads it. An accessor that meets something else than it expects
/// calls `unknown_form`. Lists of names are separated by spaces.
class Form {
 public:
  Form(Draft& draft, NodeId id) : draft_(&draft), id_(draft.resolve(id)) {}

  // NOLINTNEXTLINE(google-explicit-constructor): fields and children are given as ids.
  operator NodeId() const { return id_; }
  Draft& draft() const { return *draft_; }
  Graph& graph() const { return draft_->graph(); }
  Form at(NodeId id) const { return {*draft_, id}; }

  bool is(Kind kind) const { return draft_->is(id_, kind); }
  bool is_none() const { return id_ == kNone; }
  bool is_array() const { return is(Kind::Array) || is(Kind::ObjectArray); }
  bool is_list() const { return is(Kind::List) || is(Kind::Tuple); }
  bool is_text(std::string_view text) const { return graph().is_text(id_, text); }
  /// The name of a class, or of an object's class, without its module. Else empty.
  std::string class_name() const;
  /// Whether this is, or is an instance of, one of these classes from within `package`.
  bool is_a(std::string_view package, std::string_view names) const;
  /// Whether this is an object that a rule has given to the adapter `via`.
  bool is_adapted(std::string_view via) const;

  std::string text() const;
  /// The contents of a bytes object or Python 2 `str`, until the graph is next changed.
  std::string_view bytes() const;
  std::int64_t integer() const;
  double number() const;
  std::vector<std::int64_t> shape() const;
  /// numpy's kind letter for an array, and otherwise 0.
  char letter() const;
  /// The elements of an array of integers, or of float64, in C order.
  std::vector<std::int64_t> integers() const;
  std::vector<double> reals() const;

  /// The items of a list, a tuple or an array of objects. None has none.
  std::vector<Form> items() const;
  std::vector<Form> items(std::size_t least, std::size_t most) const;
  Form slot(ObjectNode::Slot which) const;
  Form callee() const { return slot(ObjectNode::kCallee); }
  Form state() const { return slot(ObjectNode::kState); }
  /// The arguments of a call that is followed by no items, entries or state.
  std::vector<Form> arguments(std::size_t least, std::size_t most) const;
  /// The state of an object that has no arguments, items or entries.
  Form only_state() const;
  /// For a rule that drops all of an object but its arguments and state.
  void expect_no_contents() const;
  /// A field of an adapted object.
  Form field(std::string_view name) const;

  NodeId add_text(std::string_view text) const { return graph().add_str(text); }
  NodeId add_int(std::int64_t value) const { return graph().add_int(value); }
  NodeId add_tuple(const std::vector<Form>& items) const;
  void adapt(std::string_view module, std::string_view name, std::string_view via,
             const Draft::Fields& fields, NodeId state = kNone) const;

 private:
  Draft* draft_;
  NodeId id_;
};

/// A copy of a dict whose keys are names, from which a rule takes what it knows.
class Attributes {
 public:
  /// From None, a dict, or the pair of them that is the state of an object with slots.
  explicit Attributes(const Form& state);

  bool has(std::string_view name) const;
  /// None if there is no such attribute.
  Form get(std::string_view name) const;
  /// Removes and returns the first of these attributes that there is.
  std::optional<Form> take_any(std::string_view names);
  Form take(std::string_view names);
  Form take_or(std::string_view names, NodeId otherwise = kNone);
  void drop(std::string_view names);
  void set(std::string_view name, NodeId value);
  void set_default(std::string_view name, NodeId value);
  void rename(std::string_view from, std::string_view to);

  bool empty() const { return pairs_.empty(); }
  /// So that nothing is lost unseen, a rule that keeps no other attributes ends with this.
  void expect_empty() const;
  NodeId dict() const;
  NodeId dict_or_none() const { return empty() ? kNone : dict(); }
  /// Makes these the state of `object`.
  void store_in(const Form& object) const;

 private:
  Form source_;
  std::vector<std::pair<NodeId, NodeId>> pairs_;
};

std::vector<std::string_view> split_words(std::string_view words);
bool is_word_of(std::string_view word, std::string_view words);
constexpr NodeId boolean(bool value) { return value ? kTrue : kFalse; }

/// A new array of one dimension, or of the given shape, with a copy of `values`.
NodeId add_numbers(Draft& draft, std::string_view code, std::string_view bytes,
                   const std::vector<std::int64_t>& shape);
template <class T>
NodeId add_numbers(Draft& draft, std::string_view code, const std::vector<T>& values,
                   std::vector<std::int64_t> shape = {}) {
  if (shape.empty()) shape = {static_cast<std::int64_t>(values.size())};
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  return add_numbers(draft, code, {bytes, values.size() * sizeof(T)}, shape);
}

}  // namespace firkin::pickle
