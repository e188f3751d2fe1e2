#include <algorithm>
#include <numeric>

#include "predict/categories.h"
#include "predict/steps/members.h"
#include "predict/steps/neighbors.h"

namespace firkin::predict {
namespace {

/// What an estimator's `missing_values` marks.
class Marker {
 public:
  Marker(Lowering& lowering, const Value& estimator) {
    const Value given = estimator["missing_values"];
    is_any_ = global_name(given).starts_with("pandas.") && global_name(given).ends_with(".NA");
    mark_ = is_any_ ? real_label(kNan) : label(given);
    if (mark_.has_text()) lowering.words.insert(mark_.text);
  }

  /// What a step that has it can take, apart from text.
  unsigned takes() const {
    return kMissing | (mark_.kind == Label::Kind::None || mark_.number != 0 ? kSparse : 0);
  }

  bool operator()(const Cell& cell, NumberType type) const {
    if (mark_.has_text()) return cell.has_text() && cell.text == mark_.text;
    // A file has one kind of missing value.
    if (mark_.kind == Label::Kind::None)
      return is_missing(cell) && (cell.kind == Cell::Kind::None || cell.text.data() != nullptr);
    if (!std::isnan(mark_.number))
      return cell.kind != Cell::Kind::Text && cell.number == rounded(mark_.number, type);
    return is_missing(cell) && (is_any_ || cell.kind != Cell::Kind::None);
  }

  /// 1 for each value that is marked.
  Table mask(const Table& rows) const {
    if (rows.form != Table::Form::Cells) {
      const Table flags =
          with_type(mapped(rows, [&](double it) { return (*this)(it, rows.type) ? 1 : 0; }),
                    NumberType::Bool);
      return flags.form == Table::Form::Sparse ? without_zeros(flags) : flags;
    }
    Table flags = with_type(Table(rows.rows, rows.columns), NumberType::Bool);
    std::ranges::transform(rows.cells, flags.values.begin(),
                           [&](const Cell& it) { return (*this)(it, rows.type) ? 1 : 0; });
    return flags;
  }

