#include "migrate/part.h"

#include <algorithm>
#include <cmath>

#include "migrate/maker.h"
#include "migrate/workshop.h"

namespace firkin::migration {

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(' '), text.size());
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return words;
}

Graph& Part::graph() const { return workshop_->graph; }
Ledger& Part::ledger() const { return workshop_->ledger; }
Kind Part::kind() const { return graph().kind(id_); }
Maker Part::make() const { return Maker(*workshop_); }
Release Part::saved_by() const { return workshop_->current.release; }
Release Part::installed() const { return workshop_->installed; }

bool Part::is(const Given& other) const {
  const Given::Variant& held = other.held();
  const auto equals = [this](double wanted) {
    return is_number() && (number() == wanted || (std::isnan(wanted) && std::isnan(number())));
  };
  if (const auto* flag = std::get_if<bool>(&held)) return equals(*flag ? 1 : 0);
  if (const auto* whole = std::get_if<std::int64_t>(&held)) {
    return is_integer() ? integer() == *whole : equals(static_cast<double>(*whole));
  }
  if (const auto* real = std::get_if<double>(&held)) return equals(*real);
  if (const auto* string = std::get_if<std::string>(&held)) {
    return is_string_scalar() ? text() == *string : graph().is_text(id_, *string);
  }
  if (const auto* part = std::get_if<Part>(&held)) {
    if (part->id_ == id_) return true;
    if (part->is_integer()) return is(part->integer());
    if (part->is_number()) return is(part->number());
    return part->is_text() && is(part->text());
  }
  return is_none();
}

bool Part::is_any(std::initializer_list<Given> others) const {
  return std::ranges::any_of(others, [this](const Given& other) { return is(other); });
}

bool Part::is_a(std::string_view classes) const {
  return std::ranges::count(words_of(classes), class_name()) != 0;
}

std::string Part::class_name() const { return workshop_->class_of(id_); }

std::string Part::dotted_name() const {
  const NodeId global = is_object() ? graph().child(id_, ObjectNode::kCallee) : id_;
  const bool named = graph().kind(global) == Kind::Global || graph().kind(global) == Kind::Code;
  return named ? GlobalNode(graph(), global).dotted() : "";
}

bool Part::truth() const {
  if (is_none()) return false;
  if (is_number()) return number() != 0;
  if (is_text()) return !text().empty();
  if (is_array()) value().unexpected("a bool");
  return kind() == Kind::Global || is_object() || size() != 0;
}

bool Part::is_string_scalar() const { return kind() == Kind::Scalar && dtype().starts_with("<U"); }

std::string Part::text() const {
  if (!is_string_scalar()) return std::string(value().text());
  const std::string_view units = graph().text(graph().child(id_, 1));
  ledger().charge(units.size());
  std::string text;
  for (std::size_t at = 0; at + 4 <= units.size(); at += 4) {
    char32_t point = 0;
    std::copy_n(&units[at], 4, reinterpret_cast<char*>(&point));
    if (point > 0x10FFFF) invalid("{} holds a character that does not exist", name_);
    const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | point >> (6 * more));
    for (int left = more; left-- > 0;) text += static_cast<char>(0x80 | (point >> (6 * left) & 63));
  }
  return text.erase(text.find_last_not_of('\0') + 1);
}

Shape Part::shape() const { return value().shape(); }

Shape Part::shape(std::size_t dimensions) const {
  Shape extents = shape();
  if (extents.size() != dimensions) {
    value().unexpected(fmt::format("an array of {} dimensions", dimensions));
  }
  return extents;
}

std::int64_t Part::size() const {
  if (is_array()) return value().size();
  if (kind() < Kind::List || kind() > Kind::Dict) value().unexpected("an array or a list");
  return std::ssize(graph().children(id_)) / (kind() == Kind::Dict ? 2 : 1);
}

std::string Part::dtype() const {
  if (kind() != Kind::DType && kind() != Kind::Scalar && !is_array())
    value().unexpected("an array");
  return std::string(
      DTypeNode(graph(), kind() == Kind::DType ? id_ : graph().child(id_, 0)).code());
}

Part Part::item(std::size_t index) const {
  if (is_list() || kind() == Kind::ObjectArray) return at(value().item(index).id());
  const auto all = items();
  if (index >= all.size()) value().unexpected(fmt::format("at least {} items", index + 1));
  return all[index];
}

std::vector<std::pair<Part, Part>> Part::entries() const {
  if (kind() != Kind::Dict && !is_object()) value().unexpected("a dict");
  const auto ids = graph().children(is_object() ? graph().child(id_, ObjectNode::kEntries) : id_);
  ledger().charge(ids.size() * sizeof(Part));
  std::vector<std::pair<Part, Part>> pairs;
  for (std::size_t i = 0; i + 1 < ids.size(); i += 2)
    pairs.emplace_back(at(ids[i]), at(ids[i + 1]));
  return pairs;
}

Part Part::operator[](std::string_view name) const {
  return {*workshop_, value()[name].id(), std::string(name)};
}

std::optional<Part> Part::find(std::string_view name) const {
  if (!is_object() && kind() != Kind::Dict) return std::nullopt;
  const auto found = value().find(name);
  if (!found) return std::nullopt;
  return Part(*workshop_, found->id(), std::string(name));
}

Part Part::get(std::string_view name) const {
  return find(name).value_or(Part(*workshop_, kNone, std::string(name)));
}

Part Part::slot(ObjectNode::Slot which) const {
  if (!is_object()) value().unexpected("an object");
  return at(graph().child(id_, which));
}

}  // namespace firkin::migration
