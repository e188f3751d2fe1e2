#include "migrate/sklearn/predictors/edits.h"

#include <cmath>

namespace firkin::migration::predictors {
namespace {

/// Nothing for the layouts that do not tell, since a model works without the count.
std::optional<std::int64_t> last_extent(const Part& held) {
  if (held.is_object() && held.has("_shape")) return matrix_shape(held)[1];
  if (held.kind() != Kind::Array || held.shape().empty()) return std::nullopt;
  return held.shape().back();
}

void tighten_spellings(const Part& object) {
  for (const std::string_view name :
       words_of("max_iter n_iter n_alphas max_trials n_restarts_optimizer n_components")) {
    const Part held = object.get(name);
    if (!held.is_number() || held.is_integer()) continue;
    const double count = held.number();
    if (std::abs(count) < 1e15) object.set(name, static_cast<std::int64_t>(std::ceil(count)));
  }
  for (const std::string_view name :
       words_of("fit_intercept copy_X warm_start positive dual fit_prior normalize_y")) {
    const Part held = object.get(name);
    if (held.kind() == Kind::Int || (held.is_none() && object.has(name))) {
      object.set(name, held.truth());
    }
  }
  if (object.get("class_weight").is("auto")) object.set("class_weight", "balanced");
}

}  // namespace

std::int64_t class_count(const Part& classifier) {
  const Part classes = classifier.get("classes_");
  return classes.is_none() ? 0 : classes.size();
}

void declare_pinned(Steps& steps, const std::string& compat_module, const std::string& module,
                    const std::string& base, const std::string& keeps) {
  steps.compat(
      {"firkin.compat." + compat_module, "Pinned" + base, "sklearn." + module, base, keeps});
}

void changes_answers(Steps& steps, Release release, const std::string& base, Test affected) {
  const Edit pin = [base, affected = std::move(affected)](const Part& object) {
    if (object.has("_answers_as") || !affected(object)) return;
    const Release saved = object.saved_by();
    object.keep_as("Pinned" + base);
    object.set("_answers_as", object.make().tuple({saved.series, saved.feature}));
  };
  steps.at(release, base).up(pin).down(pin);
}

void basics(Steps& steps, std::string_view classes, const std::string& source) {
  steps.at({1, 0}, classes).up([source](const Part& object) {
    const auto count = last_extent(object.get(source));
    if (count && object.get("n_features_in_").is_none()) object.set("n_features_in_", *count);
  });
  steps.at({1, 2}, classes).up(tighten_spellings);
}

Edit taking_feature_count(const std::string& member) {
  return [member](const Part& object) {
    Part held = object.get(member);
    if (held.is_list() && held.size() > 0) held = held.item(0);
    if (!held.is_object() || object.has("n_features_in_")) return;
    const Part count = held.get("n_features_in_");
    if (count.is_integer()) object.set("n_features_in_", count);
  };
}

void renames_parameter(Steps& steps, std::string_view classes, const std::string& from,
                       const std::string& to, Release since, Release until) {
  const auto uses_old_name = [from](const Part& object) {
    return object.has(from) && !object[from].is("deprecated");
  };
  const Edit mark_deprecated = [from](const Part& object) { object.set(from, "deprecated"); };
  steps.at(since, classes)
      .up([=](const Part& object) { object.rename(from, to); })
      .up(mark_deprecated)
      .down([=](const Part& object) {
        uses_old_name(object) ? object.drop(to) : object.rename(to, from);
      });
  steps.at(until, classes)
      .up([=](const Part& object) {
        if (uses_old_name(object)) object.rename(from, to);
      })
      .removes(from, "deprecated");
}

bool is_normalized(const Part& model) {
  const Part normalize = model.get("normalize");
  return !normalize.is("deprecated") && normalize.truth();
}

void drop_normalize(const Part& model) {
  if (is_normalized(model) && model.get("fit_intercept").truth()) {
    model.note("normalize=True was dropped, so a new fit needs its features scaled");
  }
  model.drop("normalize _normalize");
}

void name_solver(const Part& model) {
  if (model.get("solver").is_any({"auto", "newton-cd", "newton-cd-gram"})) {
    const Part share = model.get("l1_ratio");
    model.set("solver", share.is_number() && share.number() > 0 ? "saga" : "lbfgs");
  }
  model.drop("solver_");
}

void keeps_three_folds(Steps& steps, std::string_view classes) {
  steps.at({0, 22}, classes).retires("cv", none, 3).retires("cv", "warn", 3);
}

}  // namespace firkin::migration::predictors
