#include "predict/steps/links.h"

#include <algorithm>

namespace firkin::predict {

Link::Link(const Value& loss) {
  constexpr std::array<std::string_view, 5> kNames{"IdentityLink", "LogLink", "LogitLink",
                                                   "HalfLogitLink", "MultinomialLogit"};
  class_of(loss);
  const auto* found = std::ranges::find(kNames, class_of(loss["link"]));
  if (found == kNames.end()) loss["link"].unexpected("a link function");
  sort_ = static_cast<Sort>(found - kNames.begin());
}

Table Link::to_scores(const Table& predictions, double margin, bool centred) const {
  Table scores = with_type(predictions, NumberType::Float64);
  if (sort_ == Sort::Identity) return scores;
  if (sort_ == Sort::Log) return mapped(scores, [](double it) { return std::log(it); });
  scores = mapped(scores, [=](double it) { return std::min(std::max(it, margin), 1 - margin); });
  if (sort_ != Sort::Multinomial) {
    const double factor = sort_ == Sort::Logit ? 1 : 0.5;
    return mapped(columns_of(expect_columns(scores, 2), {1}),
                  [=](double share) { return factor * std::log(share / (1 - share)); });
  }
  scores = mapped(scores, [](double share) { return std::log(share); });
  for (std::size_t row = 0; centred && row < scores.rows; ++row) {
    const double mean = sum_of(scores[row]) / double(scores.columns);
    for (double& score : scores[row]) score -= mean;
  }
  return scores;
}

Table Link::from_scores(Table scores) const {
  if (sort_ == Sort::Identity) return scores;
  if (sort_ == Sort::Log) return mapped(std::move(scores), [](double it) { return std::exp(it); });
  if (sort_ == Sort::HalfLogit) scores = mapped(scores, [](double it) { return 2 * it; });
  return probabilities(std::move(scores));
}

}  // namespace firkin::predict
