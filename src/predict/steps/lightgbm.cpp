#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "models/boosters/common.h"
#include "models/boosters/lightgbm_model.h"
#include "predict/categories.h"
#include "predict/scores.h"
#include "predict/trees/forest.h"

namespace firkin::predict {
namespace {

constexpr TreeRules kRules{.tiny = 1e-35F};

Reading reading_of(std::int32_t decision) {
  const bool missing_left = (decision & 2) != 0;
  switch (decision >> 2 & 3) {
    case 1:
      return missing_left ? Reading::ZeroLeft : Reading::ZeroRight;
    case 2:
      return missing_left ? Reading::MissingLeft : Reading::MissingRight;
    default:
      return Reading::MissingAsZero;
  }
}

void add_tree(ForestBuilder& builder, const LightgbmTree& tree, std::size_t output,
              const Numbers& leaves) {
  const Numbers thresholds = tree.splits() == 0 ? Numbers() : tree.threshold.reals();
  builder.add_tree(output, 1, tree.splits() == 0 ? ~0 : 0, [&](std::int64_t node) {
    if (node < 0) return builder.leaf(leaves.at(~node));
    const std::int32_t left = tree.left_child[node], right = tree.right_child[node];
    if (!tree.is_categorical(node)) {
      return builder.split(tree.split_feature[node], reading_of(tree.decision_type[node]),
                           thresholds.at(node), left, right);
    }
    const auto set = static_cast<std::size_t>(thresholds.at(node));
    const std::int64_t first = tree.cat_boundaries.at(set), end = tree.cat_boundaries.at(set + 1);
    std::map<std::int32_t, bool> sides;
    for (std::int64_t bit = 0; bit < std::min<std::int64_t>(32 * (end - first), INT32_MAX); ++bit) {
      if ((tree.cat_threshold.at(first + bit / 32) >> bit % 32 & 1) != 0)
        sides[std::int32_t(bit)] = false;
    }
    return builder.set_split(tree.split_feature[node], Reading::TruncatedCategory, sides,
                             {true, true}, left, right);
  });
}

struct LinearLeaf {
  /// What it gives if one of its features is missing.
  double fallback;
  double constant;
  std::vector<std::pair<std::size_t, double>> terms = {};

  double operator()(const Table& rows, std::size_t row) const {
    double sum = constant;
    for (const auto& [feature, weight] : terms) {
      const double value = kRules.read(rows.at(row, feature).number);
      if (std::isnan(value)) return fallback;
      sum += weight * value;
    }
    return sum;
  }
};

/// Each tree is given an output of its own, in which it tells its leaf.
Call linear_scores(const LightgbmModel& model, std::span<const LightgbmTree> trees,
                   Ledger& ledger) {
  ForestBuilder builder(model.features(), trees.size(), kRules, ledger);
  std::vector<LinearLeaf> leaves;
  for (const LightgbmTree& tree : trees) {
    Numbers ids;
    std::size_t term = 0;
    for (const double value : tree.leaf_value.reals()) {
      LinearLeaf leaf{value, tree.is_linear ? tree.leaf_const.at(ids.size()) : value};
      for (std::int32_t i = 0; tree.is_linear && i < tree.num_features.at(ids.size()); ++i, ++term)
        leaf.terms.emplace_back(tree.leaf_features.at(term), tree.leaf_coeff.at(term));
      ids.push_back(double(leaves.size()));
      leaves.push_back(std::move(leaf));
    }
    add_tree(builder, tree, &tree - trees.data(), ids);
  }
  return [forest = share(Forest(builder.finish())), leaves = share(std::move(leaves)),
          outputs = std::size_t(model.outputs())](const Table& rows) {
    const Table reached = forest->sum(rows);
    Table scores(rows.rows, outputs);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for_each_stored(reached, row, [&](std::size_t tree, double leaf) {
        scores[row][tree % outputs] += (*leaves)[static_cast<std::size_t>(leaf)](rows, row);
      });
    }
    return scores;
  };
}

Call scores_of(const LightgbmModel& model, std::span<const LightgbmTree> trees, Ledger& ledger) {
  if (std::ranges::any_of(trees, &LightgbmTree::is_linear))
    return linear_scores(model, trees, ledger);
  ForestBuilder builder(model.features(), model.outputs(), kRules, ledger);
  for (std::size_t i = 0; i < trees.size(); ++i)
    add_tree(builder, trees[i], i % model.outputs(), trees[i].leaf_value.reals());
  return
      [forest = share(Forest(builder.finish()))](const Table& rows) { return forest->sum(rows); };
}

Call with_objective(const Call& scores, std::string_view objective) {
  const std::vector<std::string_view> words = LightgbmField{"objective", objective}.words();
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return !words.empty() && is_among(words[0], names);
  };
  double slope = 1;
  for (const std::string_view option : words) {
    if (option.starts_with("sigmoid:"))
      slope = LightgbmField{"sigmoid", option.substr(8)}.reals().at(0);
  }
  if (is_any({"multiclass"})) return then(scores, softmax);
  if (is_any({"binary", "multiclassova", "cross_entropy", "xentropy"}))
    return then_each(scores, [=](double it) { return expit(slope * it); });
  if (is_any({"cross_entropy_lambda", "xentlambda"}))
    return then_each(scores, [](double it) { return std::log1p(std::exp(it)); });
  if (is_any({"poisson", "gamma", "tweedie"}))
    return then_each(scores, [](double it) { return std::exp(it); });
  if (is_among("sqrt", words))
    return then_each(scores, [](double it) { return it * std::abs(it); });
  return scores;
}

