#include <algorithm>
#include <numeric>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

using Numbers = std::vector<std::int64_t>;

/// The encoder of integers numbered one column for each value up to each feature's greatest, and
/// then perhaps kept only the active ones.
Part categories_of_integers(const Part& encoder) {
  const Numbers counts = encoder["n_values_"].integers();
  const bool only_active = encoder["n_values"].is("auto");
  const Numbers active = only_active ? encoder["active_features_"].integers() : Numbers();
  if (!std::ranges::is_sorted(active)) invalid("its active features are out of order");
  std::vector<Given> categories;
  std::int64_t first = 0;
  for (const std::int64_t count : counts) {
    if (count < 0 || count > INT64_MAX - first) invalid("a feature has {} values", count);
    Numbers values;
    if (only_active) {
      values.assign(std::ranges::lower_bound(active, first),
                    std::ranges::lower_bound(active, first + count));
      for (std::int64_t& value : values) value -= first;
    } else {
      if (count > INT32_MAX) invalid("a feature has {} columns", count);
      encoder.value().ledger().charge(static_cast<std::uint64_t>(count) * sizeof(count));
      values.resize(static_cast<std::size_t>(count));
      std::iota(values.begin(), values.end(), 0);
    }
    categories.emplace_back(encoder.make().integers(values));
    first += count;
  }
  return encoder.make().list(categories);
}

bool encodes_integers(const Part& encoder) {
  if (encoder.saved_by() < Release{0, 20}) return true;
  if (const auto legacy = encoder.find("_legacy_mode")) return legacy->truth();
  return !encoder.get("n_values").is_any({none, "auto"}) ||
         !encoder.get("categorical_features").is_any({none, "all"});
}

/// 0.20 and 0.21 had both encoders in one class.
void separate_integer_encoder(const Part& encoder) {
  if (encodes_integers(encoder)) {
    encoder.rename("_n_values_", "n_values_");
    encoder.rename("_feature_indices_", "feature_indices_");
    encoder.rename("_active_features_", "active_features_");
    if (encoder.get("n_values").is_none()) encoder.set("n_values", "auto");
    if (encoder.get("categorical_features").is_none()) encoder.set("categorical_features", "all");
    if (encoder.has("n_values_")) {
      encoder.set("categories_", categories_of_integers(encoder));
      encoder.set("drop_idx_", none);
    }
    if (encoder.saved_by() >= Release{0, 20}) encoder.set("_casts_rest", true);
    encoder.keep_as("IntegerOneHotEncoder");
  } else {
    encoder.drop("n_values categorical_features");
  }
  encoder.drop("_legacy_mode _n_values _categories _categorical_features");
}

void count_inputs(const Part& encoder) {
  // An encoder of some of the columns does not know how many others there are.
  const Part selected = encoder.get("categorical_features");
  if (!encoder.has("categories_") || !selected.is_any({none, "all"})) return;
  encoder.set_default("n_features_in_", encoder["categories_"].size());
}

void count_outputs(const Part& encoder) {
  if (!encoder.has("categories_")) return;
  const Part dropped = encoder.get("drop_idx_");
  std::vector<Given> widths;
  for (const Part& categories : encoder["categories_"].items()) {
    const bool drops = !dropped.is_none() && !dropped.item(widths.size()).is_none();
    widths.emplace_back(categories.size() - (drops ? 1 : 0));
  }
  encoder.set("drop_idx_", dropped);
  encoder.set("_n_features_outs", encoder.make().list(widths));
  encoder.set("_infrequent_enabled", false);
}

/// `drop_idx_` used to count the categories after the infrequent ones were grouped.
void separate_drop_indexes(const Part& encoder) {
  if (!encoder.has("drop_idx_") || encoder.has("_drop_idx_after_grouping")) return;
  const Part grouped = encoder["drop_idx_"];
  encoder.set("_drop_idx_after_grouping", grouped);
  if (grouped.is_none() || !encoder.get("_infrequent_enabled").truth()) return;
  std::vector<Given> ungrouped;
  for (const Part& index : grouped.items()) {
    const Part mapping = encoder["_default_to_infrequent_mappings"].item(ungrouped.size());
    if (index.is_none() || mapping.is_none()) {
      ungrouped.emplace_back(index);
    } else {
      const Numbers groups = mapping.integers();
      ungrouped.emplace_back(std::ranges::find(groups, index.integer()) - groups.begin());
    }
  }
  encoder.set("drop_idx_", encoder.make().objects(ungrouped));
}

