#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

/// What took the place of a splitter in `sklearn.cross_validation`, which was bound to its data.
struct Successor {
  std::string_view old_name;
  std::string_view name;
  /// The attributes that carry over.
  std::string_view kept;
};

constexpr std::string_view kFolds = "n_splits shuffle random_state";
constexpr std::string_view kShuffles = "n_splits test_size train_size random_state";
constexpr Successor kSuccessors[]{
    {"KFold", "KFold", kFolds},
    {"StratifiedKFold", "StratifiedKFold", kFolds},
    {"LabelKFold", "GroupKFold", kFolds},
    {"ShuffleSplit", "ShuffleSplit", kShuffles},
    {"StratifiedShuffleSplit", "StratifiedShuffleSplit", kShuffles},
    {"LabelShuffleSplit", "GroupShuffleSplit", kShuffles},
    {"LeaveOneOut", "LeaveOneOut", ""},
    {"LeavePOut", "LeavePOut", "p"},
    {"LeaveOneLabelOut", "LeaveOneGroupOut", ""},
    {"LeavePLabelOut", "LeavePGroupsOut", "n_groups"},
    {"PredefinedSplit", "PredefinedSplit", "test_fold unique_folds"},
};

Edit unbinding(const Successor& successor) {
  return [&successor](const Part& splitter) {
    if (!splitter.dotted_name().starts_with("sklearn.cross_validation.")) return;
    splitter.rename("n_folds", "n_splits");
    splitter.rename("n_iter", "n_splits");
    copying("p", "n_groups")(splitter);
    Entries kept;
    for (const std::string_view name : words_of(successor.kept)) {
      kept.emplace_back(std::string(name), splitter[name]);
    }
    splitter.set_slot(ObjectNode::kState, splitter.make().dict(kept));
    splitter.become("sklearn.model_selection._split", successor.name);
    if (successor.old_name != successor.name) {
      splitter.note(
          fmt::format("it is now a {}: pass its labels to fit as groups", successor.name));
    }
  };
}

Edit fixing_test_size(double share) {
  return [=](const Part& splitter) {
    if (splitter["test_size"].is("default")) splitter.set("test_size", share);
    splitter.set_default("_default_test_size", share);
  };
}

}  // namespace

void splitter_steps(Steps& steps) {
  for (const Successor& successor : kSuccessors) {
    steps.at({0, 20}, successor.old_name).up(unbinding(successor));
  }
  steps.at({0, 19}, "TimeSeriesSplit").adds("max_train_size", none);
  steps.at({0, 21}, "ShuffleSplit StratifiedShuffleSplit").up(fixing_test_size(0.1));
  steps.at({0, 21}, "GroupShuffleSplit").up(fixing_test_size(0.2));
  steps.at({0, 24}, "TimeSeriesSplit").adds("test_size", none).adds("gap", 0);
  steps.at({1, 6}, "GroupKFold").down(replacing_for_fit("shuffle", true, false));
}

}  // namespace firkin::migration
