#include <algorithm>

#include "predict/step.h"

namespace firkin::predict {
namespace {

/// The products of each degree come in lexicographic order. Each is a feature times a product of
/// the degree before that starts at the same feature or, without repeats, a later one.
class Polynomial {
 public:
  Polynomial(const Value& estimator, std::size_t features)
      : repeats_(!truth(estimator["interaction_only"])),
        has_bias_(truth(estimator["include_bias"])),
        least_(std::max<std::size_t>(whole(estimator["_min_degree"]), 1)) {
    const std::size_t most = whole(estimator["_max_degree"]);
    estimator.ledger().charge(std::min<std::uint64_t>(most * (features + 1), 1ULL << 56) *
                              sizeof(std::size_t));
    for (std::size_t degree = 1; degree <= most; ++degree) {
      Positions starts{0};
      for (std::size_t feature = 0; feature < features; ++feature) {
        starts.push_back(starts.back() +
                         (degree == 1 ? 1 : starts_.back().back() - tail(degree, feature)));
        if (starts.back() > INT32_MAX) unchecked("it makes more than 2^31 columns");
      }
      width_ += degree >= least_ ? starts.back() : 0;
      starts_.push_back(std::move(starts));
    }
  }

  Table operator()(const Table& rows) const {
    const bool is_dense = rows.form == Table::Form::Dense;
    const NumberType type = float_type(rows.type);
    Table made = sparse_table(width_ + (has_bias_ ? 1 : 0), type);
    std::vector<std::pair<std::size_t, double>> terms, next;
    for (std::size_t row = 0; row < rows.rows; ++row) {
      std::size_t first = 0;
      const auto add = [&](std::size_t column, double value) {
        is_dense ? made.values.push_back(value) : add_entry(made, column, value);
      };
      if (has_bias_) add(first++, 1);
      for (std::size_t degree = 1; degree <= starts_.size(); ++degree, terms.swap(next)) {
        next.clear();
        for_each_stored(rows, row, [&](std::size_t feature, double value) {
          if (degree == 1) return void(next.emplace_back(feature, value));
          const std::size_t from = tail(degree, feature), start = starts_[degree - 1][feature];
          auto term =
              std::ranges::lower_bound(terms, from, {}, [](const auto& it) { return it.first; });
          for (; term != terms.end(); ++term)
            next.emplace_back(start + term->first - from, rounded(term->second * value, type));
        });
        if (degree < least_) continue;
        for (const auto& [column, value] : next) add(first + column, value);
        first += starts_[degree - 1].back();
      }
      end_row(made);
    }
    if (is_dense) made.form = Table::Form::Dense, made.starts.clear();
    return made;
  }

 private:
  /// Where the products of the degree before start that `feature` multiplies.
  std::size_t tail(std::size_t degree, std::size_t feature) const {
    return starts_[degree - 2][feature + (repeats_ ? 0 : 1)];
  }

  bool repeats_, has_bias_;
  std::size_t least_;
  std::size_t width_ = 0;
  /// For each degree, where the products that start with each feature are, and their number.
  std::vector<Positions> starts_;
};

Step polynomial(Lowering& /*lowering*/, const Value& estimator) {
  const std::size_t features = whole(estimator["n_features_in_"]);
  Step step(features, kSparse);
  step.transform = Polynomial(estimator, features);
  return step;
}

}  // namespace

Rules polynomial_rules() { return {{"PolynomialFeatures", polynomial}}; }

}  // namespace firkin::predict
