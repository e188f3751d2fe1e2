#include "predict/steps/neighbors.h"

#include <algorithm>

#include "predict/scores.h"

namespace firkin::predict {
namespace {

std::shared_ptr<const NeighborSearch> search_of(const Value& estimator) {
  const Value options = estimator["effective_metric_params_"];
  if (options.find_set("w")) unchecked("its metric has weights");
  const auto p = options.find_set("p");
  const Metric metric(word(estimator["effective_metric_"]), p ? real(*p) : 2);
  const bool has_tree = word(estimator["_fit_method"]) != "brute";
  return share(NeighborSearch(matrix(estimator["_fit_X"]), metric,
                              has_tree ? std::optional(estimator["_tree"]) : std::nullopt));
}

std::size_t neighbor_count(const Value& count, const NeighborSearch& search) {
  if (whole(count) == 0 || whole(count) > search.points())
    unchecked("it asks for {} neighbours among {} rows", whole(count), search.points());
  return whole(count);
}

/// The neighbours of each row, each with its weight in place of its distance.
struct Voters {
  explicit Voters(const Value& estimator)
      : search(search_of(estimator)), by_distance(weighs_by_distance(estimator)) {
    if (class_of(estimator).starts_with("Radius")) {
      radius = real(estimator["radius"]);
    } else {
      count = neighbor_count(estimator["n_neighbors"], *search);
    }
  }

  void operator()(const Table& rows, const NeighborSearch::Visit& visit) const {
    const auto weighed = [&](std::size_t row, std::span<Neighbor> found) {
      weigh(found, by_distance);
      visit(row, found);
    };
    count == 0 ? search->within(rows, radius, weighed) : search->nearest(rows, count, weighed);
  }