void use_sparse_output(const Part& encoder) {
  const auto sparse = encoder.find("sparse");
  if (!sparse || sparse->is("deprecated")) return;
  // Once fitted, 1.2 and 1.3 go by sparse_output alone.
  if (!encoder.has("sparse_output") || !encoder.has("categories_")) {
    encoder.set("sparse_output", sparse->truth());
  }
  encoder.set("sparse", "deprecated");
}

/// In 1.6 and 1.7, "warn" encoded an unknown category as zeros even beside infrequent ones.
Edit spelling_out_warn(const char* meaning, bool only_if_grouping) {
  return [=](const Part& encoder) {
    const bool groups =
        !encoder.get("min_frequency").is_none() || !encoder.get("max_categories").is_none();
    if (!encoder.get("handle_unknown").is("warn") || (only_if_grouping && !groups)) return;
    encoder.set("handle_unknown", meaning);
    encoder.note(fmt::format("handle_unknown is now '{}', which encodes as 'warn' did", meaning));
  };
}

void one_hot(Steps& steps) {
  steps.compat({"firkin.compat.encoders", "IntegerOneHotEncoder", "sklearn.preprocessing._encoders",
                "OneHotEncoder",
                "the encoding of integers, with n_values and categorical_features"});
  steps.at({0, 20}, "OneHotEncoder").adds("categories", none);
  steps.at({0, 21}, "OneHotEncoder").adds("drop", none);
  steps.at({0, 22}, "OneHotEncoder")
      .up(separate_integer_encoder)
      .retires("categories", none, "auto");
  steps.at({0, 23}, "OneHotEncoder").up([](const Part& encoder) {
    const Part dropped = encoder.get("drop_idx_");
    if (dropped.kind() != Kind::Array) return;
    const Numbers indexes = dropped.integers();
    encoder.set("drop_idx_", encoder.make().objects({indexes.begin(), indexes.end()}));
  });
  steps.at({1, 1}, "OneHotEncoder")
      .adds("min_frequency", none)
      .adds("max_categories", none)
      .up(count_outputs);
  steps.at({1, 2}, "OneHotEncoder").up(use_sparse_output).adds("sparse_output", true);
  steps.at({1, 3}, "OneHotEncoder")
      .up(separate_drop_indexes)
      .adds("feature_name_combiner", "concat");
  steps.at({1, 4}, "OneHotEncoder").up(use_sparse_output).removes("sparse", "deprecated");
  steps.at({1, 6}, "OneHotEncoder").down(spelling_out_warn("ignore", false));
  steps.at({1, 8}, "OneHotEncoder")
      .up(spelling_out_warn("ignore", true))
      .down(spelling_out_warn("infrequent_if_exist", true));
}

void ordinal(Steps& steps) {
  steps.at({0, 22}, "OrdinalEncoder").drops("_categories");
  steps.at({0, 24}, "OrdinalEncoder").adds("handle_unknown", "error").adds("unknown_value", none);
  steps.at({1, 0}, "OrdinalEncoder").up([](const Part& encoder) {
    if (encoder.has("categories_")) encoder.set_default("_missing_indices", encoder.make().dict());
  });
  steps.at({1, 1}, "OrdinalEncoder").adds("encoded_missing_value", kNaN);
  steps.at({1, 3}, "OrdinalEncoder")
      .adds("min_frequency", none)
      .adds("max_categories", none)
      .up(if_fitted("categories_", "_infrequent_enabled", false));
}

void target(Steps& steps) {
  steps.at({1, 4}, "TargetEncoder").down([](const Part& encoder) {
    if (encoder.get("target_type_").is("multiclass") || encoder["target_type"].is("multiclass")) {
      encoder.refuse("it encodes a target of more than two classes, which that release cannot");
    }
  });
  steps.at({1, 9}, "TargetEncoder")
      .respells("shuffle", true, "deprecated")
      .respells("random_state", none, "deprecated")
      .down([](const Part& encoder) {
        const Part cv = encoder["cv"];
        if (cv.is_integer()) return;
        encoder.set("cv", cv.get("n_splits").is_integer() ? Given(cv["n_splits"]) : Given(5));
        encoder.note("cv is now a number of folds, which matters only to a new fit");
      });
}

}  // namespace

void encoder_steps(Steps& steps) {
  one_hot(steps);
  ordinal(steps);
  target(steps);
  steps.at({1, 0}, "OneHotEncoder OrdinalEncoder").up(count_inputs);
  steps.at({1, 2}, "OneHotEncoder OrdinalEncoder").up(collections_to_lists("categories"));
  steps.at({0, 21}, "MultiLabelBinarizer").up(if_fitted("classes_", "_cached_dict", none));
}

}  // namespace firkin::migration