 private:
  Label mark_;
  bool is_any_;
};

Step indicator(Lowering& lowering, const Value& estimator) {
  const Marker marker(lowering, estimator);
  const std::size_t width = whole(estimator["_n_features"]);
  const Positions shown = positions(estimator["features_"], width);
  estimator.ledger().charge(width);
  std::vector<bool> may_miss(width, !truth(estimator["error_on_new"]));
  for (const std::size_t column : shown) may_miss[column] = true;
  const std::optional<bool> sparse = word(estimator["sparse"]) == "auto"
                                         ? std::nullopt
                                         : std::optional(truth(estimator["sparse"]));
  Step step(width, marker.takes() | kCells);
  step.transform = [=](const Table& rows) {
    const Table flags = marker.mask(rows);
    for (std::size_t row = 0; row < flags.rows; ++row) {
      for_each_stored(flags, row, [&](std::size_t column, double flag) {
        if (flag != 0 && !may_miss[column])
          throw BadCell(row, column, rows.at(row, column),
                        "it is missing, but never was in training");
      });
    }
    const Table kept = columns_of(flags, shown);
    return !sparse ? kept : *sparse ? to_sparse(kept) : to_dense(kept);
  };
  return step;
}

/// Adds the columns of `indicator_`, if it has one.
Step with_indicator(Lowering& lowering, const Value& estimator, Step step) {
  if (!truth(estimator.find("add_indicator"))) return step;
  step.transform = [fill = step.transform,
                    flag = Lowering::need(lowering.lower(estimator["indicator_"]),
                                          Method::Transform)](const Table& rows) {
    return side_by_side({fill(rows), flag(rows)}, rows.rows, rows.form == Table::Form::Sparse);
  };
  return step;
}

Step simple(Lowering& lowering, const Value& estimator) {
  if (truth(estimator.find("axis"))) unchecked("it imputes along rows");
  const Marker marker(lowering, estimator);
  const Labels all = labels(estimator["statistics_"]);
  const auto fill_type = estimator.find_set("_fill_dtype");
  const char letter = fill_type && fill_type->kind() == Kind::DType
                          ? DTypeNode(estimator.graph(), fill_type->id()).letter()
                          : 'f';
  Positions kept;
  Labels fills;
  for (std::size_t column = 0; column < all.size(); ++column) {
    if (std::isnan(all[column].number) && !truth(estimator.find("keep_empty_features"))) continue;
    kept.push_back(column);
    Label& fill = fills.emplace_back(all[column]);
    if (letter == 'i' || letter == 'u') fill.number = std::trunc(fill.number);
    if (letter == 'f' && fill_type) fill.number = rounded(fill.number, type_of(*fill_type));
  }
  const std::string strategy = word(estimator["strategy"]);
  const bool has_objects = letter == 'O' || std::ranges::any_of(fills, &Label::has_text);
  const bool keeps_type = (strategy == "most_frequent" || strategy == "constant") &&
                          class_of(estimator) == "SimpleImputer";
  Step step(all.size(), has_objects ? kMissing | kCells : marker.takes());
  step.transform = [=, fills = share(std::move(fills))](const Table& rows) {
    Table made = columns_of(rows, kept);
    made = with_type(std::move(made), has_objects  ? NumberType::Float64
                                      : keeps_type ? rows.type
                                                   : float_type(rows.type));
    if (has_objects) made = to_cells(made);
    for (std::size_t i = 0; i < made.cells.size(); ++i) {
      if (marker(made.cells[i], made.type)) made.cells[i] = cell_of((*fills)[i % made.columns]);
    }
    for (std::size_t row = 0; !has_objects && row < made.rows; ++row) {
      for_each_stored(made, row, [&](std::size_t column, double& value) {
        if (!marker(value, made.type)) return;
        const double fill = (*fills)[column].number;
        value = made.type < NumberType::Float32 ? std::trunc(fill) : rounded(fill, made.type);
      });
    }
    return made;
  };
  return with_indicator(lowering, estimator, step);
}

/// Fills a row's gaps from the training rows that are nearest in the columns that both have.
struct Donors {
  void fill(std::span<double> row, NumberType type) const {
    Numbers distances(known.rows);
    for (std::size_t point = 0; point < known.rows; ++point) {
      double sum = 0, shared = 0;
      for_each_stored(known, point, [&](std::size_t column, double value) {
        const double gap = value - row[column];
        if (!std::isnan(gap)) sum += gap * gap, ++shared;
      });
      distances[point] = shared == 0 ? kInfinity : std::sqrt(sum / shared * double(row.size()));
    }
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (std::isnan(row[column])) row[column] = rounded(estimate(column, distances), type);
    }
  }

  double estimate(std::size_t column, const Numbers& distances) const {
    std::vector<Neighbor> found;
    for (std::size_t point = 0; point < known.rows; ++point) {
      if (!std::isnan(known[point][column])) found.push_back({distances[point], point});
    }
    if (found.empty()) return 0;
    const auto near =
        std::ranges::count_if(found, [](const Neighbor& it) { return it.distance < kInfinity; });
    if (near != 0) {
      const auto wanted = std::min<std::ptrdiff_t>(
          std::ptrdiff_t(count), counts_strangers && !by_distance ? std::ssize(found) : near);
      std::ranges::partial_sort(found, found.begin() + wanted, {}, [](const Neighbor& it) {
        return std::pair(it.distance, it.point);
      });
      found.resize(wanted);
    }
    weigh(found, by_distance && near != 0);
    double sum = 0, total = 0;
    for (const auto [weight, point] : found) sum += weight * known[point][column], total += weight;
    return sum / total;
  }