  std::shared_ptr<const NeighborSearch> search;
  bool by_distance;
  std::size_t count = 0;
  double radius = 0;
};

Step regressor(Lowering& /*lowering*/, const Value& estimator) {
  const Voters voters(estimator);
  const auto known = share(targets(estimator["_y"], voters.search->points()));
  Step step(voters.search->features(), kSparse);
  step.predict = [=](const Table& rows) {
    Table means(rows.rows, known->columns);
    means.flat = known->flat;
    voters(rows, [&](std::size_t row, std::span<Neighbor> found) {
      double total = 0;
      for (const auto [weight, point] : found) {
        total += weight;
        for_each_stored(*known, point,
                        [&, w = weight](std::size_t i, double it) { means[row][i] += w * it; });
      }
      for (double& mean : means[row]) mean /= total;
    });
    return with_type(std::move(means),
                     voters.by_distance ? NumberType::Float64 : float_type(known->type));
  };
  return step;
}

Step classifier(Lowering& /*lowering*/, const Value& estimator) {
  const Voters voters(estimator);
  const auto known = share(targets(estimator["_y"], voters.search->points()));
  const auto stand_ins = voters.count == 0 ? estimator.find_set("outlier_label_") : std::nullopt;
  Step step(voters.search->features(), kSparse);
  const bool is_plain = !voters.by_distance && known->columns == 1;
  const std::string metric = word(estimator["effective_metric_"]);
  if (stand_ins && is_plain && word(estimator["_fit_method"]) == "brute" && metric != "euclidean" &&
      metric != "cosine")
    unchecked("with this metric and algorithm, scikit-learn misreads its outlier_label");
  Positions firsts{0}, lonely;
  for (std::size_t output = 0; output < known->columns; ++output) {
    const Value own = truth(estimator.find("outputs_2d_")) ? estimator["classes_"].item(output)
                                                           : estimator["classes_"];
    const std::size_t classes = step.classes.emplace_back(labels(own)).size();
    for (std::size_t point = 0; point < known->rows; ++point) {
      if (!((*known)[point][output] >= 0 && (*known)[point][output] < double(classes)))
        invalid("row {} has a class that is not among its {}", point, classes);
    }
    firsts.push_back(firsts.back() + classes);
    if (!stand_ins) continue;
    const Label stand_in = labels(*stand_ins).at(output);
    if (std::ranges::count(step.classes.back(), stand_in.text, &Label::text) == 0)
      unchecked("its outlier_label is not one of its classes");
    lonely.push_back(positions_in({stand_in}, step.classes.back())[0]);
  }
  step.predict_proba = [=](const Table& rows) {
    Table votes(rows.rows, firsts.back());
    voters(rows, [&](std::size_t row, std::span<Neighbor> found) {
      if (found.empty() && lonely.empty())
        throw BadCell(row, std::nullopt, kInfinity, "no training row is within the model's radius");
      for (std::size_t output = 0; output < known->columns; ++output) {
        const auto own = votes[row].subspan(firsts[output], firsts[output + 1] - firsts[output]);
        for (const auto [weight, point] : found)
          own[std::size_t((*known)[point][output])] += weight;
        if (found.empty()) own[lonely[output]] = 1;
        const double total = sum_of(own);
        for (double& share : own) share /= total;
      }
    });
    return votes;
  };
  step.predict = then(step.predict_proba, [all = share(step.classes)](const Table& it) {
    return best_of_each(it, *all);
  });
  return step;
}

Step local_outlier_factor(Lowering& /*lowering*/, const Value& estimator) {
  if (!truth(estimator.find("novelty"))) unchecked("without novelty=True it takes no new rows");
  const auto search = search_of(estimator);
  const std::size_t count = neighbor_count(estimator["n_neighbors_"], *search);
  const auto reaches = share(
      columns_of(expect_columns(targets(estimator["_distances_fit_X_"], search->points()), count),
                 {count - 1}));
  const auto densities = share(numbers(estimator["_lrd"], search->points()));
  Step step(search->features(), kSparse);
  step.score_samples = [=](const Table& rows) {
    Table scores = flat_table(rows.rows);
    search->nearest(rows, count, [&](std::size_t row, std::span<Neighbor> found) {
      double reach = 0, density = 0;
      for (const auto [distance, point] : found) {
        reach += std::max(distance, reaches->values[point]) / double(count);
        density += (*densities)[point] / double(count);
      }
      scores.values[row] = -density * (reach + 1e-10);
    });
    return with_type(std::move(scores), float_type(rows.type, reaches->type));
  };
  step.decision_function = then_each(
      step.score_samples, [offset = real(estimator["offset_"])](double it) { return it - offset; });
  step.predict = then(step.decision_function, inliers);
  return step;
}

/// For each centroid, `prior` less the square of the distance once both are divided by `scales`.
Call centroid_scores(const Table& centroids, const Metric& metric, const Numbers& scales,
                     const Numbers& priors) {
  const auto scaled = [scales](Table rows) {
    for (std::size_t row = 0; row < rows.rows; ++row)
      for_each_stored(rows, row,
                      [&](std::size_t at, double& it) { it /= scales[at] == 0 ? 1 : scales[at]; });
    return rows;
  };
  return [=, search = share(NeighborSearch(scaled(centroids), metric, std::nullopt))](
             const Table& rows) {
    Table scores(rows.rows, priors.size());
    search->scan(scaled(rows), [&](std::size_t row, std::span<double> reduced) {
      for (std::size_t i = 0; i < priors.size(); ++i)
        scores[row][i] = 2 * std::log(priors[i]) - std::pow(metric.expand(reduced[i]), 2);
    });
    return scores;
  };
}

Step nearest_centroid(Lowering& /*lowering*/, const Value& estimator) {
  const Table centroids = matrix(estimator["centroids_"]);
  const Metric metric(word(estimator["metric"]), 2);
  Step step(centroids.columns, kSparse);
  step.classes = {class_labels(estimator, std::max<std::size_t>(centroids.rows, 1))};
  step.predict = then(
      centroid_scores(centroids, metric, Numbers(centroids.columns, 1), Numbers(centroids.rows, 1)),
      best_of);
  if (class_of(estimator) == "PlainNearestCentroid") return step;
  const Numbers priors = numbers(estimator["class_prior_"], centroids.rows);
  const Call scores = centroid_scores(
      centroids, metric, numbers(estimator["within_class_std_dev_"], centroids.columns), priors);
  const double even = 1 / double(priors.size());
  if (std::ranges::any_of(priors,
                          [&](double it) { return std::abs(it - even) > 1e-8 + 1e-5 * even; }))
    step.predict = then(scores, best_of);
  if (!metric.is_euclidean()) return step;
  step.decision_function = then(scores, second_less_first);
  step.predict_proba = then(scores, softmax);
  return step;
}

}  // namespace

bool weighs_by_distance(const Value& estimator) {
  const Value weights = estimator["weights"];
  if (!weights.is_none() && word(weights).empty()) unchecked("its weights are a function");
  return word(weights) == "distance";
}

void weigh(std::span<Neighbor> found, bool by_distance) {
  const bool has_twin = std::ranges::count(found, 0.0, &Neighbor::distance) != 0;
  for (Neighbor& each : found)
    each.distance = !by_distance ? 1 : has_twin ? double(each.distance == 0) : 1 / each.distance;
}

Rules neighbor_rules() {
  return {{"KNeighborsClassifier RadiusNeighborsClassifier", classifier},
          {"KNeighborsRegressor RadiusNeighborsRegressor", regressor},
          {"LocalOutlierFactor", local_outlier_factor},
          {"NearestCentroid PlainNearestCentroid", nearest_centroid}};
}

}  // namespace firkin::predict
