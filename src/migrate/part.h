#pragma once
#include <concepts>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "migrate/release.h"
#include "models/value.h"

namespace firkin::migration {

class Given;
class Maker;
class Workshop;
using Shape = std::vector<std::int64_t>;

/// One value of the model, as a step reads and edits it. A handle: copies refer to the same node.
///
/// The graph has not been audited. An accessor that does not find what it expects throws, and the
/// load is refused; but the sizes of what they return are the file's choice, so compare them before
/// indexing. Nothing returned borrows from the graph, so it all stays valid across edits.
///
/// Only objects can be edited. Lists, dicts and arrays may be shared, and are replaced instead.
class Part {
 public:
  Part(Workshop& workshop, NodeId id, std::string name = "the object")
      : workshop_(&workshop), id_(id), name_(std::move(name)) {}

  NodeId id() const { return id_; }
  Kind kind() const;
  bool is_none() const { return id_ == kNone; }
  bool is_text() const { return kind() == Kind::Str || is_string_scalar(); }
  /// A bool, int or float, Python's or numpy's.
  bool is_number() const;
  bool is_integer() const;
  bool is_array() const { return kind() == Kind::Array || kind() == Kind::ObjectArray; }
  bool is_list() const { return kind() == Kind::List || kind() == Kind::Tuple; }
  bool is_object() const { return kind() == Kind::Object; }
  /// Like Python's `==` for None, numbers and strings, but NaN equals NaN. A Part equals itself.
  bool is(const Given& other) const;
  bool is_any(std::initializer_list<Given> others) const;
  /// Whether this is an instance of one of these scikit-learn classes, separated by spaces, or of a
  /// compat class or a known subclass that stands for one.
  bool is_a(std::string_view classes) const;
  /// For an object of a library class, the name that `is_a` goes by. Else empty.
  std::string class_name() const;
  /// "module.name" of a class or function, or of an object's class. Else empty.
  std::string dotted_name() const;

  /// Python's `bool()` of None, a number, a string or a container.
  bool truth() const;
  std::int64_t integer() const;
  double number() const;
  std::string text() const;

  Shape shape() const;
  Shape shape(std::size_t dimensions) const;
  /// The elements of an array, or the items of a list, tuple, set or dict.
  std::int64_t size() const;
  /// numpy's type string for an array, scalar or dtype, such as "<f8".
  std::string dtype() const;
  /// The elements in C order of an array or list of numbers of any type, or one number.
  std::vector<double> numbers() const;
  std::vector<std::int64_t> integers() const;
  /// Of a list, tuple or set, or of any array in C order.
  std::vector<Part> items() const;
  Part item(std::size_t index) const;
  /// The keys and values of a dict or of an object that is one, such as a Bunch.
  std::vector<std::pair<Part, Part>> entries() const;

  /// An attribute of an object, or the value under a string in a dict.
  Part operator[](std::string_view name) const;
  std::optional<Part> find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name).has_value(); }
  /// The attribute, or None if there is none.
  Part get(std::string_view name) const;
  /// An object's arguments, its state as a whole, and so on.
  Part slot(ObjectNode::Slot which) const;
  /// For the views in src/models. What they return may not be used after the next edit.
  Value value() const { return {graph(), id_, ledger(), name_}; }

  void set(std::string_view name, const Given& given) const;
  void set_default(std::string_view name, const Given& given) const;
  /// Drops those that there are of these attributes, separated by spaces.
  void drop(std::string_view names) const;
  /// Does nothing if there is no attribute `from`.
  void rename(std::string_view from, std::string_view to) const;
  void set_slot(ObjectNode::Slot which, const Given& given) const;
  /// Makes this an instance of another class, named as the newest release that has it does. Later
  /// releases apply that class's steps.
  void become(std::string_view module, std::string_view name) const;
  /// Makes this an instance of a class from `Steps::compat`. Its base's steps still apply.
  void keep_as(std::string_view compat_class) const;
  /// The name of this object's compat class, or empty.
  std::string kept_as() const;
  /// Makes an instance of a compat class one of its base again.
  void stop_keeping() const;
  /// A new object with the same attributes. An owner edits a copy of a member that may be shared.
  Part copy() const;

  Maker make() const;
  /// The release that saved the object being migrated, and the one that will load it.
  Release saved_by() const;
  Release installed() const;
  /// Tells the user of a change that they could notice: a clause such as "presort was dropped".
  void note(std::string text) const;
  /// Raises IncompatibleError. `why` is a clause; `way_out`, if given, is a sentence. The path,
  /// both versions and the general way out are added.
  [[noreturn]] void refuse(const std::string& why, std::string way_out = "") const;

 private:
  Graph& graph() const;
  Ledger& ledger() const;
  bool is_string_scalar() const;
  Part at(NodeId id) const { return {*workshop_, id, name_}; }
  std::vector<NodeId> attributes() const;
  void set_attributes(const std::vector<NodeId>& pairs) const;

  Workshop* workshop_;
  NodeId id_;
  std::string name_;
};

/// What can be stored or compared with: `none`, a bool, a number, a string, or a Part.
class Given {
 public:
  using Variant = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, Part>;

  // NOLINTBEGIN(google-explicit-constructor): steps write these as plain literals.
  Given(std::nullptr_t) {}
  template <std::same_as<bool> Bool>
  Given(Bool flag) : held_(flag) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Given(Integer number) : held_(static_cast<std::int64_t>(number)) {}
  Given(double number) : held_(number) {}
  Given(const char* text) : held_(std::string(text)) {}
  Given(std::string text) : held_(std::move(text)) {}
  Given(Part part) : held_(std::move(part)) {}
  // NOLINTEND(google-explicit-constructor)

  const Variant& held() const { return held_; }

 private:
  Variant held_;
};

// NOLINTNEXTLINE(readability-identifier-naming): it reads as Python's None in the tables.
inline constexpr std::nullptr_t none = nullptr;

/// The words of `text`, which are separated by spaces.
std::vector<std::string_view> words_of(std::string_view text);

}  // namespace firkin::migration