Labels category_labels(const nlohmann::json& list) {
  Labels all;
  for (const auto& each : list) {
    if (each.is_structured() || each.is_null()) unchecked("its categories are not numbers or text");
    all.push_back(each.is_string()         ? Label{Label::Kind::Text, each.get<std::string>()}
                  : each.is_boolean()      ? integer_label(each.get<bool>() ? 1 : 0)
                  : each.is_number_float() ? real_label(each.get<double>())
                                           : integer_label(each.get<std::int64_t>()));
  }
  return all;
}

/// Turns a frame's categories into the codes that the trees know. The model lists the categories of
/// each categorical column in turn, but does not say which columns those were.
class Recoder {
 public:
  Recoder(Lowering& lowering, const LightgbmModel& model) {
    const auto lists = nlohmann::json::parse(model.pandas_categorical(), nullptr, false);
    if (lists.is_discarded() && !model.pandas_categorical().empty())
      unchecked("its categories are not JSON");
    if (!lists.is_array()) return;
    for (const auto& list : lists) categories_.emplace_back(lowering, category_labels(list));
    for (const LightgbmField& parameter : model.parameters()) {
      if (parameter.key != "categorical_feature") continue;
      for (const auto part : std::views::split(parameter.value, ',')) {
        const auto feature = parse_number<std::int32_t>({part.begin(), part.end()});
        if (feature && *feature >= 0 && *feature < model.features()) declared_.push_back(*feature);
      }
    }
    std::ranges::sort(declared_);
  }

  bool is_needed_for(const Table& rows) const {
    return rows.form == Table::Form::Cells || (!rows.column_types.empty() && !categories_.empty());
  }

  Table operator()(const Table& rows) const {
    if (categories_.empty() || rows.rows == 0) return to_dense(rows);
    const Positions columns = columns_in(rows);
    Table coded = to_cells(rows);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto code = categories_[i].find(rows, row, columns[i]);
        coded.cells[row * rows.columns + columns[i]] = code ? double(*code) : kNan;
      }
    }
    return to_dense(coded);
  }

 private:
  Positions columns_in(const Table& rows) const {
    Positions typed;
    for (std::size_t column = 0; column < rows.column_types.size(); ++column) {
      if (rows.column_types[column] == NumberType::Category) typed.push_back(column);
    }
    if (typed.size() == categories_.size()) return typed;
    if (declared_.size() == categories_.size()) return declared_;
    throw InputError(fmt::format(
        "the model was fitted on {} categorical columns, and did not record which. Give it a frame "
        "in which just those are categorical, or an array of their codes.",
        categories_.size()));
  }

  std::vector<Categories> categories_;
  Positions declared_;
};

/// What a wrapper passes on to each prediction, and would change its answers.
void refuse_prediction_settings(const Value& wrapper) {
  const auto others = wrapper.find_set("_other_params");
  if (!others) return;
  for (const char* name : {"pred_early_stop", "predict_raw_score", "is_predict_raw_score",
                           "predict_rawscore", "predict_leaf_index", "predict_contrib"}) {
    if (truth(others->find(name))) unchecked("its parameter {} has no native form", name);
  }
}

void classify(Step& step, const Value& wrapper, const Call& raw, std::size_t outputs) {
  step.decision_function = then(raw, flattened);
  // With an objective of the user's own, all its methods give raw scores.
  if (const auto objective = wrapper.find_set("_objective");
      objective && word(*objective).empty()) {
    step.predict_proba = step.predict;
    return;
  }
  step.classes = {labels(wrapper["_le"]["classes_"])};
  if (classes_for(step.classes[0].size()) != classes_for(outputs))
    unchecked("it has {} classes and {} outputs", step.classes[0].size(), outputs);
  step.predict_proba = outputs == 1 ? then(step.predict, both_classes) : step.predict;
  step.predict = then(step.predict_proba, best_of);
}

Step lightgbm(Lowering& lowering, const Value& estimator) {
  const std::string name = class_of(estimator);
  const Value booster = name == "lightgbm.Booster" ? estimator : estimator["_Booster"];
  if (booster.is_none()) unchecked("it has no '_Booster'");
  if (class_of(booster) != "lightgbm.Booster") booster.unexpected("a booster");
  refuse_prediction_settings(estimator);
  const auto text = booster.find("_handle");
  const LightgbmModel model((text ? *text : booster["handle"]).text());
  const auto outputs = static_cast<std::size_t>(model.outputs());
  std::size_t rounds = model.trees().size() / outputs;
  if (const auto best = booster.find_set("best_iteration"); best && real(*best) > 0)
    rounds = std::min(rounds, whole(*best));

  const Call raw = [add = scores_of(model, model.trees().first(rounds * outputs), booster.ledger()),
                    recode = share(Recoder(lowering, model))](const Table& rows) {
    if (recode->is_needed_for(rows)) return add((*recode)(rows));
    // It takes an array of integers as float32.
    const bool is_cast = rows.type == NumberType::Integer && rows.column_types.empty();
    return is_cast ? add(with_type(rows, NumberType::Float32)) : add(rows);
  };
  Step step(model.features(), kAnything);
  if (model.feature_names().front() != "Column_0")
    step.inputs.names.assign(model.feature_names().begin(), model.feature_names().end());
  const auto mean = [count = double(rounds)](double sum) { return sum / count; };
  step.predict =
      then(with_objective(model.averages_rounds() ? then_each(raw, mean) : raw, model.objective()),
           flattened);
  if (name == "lightgbm.LGBMClassifier") classify(step, estimator, raw, outputs);
  return step;
}

}  // namespace

Rules lightgbm_rules() {
  return {
      {"lightgbm.Booster lightgbm.LGBMModel lightgbm.LGBMRegressor lightgbm.LGBMRanker "
       "lightgbm.LGBMClassifier",
       lightgbm}};
}

}  // namespace firkin::predict
