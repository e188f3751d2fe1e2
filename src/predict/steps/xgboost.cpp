#include <algorithm>

#include "models/boosters/common.h"
#include "models/boosters/xgboost_model.h"
#include "predict/categories.h"
#include "predict/scores.h"
#include "predict/text/unicode.h"
#include "predict/trees/forest.h"

namespace firkin::predict {
namespace {

enum class Objective : std::uint8_t {
  Plain,
  Logistic,
  Exponential,
  Hinge,
  Softprob,
  Softmax,
  Sorted
};

Objective objective_of(const XgboostModel& model) {
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return is_among(model.objective(), names);
  };
  if (is_any({"binary:logistic", "reg:logistic"})) return Objective::Logistic;
  if (is_any({"count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"}))
    return Objective::Exponential;
  if (is_any({"binary:hinge"})) return Objective::Hinge;
  if (is_any({"multi:softprob"})) return Objective::Softprob;
  if (is_any({"multi:softmax"})) return Objective::Softmax;
  if (is_any({"reg:quantileerror"}) && model.version() >= std::array<std::int64_t, 3>{3, 4, 0})
    return Objective::Sorted;
  if (!is_any({"reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror",
               "reg:absoluteerror", "reg:quantileerror", "binary:logitraw", "rank:ndcg",
               "rank:pairwise", "rank:map"})) {
    unchecked("its objective {} has no native form", excerpt(model.objective()));
  }
  return Objective::Plain;
}

Numbers intercepts(const XgboostModel& model, Objective objective) {
  Numbers margins;
  for (std::int32_t output = 0; output < model.outputs(); ++output) {
    float base = model.base_score()[model.base_score().size() == 1 ? 0 : output];
    if (objective == Objective::Logistic)
      base = -std::log(1 / std::clamp(base, 1e-6F, 1 - 1e-6F) - 1);
    if (objective == Objective::Exponential) base = std::log(base);
    margins.push_back(base);
  }
  return margins;
}

Table answers(Table margins, Objective objective) {
  switch (objective) {
    case Objective::Logistic:
      return mapped(std::move(margins),
                    [](float it) { return 1 / (std::exp(std::min(-it, 88.7F)) + 1); });
    case Objective::Exponential:
      return mapped(std::move(margins), [](double it) { return std::exp(it); });
    case Objective::Hinge:
      return with_type(above(std::move(margins), 0), NumberType::Float32);
    case Objective::Softprob:
      return softmax(std::move(margins));
    case Objective::Softmax:
      return with_type(best_of(margins), NumberType::Float32);
    case Objective::Sorted:
      for (std::size_t row = 0; row < margins.rows; ++row)
        std::ranges::sort(margins[row], {}, [](double it) { return threshold_key(it); });
      return margins;
    default:
      return margins;
  }
}

void add_tree(ForestBuilder& builder, const XgboostTree& tree, std::size_t output, float weight) {
  std::map<std::int64_t, std::size_t> sets;
  for (std::size_t i = 0; i < tree.categories_nodes.size(); ++i) sets[tree.categories_nodes[i]] = i;
  Numbers leaf(tree.leaf_size);
  builder.add_tree(output, leaf.size(), 0, [&](std::int64_t node) {
    const std::int32_t left = tree.left_children[node], right = tree.right_children[node];
    if (tree.is_leaf(node)) {
      for (std::size_t i = 0; i < leaf.size(); ++i) {
        leaf[i] =
            weight * (leaf.size() == 1            ? tree.split_conditions[node]
                      : tree.leaf_weights.empty() ? tree.base_weights[node * leaf.size() + i]
                                                  : tree.leaf_weights[right * leaf.size() + i]);
      }
      return builder.leaf(leaf);
    }
    const bool missing_right = tree.default_left[node] == 0;
    const auto set = sets.find(node);
    if (set == sets.end()) {
      // Its rows go left if they are below the threshold.
      const float threshold = tree.split_conditions[node];
      return builder.split(
          tree.split_indices[node], missing_right ? Reading::MissingRight : Reading::MissingLeft,
          threshold == -INFINITY ? kNan : std::nextafter(threshold, -INFINITY), left, right);
    }
    std::map<std::int32_t, bool> sides;
    for (std::int64_t i = 0; i < tree.categories_sizes[set->second]; ++i)
      sides[tree.categories[tree.categories_segments[set->second] + i]] = true;
    return builder.set_split(tree.split_indices[node], Reading::Category, sides,
                             {missing_right, false}, left, right);
  });
}

/// The trees up to the best round, if early stopping chose one.
std::size_t trees_to_use(const XgboostModel& model, const UbjsonValue& learner) {
  const UbjsonValue* best = learner.at("attributes").find("best_iteration");
  if (best == nullptr) return model.trees().size();
  const std::size_t rounds = best->count() + std::size_t{1};
  if (!model.round_starts().empty())
    return model.round_starts()[std::min(rounds, model.round_starts().size() - 1)];
  const UbjsonValue& booster = learner.at("gradient_booster");
  const UbjsonValue& forest = (booster.find("gbtree") ? booster.at("gbtree") : booster).at("model");
  const std::size_t parallel = forest.at("gbtree_model_param").at("num_parallel_tree").count();
  return std::min(rounds * parallel * model.outputs(), model.trees().size());
}

Call linear_margins(const XgboostModel& model, const TreeRules& rules, Numbers start) {
  std::vector<float> weights(model.linear_weights().size());
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = model.linear_weights()[i];
  return [=, weights = share(std::move(weights)), start = std::move(start)](const Table& rows) {
    Table margins(rows.rows, start.size());
    for (std::size_t i = 0; i < margins.values.size(); ++i) {
      const std::size_t output = i % start.size();
      float sum = (*weights)[rows.columns * start.size() + output] + float(start[output]);
      for_each_stored(rows, i / start.size(), [&](std::size_t feature, double value) {
        const auto read = static_cast<float>(rules.read(value));
        if (!std::isnan(read)) sum += read * (*weights)[feature * start.size() + output];
      });
      margins.values[i] = sum;
    }
    return margins;
  };
}

Labels category_labels(const XgboostCategories& found, const XgboostModel& model) {
  Labels all;
  const std::string_view bytes = as_text(found.values);
  for (std::size_t i = 0; i < found.size; ++i) {
    if (found.offsets.empty()) {
      const std::size_t size = bytes.size() / found.size;
      std::uint64_t bits = 0;
      std::memcpy(&bits, bytes.data() + i * size, size);
      bits = __builtin_bswap64(bits);
      const auto unused = static_cast<int>(64 - 8 * size);
      all.push_back(integer_label(found.is_unsigned ? std::int64_t(bits >> unused)
                                                    : std::int64_t(bits) >> unused));
    } else {
      all.push_back(
          {Label::Kind::Text,
           std::string(bytes.substr(found.offsets[i], found.offsets[i + 1] - found.offsets[i]))});
    }
  }
  if (!found.offsets.empty() && !is_ascii(bytes) &&
      model.version() < std::array<std::int64_t, 3>{3, 4, 0})
    unchecked("XGBoost before 3.4 cuts short the names of categories that are not ASCII");
  return all;
}

/// Turns a frame's categories into the codes that the trees know.
class Recoder {
 public:
  Recoder(Lowering& lowering, const XgboostModel& model, const UbjsonValue& learner,
          bool is_named) {
    std::size_t feature = 0;
    const UbjsonValue* types = learner.find("feature_types");
    if (types == nullptr || types->size() != static_cast<std::size_t>(model.features())) return;
    for (const UbjsonValue& type : types->items()) {
      if (!model.categories().empty() && model.categories()[feature].size != 0) {
        known_.emplace(feature,
                       Categories(lowering, category_labels(model.categories()[feature], model)));
      } else if (type.string() == "c" && is_named) {
        unrecorded_.push_back(feature);
      }
      ++feature;
    }
  }

