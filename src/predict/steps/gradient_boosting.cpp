#include <cfloat>

#include "models/tree.h"
#include "predict/steps/links.h"
#include "predict/steps/sklearn_tree.h"

namespace firkin::predict {
namespace {

/// Gives `step` the methods that follow from a booster's raw scores.
template <class Decide>
void answer_with(Step& step, const Value& estimator, const Call& raw, std::size_t outputs,
                 Decide decide) {
  const Call linked = then(raw, [link = Link(estimator["_loss"])](Table scores) {
    return link.from_scores(std::move(scores));
  });
  if (!class_of(estimator).ends_with("Classifier")) {
    step.predict = then(linked, flattened);
    return;
  }
  // A booster that saw one class still has a score for a second.
  step.classes = {class_labels(estimator)};
  if (classes_for(step.classes[0].size()) != classes_for(outputs))
    invalid("it has {} classes and {} trees in a round", step.classes[0].size(), outputs);
  step.decision_function = then(raw, flattened);
  step.predict_proba = linked;
  step.predict = then(raw, decide);
}

Call first_guess(Lowering& lowering, const Value& estimator, std::size_t outputs) {
  if (word(estimator["init_"]) == "zero")
    return [=](const Table& rows) { return Table(rows.rows, outputs); };
  const std::string name = class_of(estimator);
  const auto old_way =
      name.starts_with("FirstGuess") ? estimator.find("_first_guess") : std::nullopt;
  const std::string way = old_way ? word(*old_way) : "";
  const Step init = lowering.lower(estimator["init_"]);
  const bool is_linked = name.ends_with("Classifier") && way != "scores";
  if (!is_linked && !init.classes.empty()) unchecked("its first scores are a classifier's labels");
  const Call guess = Lowering::need(init, is_linked ? Method::PredictProba : Method::Predict);
  const bool reads_rows = !class_of(estimator["init_"]).starts_with("Dummy");
  const Call on_float32 = [=](const Table& rows) {
    return reads_rows ? guess(with_type(rows, NumberType::Float32)) : guess(rows);
  };
  if (!is_linked)
    return then(on_float32, [](Table it) { return with_type(std::move(it), NumberType::Float64); });
  const double margin = old_way ? real(estimator["_first_guess_margin"]) : DBL_EPSILON;
  return then(on_float32,
              [=, link = Link(estimator["_loss"]), centred = way != "logarithms"](
                  const Table& shares) { return link.to_scores(shares, margin, centred); });
}

Step gradient_boosting(Lowering& lowering, const Value& estimator) {
  const auto outputs = static_cast<std::size_t>(estimator["estimators_"].shape(2)[1]);
  const std::vector<Value> members = estimator["estimators_"].items();
  if (members.empty()) invalid("it has no trees");
  const auto features = static_cast<std::size_t>(TreeView::Signature(tree_of(members[0])).features);
  const double rate = real(estimator["learning_rate"]);
  ForestBuilder builder(features, outputs, kSklearnTrees, estimator.ledger());
  reserve_for(builder, members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Value tree = tree_of(members[i]);
    const Numbers values = numbers(tree["values"], whole(tree["node_count"]));
    add_sklearn_tree(
        builder, tree, i % outputs, 1, {},
        [&](std::int64_t node, std::span<double> leaf) { leaf[0] = rate * values[node]; });
  }
  const Call raw = [forest = share(Forest(builder.finish())),
                    start = first_guess(lowering, estimator, outputs)](const Table& rows) {
    return forest->add(rows, start(rows));
  };
  Step step(features, kSparse);
  answer_with(step, estimator, raw, outputs, [](Table scores) {
    return scores.columns == 1 ? above(std::move(scores), -DBL_TRUE_MIN) : best_of(scores);
  });
  return step;
}

/// `known` has the categories that each feature had in training.
void add_histogram_tree(ForestBuilder& builder, const Value& predictor, std::size_t output,
                        const std::function<const Positions&(std::size_t)>& known) {
  constexpr std::size_t kWords = 8;
  class_of(predictor);
  const HistogramTreeView view(predictor);
  const Elements& nodes = view.nodes();
  const auto value = nodes.field<double>("value", "<f8");
  const auto threshold = nodes.field<double>("num_threshold", "<f8");
  const auto missing_left = nodes.field<std::uint8_t>("missing_go_to_left", "|u1");
  const auto left = nodes.field<std::uint32_t>("left", "<u4");
  const auto right = nodes.field<std::uint32_t>("right", "<u4");
  const auto is_leaf = nodes.field<std::uint8_t>("is_leaf", "|u1");
  const auto is_categorical = nodes.field<std::uint8_t>("is_categorical", "|u1");
  const auto set = nodes.field<std::uint32_t>("bitset_idx", "<u4");
  const Positions words = positions(predictor["raw_left_cat_bitsets"], 1ULL << 32);
  builder.add_tree(output, 1, 0, [&](std::int64_t node) {
    if (is_leaf[node] != 0) return builder.leaf(value[node]);
    const auto feature = static_cast<std::size_t>(view.feature(node));
    const bool missing_right = missing_left[node] == 0;
    if (is_categorical[node] == 0) {
      return builder.split(feature, missing_right ? Reading::MissingRight : Reading::MissingLeft,
                           threshold[node], left[node], right[node]);
    }
    std::map<std::int32_t, bool> sides;
    for (const std::size_t category : known(feature)) sides[std::int32_t(category)] = true;
    for (std::size_t bit = 0; bit < 32 * kWords; ++bit) {
      if ((words[set[node] * kWords + bit / 32] >> bit % 32 & 1) != 0)
        sides[std::int32_t(bit)] = false;
    }
    return builder.set_split(feature, Reading::Category, sides, {missing_right, missing_right},
                             left[node], right[node]);
  });
}

Step histogram_boosting(Lowering& lowering, const Value& estimator) {
  const Value thresholds = estimator["_bin_mapper"]["bin_thresholds_"];
  const Numbers baseline = numbers(estimator["_baseline_prediction"]);
  std::map<std::size_t, Positions> categories;
  const auto known = [&](std::size_t feature) -> const Positions& {
    if (!categories.contains(feature))
      categories[feature] = positions(thresholds.item(feature), 256);
    return categories[feature];
  };
  ForestBuilder builder(thresholds.item_count(), baseline.size(), {}, estimator.ledger());
  for (const Value& round : estimator["_predictors"].items()) {
    std::size_t output = 0;
    for (const Value& tree : round.items()) add_histogram_tree(builder, tree, output++, known);
  }
  Step step(thresholds.item_count(), kAnyNumbers);
  Call raw = [forest = share(Forest(builder.finish())), baseline](const Table& rows) {
    return rows.form == Table::Form::Cells ? forest->add(to_dense(rows), baseline)
                                           : forest->add(rows, baseline);
  };
  if (const auto encoder = estimator.find_set("_preprocessor")) {
    raw = [encode = Lowering::need(lowering.lower(*encoder), Method::Transform),
           raw](const Table& rows) { return on_derived(raw, encode(rows)); };
    step.takes = kAnything;
  }
  answer_with(step, estimator, raw, baseline.size(), decided);
  return step;
}

}  // namespace

Rules gradient_boosting_rules() {
  return {
      {"GradientBoostingClassifier GradientBoostingRegressor FirstGuessGradientBoostingClassifier",
       gradient_boosting},
      {"HistGradientBoostingClassifier HistGradientBoostingRegressor", histogram_boosting}};
}

}  // namespace firkin::predict
