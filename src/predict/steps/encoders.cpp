#include <algorithm>

#include "predict/categories.h"
#include "predict/scores.h"

namespace firkin::predict {
namespace {

/// One column of an encoder.
struct Coded {
  /// The code of a cell, once rare categories are grouped.
  std::optional<std::size_t> operator()(const Table& rows, std::size_t row,
                                        std::size_t column) const {
    const auto found = categories.find(rows, row, column);
    if (!found && is_strict) Categories::unknown(rows, row, column);
    return !found ? unknown : groups.empty() || *found >= groups.size() ? *found : groups[*found];
  }

  Categories categories;
  bool is_strict = false;
  Positions groups = {};
  std::optional<std::size_t> unknown = {};
};

std::vector<Coded> coded_columns(Lowering& lowering, const Value& estimator) {
  const auto given = estimator.find("handle_unknown");
  const std::string policy = given ? word(*given) : "ignore";
  std::vector<Coded> columns;
  for (const Value& each : estimator["categories_"].items()) {
    Coded& made =
        columns.emplace_back(Coded{Categories(lowering, labels(each)), policy == "error"});
    if (!truth(estimator.find("_infrequent_enabled"))) continue;
    const Value groups = estimator["_default_to_infrequent_mappings"].item(columns.size() - 1);
    if (groups.is_none()) continue;
    made.groups = positions(groups, made.categories.size());
    if (made.groups.empty()) invalid("it groups no categories");
    if (policy == "infrequent_if_exist" || policy == "warn")
      made.unknown = std::ranges::max(made.groups);
  }
  return columns;
}

Table in_form(Table sparse, bool stays_sparse) {
  return stays_sparse ? std::move(sparse) : to_dense(sparse);
}

Step one_hot(Lowering& lowering, const Value& estimator) {
  const auto columns = share(coded_columns(lowering, estimator));
  const auto drops = estimator.find_set("_drop_idx_after_grouping");
  const Labels dropped = drops ? labels(*drops) : Labels(columns->size());
  if (dropped.size() != columns->size())
    invalid("it drops categories of {} columns", dropped.size());
  Positions firsts{0}, skipped;
  for (std::size_t i = 0; i < columns->size(); ++i) {
    const Coded& column = (*columns)[i];
    const std::size_t codes =
        std::max(column.groups.empty() ? 0 : std::ranges::max(column.groups) + 1,
                 column.groups.size() < column.categories.size() ? column.categories.size() : 0);
    skipped.push_back(dropped[i].kind == Label::Kind::None ? SIZE_MAX
                                                           : std::size_t(dropped[i].integer));
    firsts.push_back(firsts.back() + codes - (skipped[i] < codes ? 1 : 0));
  }
  Step step(columns->size(), kCells | kMissing);
  step.transform = [=, type = type_of(estimator["dtype"]),
                    sparse = truth(estimator["sparse_output"])](const Table& rows) {
    Table made = sparse_table(firsts.back(), type);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for (std::size_t i = 0; i < rows.columns; ++i) {
        const auto code = (*columns)[i](rows, row, i);
        if (code && *code != skipped[i])
          add_entry(made, firsts[i] + *code - (*code > skipped[i] ? 1 : 0), 1);
      }
      end_row(made);
    }
    return in_form(std::move(made), sparse);
  };
  return step;
}

/// The encoder of integers that scikit-learn had before 0.22.
Step integer_one_hot(Lowering& lowering, const Value& estimator) {
  const Value chosen = estimator["categorical_features"];
  const bool takes_all = !word(chosen).empty();
  const Labels marks = takes_all ? Labels() : labels(chosen);
  const bool is_mask = !marks.empty() && marks[0].kind == Label::Kind::Bool;
  const Positions selected = takes_all ? Positions()
                             : is_mask ? set_in(chosen, marks.size())
                                       : positions(chosen, INT32_MAX);
  Step step(std::nullopt, kFiniteDense);
  step.transform = [](const Table& rows) { return rows; };
  if (!takes_all && selected.empty()) return step;
  const auto columns = share(coded_columns(lowering, estimator));
  const Numbers ends = numbers(estimator["n_values_"], columns->size());
  if (takes_all) step.inputs.width = ends.size();
  const NumberType type = type_of(estimator["dtype"]);
  const NumberType rest_type = truth(estimator.find("_casts_rest")) ? type : NumberType::Float64;
  step.transform = [=, sparse = truth(estimator["sparse_output"])](const Table& rows) {
    Positions encoded, rest;
    for (std::size_t i = 0; i < rows.columns; ++i)
      (takes_all || std::ranges::count(selected, i) != 0 ? encoded : rest).push_back(i);
    if (encoded.size() != ends.size())
      throw InputError(fmt::format("{} columns are too few for the model.", rows.columns));
    const Table codes = mapped(rows, [](double it) { return std::trunc(it); });
    std::vector<Table> parts;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      const Coded& column = (*columns)[i];
      Table& part = parts.emplace_back(sparse_table(column.categories.size(), type));
      for (std::size_t row = 0; row < rows.rows; ++row) {
        const double code = codes[row][encoded[i]];
        if (code < 0 || (column.is_strict && code >= ends[i]))
          Categories::unknown(codes, row, encoded[i]);
        if (const auto found = column.categories.find(codes, row, encoded[i]))
          add_entry(part, *found, 1);
        end_row(part);
      }
    }
    if (!rest.empty())
      parts.push_back(
          with_type(columns_of(rest_type < NumberType::Float32 ? codes : rows, rest), rest_type));
    return in_form(side_by_side(std::move(parts), rows.rows, true), sparse);
  };
  return step;
}

