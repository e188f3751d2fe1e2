#include "models/svm.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "predict/scores.h"
#include "predict/weights.h"

namespace firkin::predict {
namespace {

/// Gives the kernel's value between each row and every support vector.
class Kernel {
 public:
  Kernel(const Value& estimator, std::size_t vectors) : name_(word(estimator["kernel"])) {
    if (name_ == "precomputed") {
      width_ = whole(estimator["shape_fit_"].item(0));
      support_ = positions(estimator["support_"], width_);
      return;
    }
    if (name_ != "linear" && name_ != "rbf" && name_ != "poly" && name_ != "sigmoid")
      unchecked("its kernel is a function");
    vectors_.emplace(Weights::of_rows(matrix(estimator["support_vectors_"])));
    if (vectors_->count() != vectors) invalid("it has the wrong number of support vectors");
    width_ = vectors_->features();
    gamma_ = real(estimator["_gamma"]);
    shift_ = real(estimator["coef0"]);
    degree_ = name_ == "poly" ? real(estimator["degree"]) : 1;
  }

  std::size_t width() const { return width_; }

  void for_each_row(const Table& rows, const Weights::Visit& visit) const {
    if (!vectors_) {
      Table given = to_dense(columns_of(rows, support_));
      for (std::size_t row = 0; row < rows.rows; ++row) visit(row, given[row]);
      return;
    }
    const auto measure =
        name_ == "rbf" ? Weights::Measure::SquaredDistance : Weights::Measure::Product;
    vectors_->for_each_row(measure, rows, [&](std::size_t row, std::span<double> values) {
      const auto apply = [&](auto function) {
        std::ranges::transform(values, values.begin(), function);
      };
      if (name_ == "rbf") apply([&](double it) { return std::exp(-gamma_ * it); });
      if (name_ == "poly")
        apply([&](double it) { return std::pow(gamma_ * it + shift_, degree_); });
      if (name_ == "sigmoid") apply([&](double it) { return std::tanh(gamma_ * it + shift_); });
      visit(row, values);
    });
  }