  bool is_needed_for(const Table& rows) const {
    return rows.form == Table::Form::Cells ||
           (!rows.column_types.empty() && !(known_.empty() && unrecorded_.empty()));
  }

  Table operator()(const Table& rows) const {
    if (known_.empty() && unrecorded_.empty()) return to_dense(rows);
    Table coded = to_cells(rows);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      Cell* cells = &coded.cells[row * rows.columns];
      for (const auto& [feature, categories] : known_) {
        if (is_missing(cells[feature])) continue;
        const auto code = categories.find(rows, row, feature);
        if (!code) Categories::unknown(rows, row, feature);
        cells[feature] = double(*code);
      }
      for (const std::size_t feature : unrecorded_) {
        if (is_missing(cells[feature])) continue;
        if (cells[feature].code < 0) {
          throw BadCell(
              row, feature, cells[feature],
              "the model has no record of its categories, as XGBoost kept none before 3.1. Give it "
              "a "
              "frame with the categorical columns of training, or an array of their codes");
        }
        cells[feature] = double(cells[feature].code);
      }
    }
    return to_dense(coded);
  }

 private:
  std::map<std::size_t, Categories> known_;
  Positions unrecorded_;
};

/// A step whose `decision_function` gives the margins.
Step margins_of(Lowering& lowering, const Value& booster, const XgboostModel& model, double missing,
                bool stops_at_best) {
  const UbjsonValue& learner = model.document().at("Model").at("learner");
  Step step(model.features(), kAnything);
  if (const UbjsonValue* names = learner.find("feature_names")) {
    for (const UbjsonValue& name : names->items()) step.inputs.names.emplace_back(name.string());
  }
  const TreeRules rules{true, true, kNan, 0, static_cast<float>(missing)};
  const Numbers start = intercepts(model, objective_of(model));
  Call add;
  if (model.linear_weights().empty()) {
    ForestBuilder builder(model.features(), start.size(), rules, booster.ledger());
    const std::size_t count = stops_at_best ? trees_to_use(model, learner) : model.trees().size();
    for (std::size_t i = 0; i < count; ++i) {
      const float weight = model.tree_weights().empty() ? 1 : model.tree_weights()[i];
      add_tree(builder, model.trees()[i], model.tree_outputs()[i], weight);
    }
    add = [forest = share(Forest(builder.finish())), start](const Table& rows) {
      return forest->add(rows, start);
    };
  } else {
    add = linear_margins(model, rules, start);
  }
  const auto recode = share(Recoder(lowering, model, learner, !step.inputs.names.empty()));
  step.decision_function = [=](const Table& rows) {
    return with_type(recode->is_needed_for(rows) ? add((*recode)(rows)) : add(rows),
                     NumberType::Float32);
  };
  return step;
}