  /// With NaN where a value is missing.
  Table known;
  std::size_t count;
  bool by_distance;
  /// Rows that share no column with it still count.
  bool counts_strangers;
};

Table with_nan(const Table& rows, const Marker& marker) {
  const NumberType type = float_type(rows.type);
  return mapped(with_type(rows, type), [&](double it) { return marker(it, type) ? kNan : it; });
}

Positions all_columns(std::size_t width) {
  Positions all(width);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Step nearest(Lowering& lowering, const Value& estimator) {
  if (word(estimator["metric"]) != "nan_euclidean") unchecked("its metric is a function");
  if (!estimator["_fit_X"].is_array()) estimator["_fit_X"].unexpected("an array");
  const Marker marker(lowering, estimator);
  const auto donors =
      share(Donors{with_nan(matrix(estimator["_fit_X"]), marker), whole(estimator["n_neighbors"]),
                   weighs_by_distance(estimator), class_of(estimator) == "UnfilteredKNNImputer"});
  const std::size_t width = donors->known.columns;
  const Positions kept = truth(estimator.find("keep_empty_features"))
                             ? all_columns(width)
                             : set_in(estimator["_valid_mask"], width);
  const Numbers is_valid = numbers(estimator["_valid_mask"], width);
  Step step(width, kMissing);
  step.transform = [=](const Table& rows) {
    Table made = with_nan(rows, marker);
    for (std::size_t row = 0; row < made.rows; ++row) {
      if (std::ranges::any_of(made[row], [](double it) { return std::isnan(it); }))
        donors->fill(made[row], made.type);
      for_each_stored(made, row,
                      [&](std::size_t column, double& it) { it = is_valid[column] != 0 ? it : 0; });
    }
    return columns_of(made, kept);
  };
  return with_indicator(lowering, estimator, step);
}

Step iterative(Lowering& lowering, const Value& estimator) {
  if (truth(estimator["sample_posterior"])) unchecked("its answers are random");
  struct Round {
    std::size_t column;
    Positions from;
    Call predict;
    double least, most;
  };
  const Marker marker(lowering, estimator);
  const Numbers is_empty = numbers(estimator["_is_empty_feature"]);
  const bool keeps_empty = truth(estimator.find("keep_empty_features"));
  Positions kept = all_columns(is_empty.size());
  std::erase_if(kept, [&](std::size_t column) { return is_empty[column] != 0 && !keeps_empty; });
  std::vector<Round> rounds;
  for (const Value& triplet : estimator["imputation_sequence_"].items()) {
    const std::size_t column = positions(triplet.args().item(0), kept.size()).at(0);
    if (is_empty[kept[column]] != 0) continue;
    rounds.push_back({column, positions(triplet.args().item(1), kept.size()),
                      values_of(lowering.lower(triplet.args().item(2))),
                      spread(estimator["_min_value"], kept.size())[column],
                      spread(estimator["_max_value"], kept.size())[column]});
  }
  const Call start =
      Lowering::need(lowering.lower(estimator["initial_imputer_"]), Method::Transform);
  Step step(is_empty.size(), kMissing);
  step.transform = [=, rounds = share(std::move(rounds))](const Table& rows) {
    const Table gaps = columns_of(marker.mask(rows), kept);
    Table made =
        to_dense(expect_columns(start(with_type(rows, float_type(rows.type))), kept.size()));
    for (const Round& round : *rounds) {
      if (sum_of(columns_of(gaps, {round.column}).values) == 0) continue;
      const Table guesses = on_derived(round.predict, columns_of(made, round.from));
      for (std::size_t row = 0; row < expect_columns(guesses, 1).rows; ++row) {
        if (gaps[row][round.column] != 0)
          made[row][round.column] =
              rounded(std::min(std::max(guesses.values[row], round.least), round.most), made.type);
      }
    }
    return made;
  };
  return with_indicator(lowering, estimator, step);
}

}  // namespace

Rules imputer_rules() {
  return {{"SimpleImputer NumericImputer", simple},
          {"MissingIndicator", indicator},
          {"KNNImputer UnfilteredKNNImputer", nearest},
          {"IterativeImputer", iterative}};
}

}  // namespace firkin::predict
