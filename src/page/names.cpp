#include "page/names.h"

#include <cmath>

#include "graph/parsing.h"
#include "graph/text.h"
#include "page/parts.h"
#include "predict/reading.h"

namespace firkin::page {
namespace {

constexpr std::size_t kMostNames = 20'000;
constexpr int kDeepest = 8;

/// Their output has the columns of their input.
constexpr std::array kKeepNames{"Binarizer",           "MaxAbsScaler",   "MinMaxScaler",
                                "Normalizer",          "OrdinalEncoder", "PowerTransformer",
                                "QuantileTransformer", "RobustScaler",   "StandardScaler"};

Names labels_in(const Value& list) {
  Names names;
  if (list.is_array() && std::size_t(list.size()) > kMostNames) return names;
  for (const Label& label : predict::labels(list)) names.push_back(printable(label.text, 40));
  return names;
}

Names of_imputer(const Value& imputer, const Names& inputs) {
  const Value filling = imputer["statistics_"];
  // It drops a column that it has no value for, and may add others.
  const bool drops =
      filling.kind() == Kind::Array &&
      std::ranges::any_of(predict::numbers(filling), [](double it) { return std::isnan(it); });
  return drops || imputer.find_set("indicator_") ? Names() : inputs;
}

Names of_encoder(const Value& encoder, const Names& inputs) {
  const std::vector<Value> columns = encoder["categories_"].items();
  if (columns.size() != inputs.size() || predict::truth(encoder.find("_infrequent_enabled")))
    return {};
  const auto dropped = encoder.find_set("drop_idx_");
  Names names;
  for (std::size_t i = 0; i < columns.size() && names.size() < kMostNames; ++i) {
    const bool drops = dropped && !dropped->item(i).is_none();
    const Names categories = labels_in(columns[i]);
    for (std::size_t k = 0; k < categories.size(); ++k) {
      if (!drops || std::int64_t(k) != dropped->item(i).integer())
        names.push_back(printable(inputs[i] + " = " + categories[k], 80));
    }
  }
  return names;
}

Names of_columns(const Value& model, const Names& inputs, int depth) {
  Names names;
  for (const Value& entry : model["transformers_"].items()) {
    const std::string_view label = entry.item(0).text();
    const Value range = model["output_indices_"][label].args();
    const auto width = static_cast<std::size_t>(range.item(1).integer()) - range.item(0).integer();
    if (width > kMostNames - names.size()) return {};
    Names taken;
    for (const std::size_t column :
         predict::positions(model["_transformer_to_input_indices"][label], inputs.size()))
      taken.push_back(inputs[column]);
    const Names own = output_names(entry.item(1), taken, depth + 1);
    for (std::size_t i = 0; i < width; ++i)
      names.push_back(own.size() == width ? own[i]
                                          : fmt::format("{}[{}]", printable(label, 40), i));
  }
  return names;
}

Names outputs_of(const Value& step, Names names, int depth) {
  if (step.is_none() || step.is_text("passthrough")) return names;
  const std::string_view name = step.class_name();
  if (name.empty() || depth > kDeepest) return {};
  step.ledger().charge(64 * (names.size() + 1));
  names = input_names(step, std::move(names));
  if (name == "Pipeline") {
    for (const Value& each : step["steps"].items())
      names = output_names(each.item(1), std::move(names), depth + 1);
    return names;
  }
  if (names.empty() || is_among(name, kKeepNames)) return names;
  if (name == "FunctionTransformer") return step.find_set("func") ? Names() : names;
  if (name == "SimpleImputer") return of_imputer(step, names);
  if (name == "OneHotEncoder") return of_encoder(step, names);
  return name == "ColumnTransformer" ? of_columns(step, names, depth) : Names();
}

}  // namespace

Names names_in(const Value& holder, const char* attribute) {
  Names names;
  attempt([&] {
    if (const auto found = holder.find_set(attribute)) names = labels_in(*found);
  });
  return names;
}

Names input_names(const Value& estimator, Names given) {
  if (Names own = names_in(estimator, "feature_names_in_"); !own.empty()) return own;
  attempt([&] {
    const auto width = estimator.find_set("n_features_in_");
    if (width && width->integer() != std::ssize(given)) given.clear();
  });
  return given;
}

Names output_names(const Value& transformer, Names given, int depth) {
  Names names;
  attempt([&] { names = outputs_of(transformer, std::move(given), depth); });
  return names;
}

}  // namespace firkin::page
