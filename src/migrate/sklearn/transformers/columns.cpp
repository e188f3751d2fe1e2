#include "migrate/sklearn/transformers/columns.h"

#include <algorithm>

namespace firkin::migration::transformers {
namespace {

std::optional<std::vector<Part>> labels_in(const Part& key) {
  if (key.is_text() || key.is_number()) return std::vector{key};
  const Part values = key.dotted_name().starts_with("pandas.") ? key.get("values") : key;
  if (!values.is_list() && !values.is_array()) return std::nullopt;
  return values.items();
}

bool is_flag(const Part& label) {
  return label.id() == kTrue || label.id() == kFalse ||
         (label.kind() == Kind::Scalar && label.dtype() == "|b1");
}

}  // namespace

Columns::Columns(const Part& names, const Part& count) {
  for (const Part& name : labels_in(names).value_or(std::vector<Part>())) {
    if (!name.is_text() || !positions_.emplace(name.text(), std::ssize(names_)).second) {
      names_.clear();
      positions_.clear();
      break;
    }
    names_.push_back(name);
  }
  if (!count.is_none()) count_ = count.integer();
  if (count_ && (*count_ < 0 || *count_ > INT32_MAX)) invalid("it has {} columns", *count_);
  if (!are_named()) return;
  if (count_ && *count_ != std::ssize(names_)) invalid("its names do not fit its columns");
  count_ = std::ssize(names_);
}

std::vector<Given> Columns::names_of(const Selection& selection) const {
  std::vector<Given> chosen;
  chosen.reserve(selection.positions.size());
  for (const std::int64_t position : selection.positions) {
    chosen.emplace_back(names_.at(static_cast<std::size_t>(position)));
  }
  return chosen;
}

std::optional<std::int64_t> Columns::position_of(const Part& label) const {
  if (label.is_text()) {
    const auto found = positions_.find(label.text());
    return found != positions_.end() ? std::optional(found->second) : std::nullopt;
  }
  if (!label.is_integer() || !count_) return std::nullopt;
  const std::int64_t position = label.integer();
  if (position < -*count_ || position >= *count_) return std::nullopt;
  return position < 0 ? position + *count_ : position;
}

/// A slice of names includes its end.
std::optional<Columns::Selection> Columns::select_slice(const Part& slice) const {
  const Part bounds = slice.slot(ObjectNode::kArgs);
  if (!count_ || !bounds.item(2).is_any({none, 1})) return std::nullopt;
  Selection selection{.positions = {}, .by_name = false};
  const auto bound = [&](std::size_t which, std::int64_t open) -> std::optional<std::int64_t> {
    const Part label = bounds.item(which);
    if (label.is_none()) return open;
    if (label.is_text()) {
      selection.by_name = true;
      const auto position = position_of(label);
      return position && which == 1 ? *position + 1 : position;
    }
    const std::int64_t position = std::clamp(label.integer(), -*count_, *count_);
    return position < 0 ? position + *count_ : position;
  };
  const auto begin = bound(0, 0);
  const auto end = bound(1, *count_);
  if (!begin || !end) return std::nullopt;
  slice.value().ledger().charge(static_cast<std::uint64_t>(*count_) * sizeof(Part));
  for (std::int64_t position = *begin; position < *end; ++position) {
    selection.positions.push_back(position);
  }
  return selection;
}

std::optional<Columns::Selection> Columns::select(const Part& key) const {
  if (key.is_none()) return Selection();
  if (key.dotted_name() == "builtins.slice") return select_slice(key);
  const auto labels = labels_in(key);
  if (!labels) return std::nullopt;
  Selection selection;
  const bool is_mask = !labels->empty() && std::ranges::all_of(*labels, is_flag);
  if (is_mask && count_ != std::ssize(*labels)) return std::nullopt;
  for (std::size_t i = 0; i < labels->size(); ++i) {
    const Part& label = (*labels)[i];
    if (is_mask && !label.truth()) continue;
    const auto position = is_mask ? static_cast<std::int64_t>(i) : position_of(label);
    if (!position) return std::nullopt;
    selection.positions.push_back(*position);
    selection.by_name |= label.is_text();
  }
  return selection;
}

}  // namespace firkin::migration::transformers
