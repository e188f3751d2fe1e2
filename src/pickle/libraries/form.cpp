#include "pickle/libraries/form.h"

#include <algorithm>

#include "firkin/error.h"
#include "models/elements.h"
#include "pickle/arrays.h"

namespace firkin::pickle {

void unknown_form() { throw UncheckedModel("its layout is not known"); }

void refuse(std::string_view writer, std::string_view why) {
  throw IncompatibleError(fmt::format(
      "it was pickled by {}, and {}. Use it with the release that pickled it, or make it again.",
      writer, why));
}

std::vector<std::string_view> split_words(std::string_view words) {
  std::vector<std::string_view> found;
  while (!words.empty()) {
    found.push_back(words.substr(0, words.find(' ')));
    words.remove_prefix(std::min(found.back().size() + 1, words.size()));
  }
  return found;
}

bool is_word_of(std::string_view word, std::string_view words) {
  const auto all = split_words(words);
  return std::ranges::find(all, word) != all.end();
}

NodeId add_numbers(Draft& draft, std::string_view code, std::string_view bytes,
                   const std::vector<std::int64_t>& shape) {
  return add_array(draft, code, shape, bytes);
}

std::string Form::class_name() const {
  const Form type = is(Kind::Object) ? callee() : *this;
  return std::string(type.is(Kind::Global) ? GlobalNode(graph(), type).name : "");
}

bool Form::is_a(std::string_view package, std::string_view names) const {
  const Form type = is(Kind::Object) ? callee() : *this;
  if (!type.is(Kind::Global)) return false;
  const GlobalNode global(graph(), type);
  return global.module.substr(0, global.module.find('.')) == package &&
         is_word_of(global.name, names);
}

bool Form::is_adapted(std::string_view via) const {
  return is(Kind::Object) && slot(ObjectNode::kVia).is_text(via);
}

std::string Form::text() const {
  if (!is(Kind::Str)) unknown_form();
  draft_->budget().spend_bytes(graph().text_size(id_));
  return std::string(graph().text(id_));
}

std::string_view Form::bytes() const {
  const auto found = draft_->bytes(id_);
  if (!found) unknown_form();
  return *found;
}

std::int64_t Form::integer() const {
  const auto value = integer_in(graph(), id_);
  if (!value) unknown_form();
  return *value;
}

double Form::number() const {
  return is(Kind::Float) ? graph().real(id_) : static_cast<double>(integer());
}

std::vector<std::int64_t> Form::shape() const {
  if (!is_array()) unknown_form();
  return ArrayNode(graph(), id_).shape();
}

char Form::letter() const { return is_array() ? ArrayNode(graph(), id_).dtype().letter() : '\0'; }

std::vector<std::int64_t> Form::integers() const {
  Ledger ledger(UINT64_MAX);
  const Value array(graph(), id_, ledger);
  draft_->budget().spend_bytes(8 * static_cast<std::uint64_t>(array.size()));
  const Integers source(array);
  std::vector<std::int64_t> values(static_cast<std::size_t>(source.size()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = source[static_cast<std::int64_t>(i)];
  return values;
}

std::vector<double> Form::reals() const {
  Ledger ledger(UINT64_MAX);
  const Value array(graph(), id_, ledger);
  draft_->budget().spend_bytes(8 * static_cast<std::uint64_t>(array.size()));
  const Elements elements(array);
  const auto source = elements.as<double>("<f8");
  std::vector<double> values(static_cast<std::size_t>(elements.size()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = source[static_cast<std::int64_t>(i)];
  return values;
}

std::vector<Form> Form::items() const {
  const bool has_objects = is(Kind::ObjectArray) && letter() == 'O';
  if (!is_list() && !is_none() && !has_objects) unknown_form();
  const auto parts = draft_->parts(id_);
  std::vector<Form> found;
  found.reserve(parts.size());
  for (const NodeId part : std::span(parts).subspan(has_objects ? ArrayNode::kFirstItem : 0)) {
    found.push_back(at(part));
  }
  return found;
}

std::vector<Form> Form::items(std::size_t least, std::size_t most) const {
  auto found = items();
  if (found.size() < least || found.size() > most) unknown_form();
  return found;
}

Form Form::slot(ObjectNode::Slot which) const {
  if (!is(Kind::Object)) unknown_form();
  return at(graph().child(id_, which));
}

void Form::expect_no_contents() const {
  for (const auto which :
       {ObjectNode::kKeywords, ObjectNode::kItems, ObjectNode::kEntries, ObjectNode::kSetter}) {
    if (!slot(which).is_none()) unknown_form();
  }
}

std::vector<Form> Form::arguments(std::size_t least, std::size_t most) const {
  expect_no_contents();
  if (!state().is_none() || ObjectNode(graph(), id_).how != How::Call) unknown_form();
  return slot(ObjectNode::kArgs).items(least, most);
}

Form Form::only_state() const {
  expect_no_contents();
  slot(ObjectNode::kArgs).items(0, 0);
  return state();
}

Form Form::field(std::string_view name) const {
  const auto found = draft_->find(slot(ObjectNode::kKeywords), name);
  if (!found) unknown_form();
  return at(*found);
}

NodeId Form::add_tuple(const std::vector<Form>& items) const {
  return draft_->tuple({items.begin(), items.end()});
}

void Form::adapt(std::string_view module, std::string_view name, std::string_view via,
                 const Draft::Fields& fields, NodeId state) const {
  draft_->adapt(id_, draft_->global(module, name), via, fields, state);
}

Attributes::Attributes(const Form& state) : source_(state) {
  for (const Form& part : state.is(Kind::Tuple) ? state.items(2, 2) : std::vector{state}) {
    if (!part.is_none() && !part.is(Kind::Dict)) unknown_form();
    const auto flat = state.draft().parts(part);
    for (std::size_t i = 0; i + 1 < flat.size(); i += 2) {
      if (!state.at(flat[i]).is(Kind::Str)) unknown_form();
      pairs_.emplace_back(state.at(flat[i]), flat[i + 1]);
    }
  }
  // Of equal keys the last wins, so the search is from the back.
  std::ranges::reverse(pairs_);
}

bool Attributes::has(std::string_view name) const {
  return std::ranges::any_of(
      pairs_, [&](const auto& pair) { return source_.graph().is_text(pair.first, name); });
}

Form Attributes::get(std::string_view name) const {
  for (const auto& [key, value] : pairs_) {
    if (source_.graph().is_text(key, name)) return source_.at(value);
  }
  return source_.at(kNone);
}

std::optional<Form> Attributes::take_any(std::string_view names) {
  std::optional<Form> found;
  for (const std::string_view name : split_words(names)) {
    if (!found && has(name)) found = get(name);
  }
  drop(names);
  return found;
}

Form Attributes::take(std::string_view names) {
  const auto found = take_any(names);
  if (!found) unknown_form();
  return *found;
}

Form Attributes::take_or(std::string_view names, NodeId otherwise) {
  return take_any(names).value_or(source_.at(otherwise));
}

void Attributes::drop(std::string_view names) {
  for (const std::string_view name : split_words(names)) {
    std::erase_if(pairs_,
                  [&](const auto& pair) { return source_.graph().is_text(pair.first, name); });
  }
}

void Attributes::set(std::string_view name, NodeId value) {
  drop(name);
  pairs_.emplace(pairs_.begin(), source_.add_text(name), value);
}

void Attributes::set_default(std::string_view name, NodeId value) {
  if (!has(name)) set(name, value);
}

void Attributes::rename(std::string_view from, std::string_view to) {
  if (const auto value = take_any(from)) set_default(to, *value);
}

void Attributes::expect_empty() const {
  if (!empty()) unknown_form();
}

NodeId Attributes::dict() const {
  std::vector<NodeId> flat;
  for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
    flat.insert(flat.end(), {pair->first, pair->second});
  }
  return source_.graph().add_node(Kind::Dict, flat);
}

void Attributes::store_in(const Form& object) const {
  object.graph().set_child(object, ObjectNode::kState, dict());
}

}  // namespace firkin::pickle
