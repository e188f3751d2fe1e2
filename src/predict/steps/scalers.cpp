#include <algorithm>
#include <cfloat>
#include <map>

#include "predict/norms.h"
#include "predict/scores.h"
#include "predict/special.h"

// A tree may follow, so these repeat numpy's operations in its order and its precision.

namespace firkin::predict {
namespace {

/// `function(value, column, table)` gives the new value of each one that is stored.
template <class Function>
Step columnwise(std::optional<std::size_t> width, unsigned takes, Function function) {
  Step step(width, takes);
  step.transform = [function](const Table& rows) {
    Table made = with_type(rows, float_type(rows.type));
    for (std::size_t row = 0; row < made.rows; ++row) {
      for_each_stored(made, row, [&](std::size_t column, double& value) {
        value = rounded(function(value, column, made), made.type);
      });
    }
    return made;
  };
  return step;
}

/// What a scaler subtracts and then divides by. Either may be empty.
struct Scaling {
  Numbers centres, scales;
  /// Of the stored scales, whose reciprocals a sparse matrix is multiplied by.
  NumberType type = NumberType::Float64;
  /// Both are first cast to the type of the rows.
  bool is_cast = false;
  double limit = kInfinity;
};

Step scaler(const Value& estimator, const char* centres, bool has_scales, Scaling it) {
  if (centres != nullptr) it.centres = numbers(estimator[centres]);
  if (has_scales) it.scales = numbers(estimator["scale_"]);
  if (has_scales) it.type = type_of(estimator["scale_"]);
  if (centres != nullptr && has_scales && it.centres.size() != it.scales.size())
    invalid("it has {} centres and {} scales", it.centres.size(), it.scales.size());
  std::optional<std::size_t> width;
  if (centres != nullptr || has_scales) width = std::max(it.centres.size(), it.scales.size());
  return columnwise(width, kMissing | (centres != nullptr ? 0 : kSparse),
                    [it](double value, std::size_t column, const Table& rows) {
                      const NumberType own = it.is_cast ? rows.type : NumberType::Float64;
                      if (!it.centres.empty())
                        value = rounded(value - rounded(it.centres[column], own), rows.type);
                      if (it.scales.empty()) return value;
                      value = rows.form == Table::Form::Sparse
                                  ? value * rounded(1 / it.scales[column], it.type)
                                  : value / rounded(it.scales[column], own);
                      return std::clamp(value, -it.limit, it.limit);
                    });
}

Step standard(Lowering& /*lowering*/, const Value& estimator) {
  return scaler(estimator, truth(estimator["with_mean"]) ? "mean_" : nullptr,
                truth(estimator["with_std"]), {.centres = {}, .scales = {}, .is_cast = true});
}

Step robust(Lowering& /*lowering*/, const Value& estimator) {
  return scaler(estimator, truth(estimator["with_centering"]) ? "center_" : nullptr,
                truth(estimator["with_scaling"]), {});
}

Step max_abs(Lowering& /*lowering*/, const Value& estimator) {
  return scaler(
      estimator, nullptr, true,
      {.centres = {}, .scales = {}, .limit = truth(estimator.find("clip")) ? 1 : kInfinity});
}

Step min_max(Lowering& /*lowering*/, const Value& estimator) {
  const Numbers scales = numbers(estimator["scale_"]),
                shifts = numbers(estimator["min_"], scales.size());
  const Numbers range = truth(estimator.find("clip")) ? numbers(estimator["feature_range"], 2)
                                                      : Numbers{-kInfinity, kInfinity};
  return columnwise(scales.size(), kMissing,
                    [=](double value, std::size_t column, const Table& rows) {
                      value = rounded(value * scales[column], rows.type) + shifts[column];
                      return std::min(std::max(value, range[0]), range[1]);
                    });
}

Step binarizer(Lowering& /*lowering*/, const Value& estimator) {
  const double threshold = real(estimator["threshold"]);
  const bool is_weak = estimator["threshold"].kind() != Kind::Scalar;
  Step step(std::nullopt, threshold < 0 ? kFiniteDense : kSparse);
  step.transform = [=](const Table& rows) {
    const double least = is_weak ? rounded(threshold, rows.type) : threshold;
    Table flags = with_type(mapped(rows, [=](double it) { return it > least ? 1 : 0; }), rows.type);
    return flags.form == Table::Form::Sparse ? without_zeros(flags) : flags;
  };
  return step;
}

Step normalizer(Lowering& /*lowering*/, const Value& estimator) {
  const std::string norm = word(estimator["norm"]);
  const bool is_signed = norm == "max" && class_of(estimator) == "SignedMaxNormalizer";
  Step step(std::nullopt, kSparse);
  step.transform = [norm = is_signed ? Norm::SignedMax : norm_named(norm)](const Table& rows) {
    return normalized(with_type(rows, float_type(rows.type)), norm);
  };
  return step;
}

Step power(Lowering& lowering, const Value& estimator) {
  const Numbers lambdas = numbers(estimator["lambdas_"]);
  const auto box_cox = [](double logarithm, double lambda) {
    return std::abs(lambda) < DBL_EPSILON ? logarithm : std::expm1(lambda * logarithm) / lambda;
  };
  const bool is_shifted = word(estimator["method"]) == "yeo-johnson";
  Step step =
      columnwise(lambdas.size(), kMissing, [=](double value, std::size_t column, const Table&) {
        if (!is_shifted) return box_cox(std::log(value), lambdas[column]);
        return value >= 0 ? box_cox(std::log1p(value), lambdas[column])
                          : -box_cox(std::log1p(-value), 2 - lambdas[column]);
      });
  const Call standardize =
      truth(estimator["standardize"])
          ? Lowering::need(lowering.lower(estimator["_scaler"]), Method::Transform)
          : nullptr;
  step.transform = [=, bend = step.transform](const Table& rows) {
    for (std::size_t i = 0; !is_shifted && i < rows.values.size(); ++i) {
      if (rows.values[i] <= 0)
        throw BadCell(i / rows.columns, i % rows.columns, rows.values[i],
                      "Box-Cox takes only positive numbers");
    }
    return standardize ? standardize(bend(rows)) : bend(rows);
  };
  return step;
}

Table backwards(Table table) {
  for (std::size_t row = 0; row < table.rows; ++row) std::ranges::reverse(table[row]);
  return mapped(std::move(table), std::negate());
}

Step quantile(Lowering& /*lowering*/, const Value& estimator) {
  Table levels(1, numbers(estimator["references_"]).size());
  levels.values = numbers(estimator["references_"]);
  if (levels.columns == 0) invalid("it has no quantiles");
  const Table marks = transposed(targets(estimator["quantiles_"], levels.columns));
  const bool is_normal = word(estimator["output_distribution"]) == "normal";
  const bool has_margin = is_normal || class_of(estimator) == "ClippedQuantileTransformer";
  constexpr double kMargin = 1e-7, kInset = kMargin - DBL_EPSILON;
  // Equal quantiles give the mean of their first and last levels.
  return columnwise(marks.rows, kSparse | kMissing,
                    [=, falling = backwards(marks), fall = backwards(levels)](
                        double value, std::size_t column, const Table& rows) {
                      if (std::isnan(value)) return value;
                      const double low = marks[column].front(), high = marks[column].back();
                      double share = 0.5 * (interpolate(marks[column], levels[0], value) -
                                            interpolate(falling[column], fall[0], -value));
                      if (has_margin ? rounded(value + kMargin, rows.type) > high : value == high)
                        share = 1;
                      if (has_margin ? rounded(value - kMargin, rows.type) < low : value == low)
                        share = 0;
                      if (has_margin)
                        share = std::clamp(rounded(share, rows.type), kInset, 1 - kInset);
                      return is_normal ? normal_quantile(share) : share;
                    });
}

Step function_transformer(Lowering& /*lowering*/, const Value& estimator) {
  using Function = double (*)(double);
  static const std::map<std::string_view, Function> kUfuncs{
      {"numpy.log", std::log},     {"numpy.log1p", std::log1p}, {"numpy.log2", std::log2},
      {"numpy.log10", std::log10}, {"numpy.exp", std::exp},     {"numpy.expm1", std::expm1},
      {"numpy.sqrt", std::sqrt},   {"numpy.cbrt", std::cbrt},   {"numpy.absolute", std::fabs},
      {"numpy.sin", std::sin},     {"numpy.cos", std::cos},     {"numpy.tanh", std::tanh}};
  const Value function = estimator["func"];
  const auto keywords = estimator.find_set("kw_args");
  if (keywords && keywords->item_count() != 0) unchecked("its function has keywords");
  Step step(std::nullopt, truth(estimator.find("validate")) ? kSparse : kAnything);
  step.transform = [](const Table& rows) { return rows; };
  if (function.is_none()) return step;
  // Histogram boosting passes its numeric columns through this.
  if (function.class_name() == "partial" &&
      global_name(function.state().item(0)) == "sklearn.utils.validation.check_array") {
    step.takes = kMissing | kInfinite;
    return step;
  }
  const auto found = kUfuncs.find(global_name(function));
  if (found == kUfuncs.end()) unchecked("its function has no native form");
  const Function apply = found->second;
  return columnwise(std::nullopt, kMissing | kInfinite | (apply(0) == 0 ? kSparse : 0),
                    [=](double value, std::size_t, const Table&) { return apply(value); });
}

}  // namespace

Rules scaler_rules() {
  return {{"StandardScaler", standard},
          {"RobustScaler", robust},
          {"MaxAbsScaler", max_abs},
          {"MinMaxScaler", min_max},
          {"Binarizer", binarizer},
          {"Normalizer SignedMaxNormalizer", normalizer},
          {"PowerTransformer", power},
          {"QuantileTransformer ClippedQuantileTransformer", quantile},
          {"FunctionTransformer", function_transformer}};
}

}  // namespace firkin::predict
