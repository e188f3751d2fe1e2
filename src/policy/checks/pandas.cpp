#include <algorithm>

#include "graph/text.h"
#include "models/elements.h"
#include "models/table.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

/// The values of an adapter's fields, with the items of a tuple in its place.
std::vector<Value> parts_of(const Value& object) {
  const Value keywords(object.graph(), ObjectNode(object.graph(), object.id()).keywords,
                       object.ledger(), "a field");
  std::vector<Value> parts;
  if (keywords.is_none()) return parts;
  for (const Value& field : keywords.items()) {
    if (field.kind() == Kind::Tuple) {
      std::ranges::copy(field.items(), std::back_inserter(parts));
    } else {
      parts.push_back(field);
    }
  }
  return parts;
}

/// pandas copies shared memory before it writes, but would not know that loaded arrays share any.
void check_private_arrays(const Value& object) {
  for (const Value& part : parts_of(object)) {
    if (part.kind() != Kind::Array) continue;
    const ArrayNode array(part.graph(), part.id());
    if (array.dtype().has(DTypeNode::kHoldsObjects)) continue;
    object.ledger().charge(array.size() * array.dtype().item_size());
    object.ledger().note_unshared(part.id());
  }
}

void check_frame(const Value& frame) {
  const auto rows = row_count(frame["index"]);
  std::int64_t width = 0;
  for (const Value& block : frame["blocks"].items()) {
    std::int64_t columns = 1;
    if (block.is_array()) {
      const auto shape = block.shape(2);
      if (rows) block.expect_shape({shape[0], *rows});
      columns = shape[0];
    } else {
      expect_rows(block, rows);
    }
    // A block with no rows takes no room in the file, but each column gets a position.
    frame.ledger().charge(static_cast<std::uint64_t>(std::min(columns, INT64_MAX / 8)) * 8);
    width += columns;
  }
  expect_rows(frame["columns"], width);

  const auto positions = frame.find_set("positions");
  if (!positions) return;
  positions->expect_shape({width});
  const Integers places(*positions);
  places.expect_within(0, width);
  std::vector<bool> taken(static_cast<std::size_t>(width));
  for (std::int64_t i = 0; i < width; ++i) {
    auto seen = taken[static_cast<std::size_t>(places[i])];
    if (seen) invalid("two columns are at position {}", places[i]);
    seen = true;
  }
}

void check_series(const Value& series) {
  expect_rows(series["values"], row_count(series["index"]));
}

void check_codes(const Value& codes, const Value& labels) {
  Integers(codes).expect_within(-1, row_count(labels).value_or(INT64_MAX));
}

void check_categorical(const Value& categorical) {
  check_codes(categorical["codes"], categorical["categories"]);
}

void check_multi_index(const Value& index) {
  const auto levels = index["levels"].items();
  const auto codes = index["codes"].items();
  const std::size_t names = index["names"].item_count();
  if (levels.empty() || codes.size() != levels.size() || names != levels.size()) {
    invalid("it has {} levels, {} arrays of codes and {} names", levels.size(), codes.size(),
            names);
  }
  for (std::size_t i = 0; i < levels.size(); ++i) {
    expect_rows(codes[i], row_count(codes[0]));
    check_codes(codes[i], levels[i]);
  }
}

void check_masked(const Value& array) {
  array["missing"].expect_shape(array["values"].shape());
  count_missing(array["missing"]);
}

void check_intervals(const Value& array) { expect_rows(array["right"], row_count(array["left"])); }

void check_sparse(const Value& array) {
  const std::int64_t length = array["length"].integer();
  if (length < 0 || length > INT32_MAX) invalid("its length is {}", length);
  expect_rows(array["values"], row_count(array["indices"]));
  const Integers indices(array["indices"]);
  indices.expect_within(0, length);
  for (std::int64_t i = 1; i < indices.size(); ++i) {
    if (indices[i] <= indices[i - 1]) invalid("its indices stop rising at {}", i);
  }
}