 private:
  std::string name_;
  std::optional<Weights> vectors_;
  Positions support_;
  std::size_t width_ = 0;
  double gamma_ = 0, shift_ = 0, degree_ = 1;
};

/// Calls `visit(i, j, pair)` for each pair of classes, in libsvm's order.
template <class Visit>
void for_each_pair(std::size_t classes, Visit visit) {
  for (std::size_t i = 0, pair = 0; i < classes; ++i) {
    for (std::size_t j = i + 1; j < classes; ++j) visit(i, j, pair++);
  }
}

/// A step whose `predict` gives libsvm's value for each pair, which is positive for the first
/// class.
Step pairwise(const Value& estimator, bool classifies) {
  const SvmView view(estimator);
  const auto classes = static_cast<std::size_t>(view.classes());
  const auto vectors = static_cast<std::size_t>(view.vectors());
  const Value dual = estimator["_dual_coef_"];
  const auto weights =
      share(numbers(dual.is_array() ? dual : dual["data"], (classes - 1) * vectors));
  const Numbers intercepts = numbers(estimator["_intercept_"]);
  Positions starts =
      classifies ? positions(estimator["_n_support"], vectors + 1) : Positions{vectors, 0};
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto kernel = share(Kernel(estimator, vectors));
  Step step(kernel->width(), kSparse);
  step.predict = [=](const Table& rows) {
    Table margins(rows.rows, intercepts.size());
    kernel->for_each_row(rows, [&](std::size_t row, std::span<double> values) {
      const auto add = [&](double sum, std::size_t own, std::size_t line) {
        return std::inner_product(values.data() + starts[own], values.data() + starts[own + 1],
                                  weights->data() + line * vectors + starts[own], sum);
      };
      for_each_pair(classes, [&](std::size_t i, std::size_t j, std::size_t pair) {
        margins[row][pair] = add(add(0, i, j - 1), j, i) + intercepts[pair];
      });
    });
    return margins;
  };
  return step;
}

/// For each class its votes, and the sum of its margins. A margin of 0 is a vote for `tie`.
enum class Tie : std::uint8_t { First, Second };
std::pair<Table, Table> tally(const Table& margins, std::size_t classes, Tie tie) {
  Table votes(margins.rows, classes), sums(margins.rows, classes);
  for (std::size_t row = 0; row < margins.rows; ++row) {
    for_each_pair(classes, [&](std::size_t i, std::size_t j, std::size_t pair) {
      const double margin = margins[row][pair];
      ++votes[row][margin > 0 || (margin == 0 && tie == Tie::First) ? i : j];
      sums[row][i] += margin;
      sums[row][j] -= margin;
    });
  }
  return {std::move(votes), std::move(sums)};
}

/// Votes, with the margins made too small to overturn one. Before 0.21 they were scaled by the
/// largest in the call, which `batch_sign` then gives the sign of.
Table one_vs_rest(const Table& margins, std::size_t classes, std::optional<double> batch_sign) {
  auto [votes, sums] = tally(margins, classes, Tie::First);
  if (sums.values.empty()) return votes;
  const auto [least, most] = std::ranges::minmax(sums.values);
  if (batch_sign && least == most) return votes;
  for (std::size_t i = 0; i < votes.values.size(); ++i) {
    const double sum = sums.values[i];
    votes.values[i] += batch_sign
                           ? *batch_sign * sum * ((0.5 - DBL_EPSILON) / std::max(-least, most))
                           : sum / (3 * (std::abs(sum) + 1));
  }
  return votes;
}

/// The second method of Wu, Lin and Weng (2004). libsvm stops early, so its steps and its limit are
/// part of the answer. `wins[i][j]` is the probability that class i beats class j.
void couple(const Table& wins, std::span<double> shares) {
  const std::size_t classes = shares.size();
  Table cost(classes, classes);
  for (std::size_t i = 0; i < classes; ++i) {
    for (std::size_t j = 0; j < classes; ++j) {
      if (i == j) continue;
      cost[i][i] += wins[j][i] * wins[j][i];
      cost[i][j] = -wins[j][i] * wins[i][j];
    }
  }
  std::ranges::fill(shares, 1 / double(classes));
  const auto times_shares = [&](std::span<const double> line) {
    return std::inner_product(line.begin(), line.end(), shares.begin(), 0.0);
  };
  Numbers slopes(classes);
  for (std::size_t round = 0; round < std::max<std::size_t>(100, classes); ++round) {
    for (std::size_t i = 0; i < classes; ++i) slopes[i] = times_shares(cost[i]);
    const double level = times_shares(slopes);
    const auto is_settled = [&](double slope) {
      return !(std::abs(slope - level) >= 0.005 / double(classes));
    };
    if (std::ranges::all_of(slopes, is_settled)) return;
    for (std::size_t i = 0; i < classes; ++i) {
      const double change = (times_shares(slopes) - slopes[i]) / cost[i][i];
      shares[i] += change;
      for (std::size_t j = 0; j < classes; ++j) {
        slopes[j] = (slopes[j] + change * cost[i][j]) / (1 + change);
        shares[j] /= 1 + change;
      }
    }
  }
}

Call coupled(const Value& estimator, const Call& margins, std::size_t classes) {
  const std::size_t pairs = classes * (classes - 1) / 2;
  return then(margins, [=, a = numbers(estimator["_probA"], pairs),
                        b = numbers(estimator["_probB"], pairs)](const Table& each) {
    Table all(each.rows, classes), wins(classes, classes);
    for (std::size_t row = 0; row < all.rows; ++row) {
      for_each_pair(classes, [&](std::size_t i, std::size_t j, std::size_t pair) {
        wins[i][j] = std::clamp(expit(-(each[row][pair] * a[pair] + b[pair])), 1e-7, 1 - 1e-7);
        wins[j][i] = 1 - wins[i][j];
      });
      couple(wins, all[row]);
    }
    return all;
  });
}

Step classifier(Lowering& lowering, const Value& estimator) {
  Step step = pairwise(estimator, true);
  const Call margins = step.predict;
  step.classes = {class_labels(estimator, estimator["_n_support"].size())};
  const std::size_t classes = step.classes[0].size();
  step.predict = then(
      margins, [=](const Table& it) { return best_of(tally(it, classes, Tie::Second).first); });
  step.decision_function =
      classes == 2 ? then(then_each(margins, std::negate()), flattened) : margins;
  if (classes > 2 && word(estimator["decision_function_shape"]) == "ovr") {
    std::optional<double> batch_sign;
    if (class_of(estimator).starts_with("BatchScaled")) {
      batch_sign = estimator.find("_margin_sign") ? real(estimator["_margin_sign"]) : 1;
      lowering.couples_rows = true;
    }
    step.decision_function =
        then(margins, [=](const Table& it) { return one_vs_rest(it, classes, batch_sign); });
    if (truth(estimator.find("break_ties"))) step.predict = then(step.decision_function, best_of);
  }
  const Value wanted = estimator["probability"];
  if (word(wanted).empty() && truth(wanted) && estimator["_probA"].size() != 0)
    step.predict_proba = coupled(estimator, margins, classes);
  return step;
}

Step regressor(Lowering& /*lowering*/, const Value& estimator) {
  Step step = pairwise(estimator, false);
  step.predict = then(step.predict, flattened);
  return step;
}

Step one_class(Lowering& lowering, const Value& estimator) {
  Step step = regressor(lowering, estimator);
  const Call margins = step.predict;
  step.decision_function = margins;
  if (class_of(estimator) == "ColumnOneClassSVM")
    step.decision_function = then(margins, [](const Table& it) { return columns_of(it, {0}); });
  step.score_samples =
      then_each(margins, [offset = real(estimator["offset_"])](double it) { return it + offset; });
  step.predict = then(then_each(margins, [](double it) { return it > 0 ? 1 : -1; }), inliers);
  return step;
}

}  // namespace

Rules svm_rules() {
  return {{"SVC NuSVC BatchScaledSVC BatchScaledNuSVC", classifier},
          {"SVR NuSVR", regressor},
          {"OneClassSVM ColumnOneClassSVM", one_class}};
}

}  // namespace firkin::predict
