#include "predict/steps/members.h"

namespace firkin::predict {

std::vector<Step> lower_each(Lowering& lowering, const Value& estimators) {
  std::vector<Step> steps;
  for (const Value& each : estimators.items()) {
    if (word(each) != "drop") steps.push_back(lowering.lower(each));
  }
  if (steps.empty()) invalid("it has no members");
  return steps;
}

Call values_of(const Step& member) {
  if (!member.classes.empty()) unchecked("it has a classifier where it needs a regressor");
  return Lowering::need(member, Method::Predict);
}

Call choices_of(const Step& member, const Labels& classes) {
  const Positions places = positions_in(Lowering::classes_of(member), classes);
  return then(member.predict, [places](Table chosen) {
    expect_columns(chosen, 1);
    return mapped(std::move(chosen), [&](double own) {
      if (!(own >= 0 && own < double(places.size())))
        invalid("a member chose a class that it has not");
      return double(places[static_cast<std::size_t>(own)]);
    });
  });
}

Call votes_of(const Step& member, const Labels& classes, double chosen, double other) {
  return then(choices_of(member, classes), [=, count = classes.size()](const Table& choices) {
    Table votes(choices.rows, count, other);
    for (std::size_t row = 0; row < votes.rows; ++row)
      votes[row][static_cast<std::size_t>(choices.values[row])] = chosen;
    return votes;
  });
}

Call shares_of(const Step& member, const Labels& classes) {
  const Positions places = positions_in(Lowering::classes_of(member), classes);
  return then(Lowering::need(member, Method::PredictProba),
              [places, count = classes.size()](Table own) {
                if (places.size() == count && own.columns == count) return own;
                if (own.columns < places.size()) expect_columns(own, places.size());
                Table all(own.rows, count);
                for (std::size_t row = 0; row < all.rows; ++row) {
                  for (std::size_t i = 0; i < places.size(); ++i) all[row][places[i]] = own[row][i];
                }
                return all;
              });
}

Call weighted_sum(std::vector<Call> calls, Numbers weights, double divisor) {
  if (weights.empty()) weights.assign(calls.size(), 1);
  if (calls.empty() || weights.size() < calls.size())
    invalid("it has {} weights for {} members", weights.size(), calls.size());
  return [calls = share(std::move(calls)), weights = share(std::move(weights)),
          divisor](const Table& rows) {
    std::optional<Table> total;
    for (std::size_t i = 0; i < calls->size(); ++i)
      accumulate(total, (*calls)[i](rows), (*weights)[i]);
    return mapped(*std::move(total), [=](double sum) { return sum / divisor; });
  };
}

Call all_of(std::vector<Call> calls) {
  return [calls = share(std::move(calls))](const Table& rows) {
    std::vector<Table> parts;
    for (const Call& call : *calls) parts.push_back(call(rows));
    return side_by_side(std::move(parts), rows.rows, false);
  };
}

}  // namespace firkin::predict