void classify(Step& step, const Value& wrapper, const Call& margins, Objective objective,
              std::size_t outputs) {
  const bool is_multiclass = objective == Objective::Softmax || objective == Objective::Softprob;
  const std::size_t classes = whole(wrapper["n_classes_"]);
  if (is_multiclass ? classes != outputs : classes > 2)
    unchecked("it has {} classes and {} outputs", classes, outputs);
  if (is_multiclass) {
    step.predict_proba = then(margins, softmax);
  } else {
    step.predict_proba = outputs == 1 ? then(step.predict, both_classes) : step.predict;
  }
  if (objective == Objective::Softprob && classes != 2) {
    step.predict = then(step.predict, best_of);
  } else if (objective == Objective::Softmax) {
    step.predict = then(margins, best_of);
  } else {
    step.predict = then(step.predict, [](Table shares) { return above(std::move(shares), 0.5); });
    // Several outputs of two classes are flags, and not positions among labels.
    if (outputs != 1) return;
  }
  const auto own = wrapper.find_set("_labels");
  step.classes = {own ? labels(*own) : counting_labels(classes_for(outputs))};
  if (step.classes[0].size() != classes_for(outputs)) invalid("its labels are not its classes");
}

Step xgboost(Lowering& lowering, const Value& estimator) {
  const std::string name = class_of(estimator);
  const bool is_wrapper = name != "xgboost.Booster";
  const Value booster = is_wrapper ? estimator["_Booster"] : estimator;
  if (class_of(booster) != "xgboost.Booster") booster.unexpected("a booster");
  const XgboostModel model(as_bytes(booster["snapshot"].text()));
  const auto missing = is_wrapper ? estimator.find_set("missing") : std::nullopt;
  Step step = margins_of(lowering, booster, model, missing ? real(*missing) : kNan, is_wrapper);
  const Call margins = std::exchange(step.decision_function, nullptr);
  const Objective objective = objective_of(model);
  step.predict =
      then(margins, [=](Table it) { return flattened(answers(std::move(it), objective)); });
  if (name.ends_with("Classifier")) classify(step, estimator, margins, objective, model.outputs());
  return step;
}

}  // namespace

Rules xgboost_rules() {
  return {
      {"xgboost.Booster xgboost.XGBModel xgboost.XGBRegressor xgboost.XGBRFRegressor "
       "xgboost.XGBRanker xgboost.XGBClassifier xgboost.XGBRFClassifier LabelledXGBClassifier "
       "LabelledXGBRFClassifier",
       xgboost}};
}

}  // namespace firkin::predict