Step ordinal(Lowering& lowering, const Value& estimator) {
  const auto columns = share(coded_columns(lowering, estimator));
  const NumberType type = type_of(estimator["dtype"]);
  std::vector<std::optional<std::size_t>> missing(columns->size());
  const std::vector<Value> pairs = estimator["_missing_indices"].items();
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2)
    missing[positions(pairs[i], missing.size()).at(0)] = whole(pairs[i + 1]);
  if (type < NumberType::Integer &&
      std::ranges::any_of(*columns, [](const Coded& it) { return it.categories.size() > 128; }))
    unchecked("its dtype may be too small for its codes");
  const auto other = estimator.find_set("unknown_value");
  Step step(columns->size(), kCells | kMissing);
  step.transform = [=, unknown = other ? real(*other) : kNan,
                    gap = real(estimator["encoded_missing_value"])](const Table& rows) {
    Table codes(rows.rows, rows.columns);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for_each_stored(codes, row, [&](std::size_t i, double& value) {
        const auto code = (*columns)[i](rows, row, i);
        value = !code ? unknown : code == missing[i] ? gap : double(*code);
      });
    }
    return with_type(std::move(codes), type);
  };
  return step;
}

Step target(Lowering& lowering, const Value& estimator) {
  const auto columns = share(coded_columns(lowering, estimator));
  const Numbers means = numbers(estimator["target_mean_"]);
  std::vector<Numbers> encodings(estimator["encodings_"].item_count());
  if (encodings.size() != columns->size() * means.size())
    invalid("its encodings are not its columns'");
  for (std::size_t i = 0; i < encodings.size(); ++i)
    encodings[i] =
        numbers(estimator["encodings_"].item(i), (*columns)[i / means.size()].categories.size());
  Step step(columns->size(), kCells | kMissing);
  step.transform = [=, encodings = share(std::move(encodings))](const Table& rows) {
    Table made(rows.rows, encodings->size());
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for_each_stored(made, row, [&](std::size_t i, double& value) {
        const auto code = (*columns)[i / means.size()](rows, row, i / means.size());
        value = code ? (*encodings)[i][*code] : means[i % means.size()];
      });
    }
    return made;
  };
  return step;
}

Step bins(Lowering& lowering, const Value& estimator) {
  std::vector<Numbers> edges;
  for (const Value& each : estimator["bin_edges_"].items()) {
    if (edges.emplace_back(numbers(each)).size() < 2) invalid("a column has no bins");
  }
  const auto wanted = estimator.find_set("dtype");
  const auto type = wanted ? std::optional(type_of(*wanted)) : std::nullopt;
  const bool is_tolerant = class_of(estimator) == "TolerantKBinsDiscretizer";
  const Call encode =
      word(estimator["encode"]) == "ordinal"
          ? nullptr
          : Lowering::need(lowering.lower(estimator["_encoder"]), Method::Transform);
  Step step(edges.size(), kFiniteDense);
  step.transform = [=, edges = share(std::move(edges))](const Table& rows) {
    Table made = with_type(rows, type.value_or(float_type(rows.type)));
    const auto round = [&](double it) { return rounded(it, made.type); };
    for (std::size_t row = 0; row < made.rows; ++row) {
      for_each_stored(made, row, [&](std::size_t column, double& value) {
        if (is_tolerant)
          value = round(value + round(round(1e-8) + round(round(1e-5) * std::abs(value))));
        const auto inner = std::span((*edges)[column]).subspan(1, (*edges)[column].size() - 2);
        value = double(std::ranges::upper_bound(inner, value) - inner.begin());
      });
    }
    return encode ? with_type(encode(made), made.type) : made;
  };
  return step;
}

}  // namespace

Rules encoder_rules() {
  return {{"OneHotEncoder", one_hot},
          {"IntegerOneHotEncoder", integer_one_hot},
          {"OrdinalEncoder", ordinal},
          {"TargetEncoder", target},
          {"KBinsDiscretizer TolerantKBinsDiscretizer", bins}};
}

}  // namespace firkin::predict
