#include <algorithm>
#include <numbers>
#include <numeric>

#include "models/tree.h"
#include "predict/scores.h"
#include "predict/steps/sklearn_tree.h"

namespace firkin::predict {
namespace {

/// The mean of the trees' leaves, with the classes of each output side by side.
Step mean_of_trees(const Value& estimator, const std::vector<Value>& members, bool classifies) {
  if (members.empty()) invalid("it has no trees");
  const TreeView::Signature signature(tree_of(members[0]));
  const std::vector<std::int64_t>& classes = signature.classes;
  const std::int64_t most = std::ranges::max(classes);
  if (most > INT32_MAX || (!classifies && most != 1)) invalid("its trees have {} classes", most);
  const auto width = static_cast<std::size_t>(std::reduce(classes.begin(), classes.end()));
  ForestBuilder builder(signature.features, width, kSklearnTrees, estimator.ledger());
  reserve_for(builder, members);
  for (const Value& member : members) {
    const Value tree = tree_of(member);
    if (TreeView::Signature(tree).classes != classes) invalid("its trees have different classes");
    const Elements elements(tree["values"]);
    const auto values = elements.as<double>("<f8");
    add_sklearn_tree(builder, tree, 0, width, {}, [&](std::int64_t node, std::span<double> leaf) {
      auto next = leaf.begin();
      for (std::int64_t output = 0; output < std::ssize(classes); ++output) {
        for (std::int64_t i = 0; i < classes[output]; ++i)
          *next++ = values[(node * std::ssize(classes) + output) * most + i];
      }
    });
  }
  const Call mean = [forest = share(Forest(builder.finish())),
                     count = double(members.size())](const Table& rows) {
    return mapped(forest->sum(rows), [=](double sum) { return sum / count; });
  };
  Step step(signature.features, kSparse | kMissing);
  if (!classifies) {
    step.predict = then(mean, flattened);
    return step;
  }
  for (std::size_t output = 0; output < classes.size(); ++output) {
    const Value own = estimator["classes_"];
    step.classes.push_back(labels(classes.size() == 1 ? own : own.item(output)));
    if (std::ssize(step.classes.back()) != classes[output])
      invalid("its classes are not its trees'");
  }
  step.predict_proba = mean;
  step.predict = then(mean, [all = share(step.classes)](const Table& scores) {
    return best_of_each(scores, *all);
  });
  return step;
}

template <bool Classifies>
Step tree(Lowering& /*lowering*/, const Value& estimator) {
  return mean_of_trees(estimator, {estimator}, Classifies);
}

template <bool Classifies>
Step forest(Lowering& /*lowering*/, const Value& estimator) {
  return mean_of_trees(estimator, estimator["estimators_"].items(), Classifies);
}

/// The depth at which a search among so many points ends, on average.
double usual_depth(double points) {
  if (points <= 2) return points == 2 ? 1 : 0;
  return 2 * (std::log(points - 1) + std::numbers::egamma) - 2 * (points - 1) / points;
}

Step isolation_forest(Lowering& /*lowering*/, const Value& estimator) {
  const std::vector<Value> members = estimator["estimators_"].items();
  const std::size_t features = whole(estimator["n_features_in_"]);
  const bool has_subsets = whole(estimator["_max_features"]) != features;
  ForestBuilder builder(features, 1, kSklearnTrees, estimator.ledger());
  reserve_for(builder, members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Value tree = tree_of(members[i]);
    const std::size_t nodes = whole(tree["node_count"]);
    const Numbers depths = numbers(estimator["_decision_path_lengths"].item(i), nodes);
    const Numbers beyond = numbers(estimator["_average_path_length_per_tree"].item(i), nodes);
    const Positions subset =
        has_subsets ? positions(estimator["estimators_features_"].item(i), features) : Positions();
    add_sklearn_tree(builder, tree, 0, 1, subset, [&](std::int64_t node, std::span<double> leaf) {
      leaf[0] = depths[node] + beyond[node] - 1;
    });
  }
  const double usual = double(members.size()) * usual_depth(real(estimator["_max_samples"]));
  Step step(features, kAnyNumbers);
  step.score_samples = [forest = share(Forest(builder.finish())), usual](const Table& rows) {
    for (std::size_t row = 0; rows.form == Table::Form::Sparse && row < rows.rows; ++row) {
      // scikit-learn's sparse trees take no notice of where a missing value should go.
      for_each_stored(rows, row, [&](std::size_t column, double it) {
        if (std::isnan(it))
          throw BadCell(row, column, it, "IsolationForest takes missing values only in dense rows");
      });
    }
    const auto score = [=](double depth) { return -std::pow(2, usual == 0 ? -1 : -depth / usual); };
    return flattened(mapped(forest->sum(rows), score));
  };
  const double offset = real(estimator["offset_"]);
  step.decision_function = then_each(step.score_samples, [=](double it) { return it - offset; });
  const bool is_old = class_of(estimator) == "ThresholdIsolationForest";
  const double least = is_old ? real(estimator["threshold_"]) : 0;
  step.predict =
      then(then_each(step.decision_function, [=](double it) { return it - least; }), inliers);
  return step;
}

}  // namespace

Rules forest_rules() {
  return {{"DecisionTreeClassifier ExtraTreeClassifier", tree<true>},
          {"DecisionTreeRegressor ExtraTreeRegressor", tree<false>},
          {"RandomForestClassifier ExtraTreesClassifier", forest<true>},
          {"RandomForestRegressor ExtraTreesRegressor", forest<false>},
          {"IsolationForest ThresholdIsolationForest", isolation_forest}};
}

}  // namespace firkin::predict