void check_arrow_strings(const Value& array) {
  const auto rows = row_count(array["lengths"]);
  expect_total(array["lengths"], row_count(array["text"]));
  // Its encoding is validated as it is built, and must then stay as it is.
  if (array["text"].kind() == Kind::Array) array.ledger().note_checked(array["text"].id());
  if (const auto missing = array.find_set("missing")) {
    expect_rows(*missing, rows);
    count_missing(*missing);
  }
}

void check_names(const Value& object) {
  const auto name = object.find("name");
  expect_shallow(name ? *name : object["names"]);
}

/// `text` may be many labels run together, in UTF-8 or UTF-32.
void refuse_address_protocols(std::string_view text) {
  std::string narrowed;
  if (text.find('\0') != std::string_view::npos) {
    std::ranges::remove_copy(text, std::back_inserter(narrowed), '\0');
    text = narrowed;
  }
  // The first also ends the names that CUDA and SYCL libraries look up.
  for (const std::string_view ending : {"_array_interface__", "_array_struct__"}) {
    if (text.find(ending) != std::string_view::npos) {
      unchecked("a label that ends in {} would give numpy an address to read", quoted(ending));
    }
  }
}

void check_label(const Value& label) {
  const Graph& graph = label.graph();
  if (label.kind() == Kind::Str) {
    refuse_address_protocols(label.text());
  } else if (label.kind() == Kind::Scalar) {
    refuse_address_protocols(graph.text(graph.child(label.id(), 1)));
  } else if (label.class_name() == "UserString" && label.find("data")) {
    const Value text = label["data"];
    if (text.kind() != Kind::Object) check_label(text);
  } else {
    expect_shallow(label);
  }
}

void check_label_bytes(const Value& array) {
  const Elements elements(array);
  const auto bytes = elements.as<char>("|u1");
  std::string text(static_cast<std::size_t>(elements.size()), '\0');
  for (std::size_t i = 0; i < text.size(); ++i) text[i] = bytes[static_cast<std::int64_t>(i)];
  refuse_address_protocols(text);
}

/// Labels are hashed, and they are the attributes of a series or frame. Any index may come to label
/// one, and the levels and categories of an index are indexes, so this is the place to look.
void check_labels(const Value& index) {
  std::vector<Value> pending{index["values"]};
  std::unordered_set<NodeId> seen;
  while (!pending.empty()) {
    const Value values = pending.back();
    pending.pop_back();
    if (!seen.insert(values.id()).second) continue;
    const std::string_view adapter = adapter_of(values);
    if (values.kind() == Kind::ObjectArray) {
      for (const Value& label : values.items()) check_label(label);
    } else if (values.kind() == Kind::Array) {
      const DTypeNode dtype = ArrayNode(values.graph(), values.id()).dtype();
      if (dtype.has(DTypeNode::kHoldsObjects)) values.unexpected("labels of its own");
      if (dtype.code() == "|u1") check_label_bytes(values);
    } else if (adapter == "pandas.sparse_dtype") {
      check_label(values["fill_value"]);
    } else if (adapter == "pandas.arrow_strings") {
      pending.push_back(values["text"]);
    } else if (adapter.starts_with("pandas.") || adapter.starts_with("pyarrow.")) {
      if (adapter != "pandas.index") std::ranges::copy(parts_of(values), back_inserter(pending));
    }
  }
}

}  // namespace

Checks pandas_checks() {
  return {{"private_arrays", check_private_arrays},
          {"frame", check_frame},
          {"series", check_series},
          {"categorical", check_categorical},
          {"multi_index", check_multi_index},
          {"masked", check_masked},
          {"intervals", check_intervals},
          {"sparse_column", check_sparse},
          {"arrow_strings", check_arrow_strings},
          {"label_names", check_names},
          {"labels", check_labels}};
}

}  // namespace firkin
