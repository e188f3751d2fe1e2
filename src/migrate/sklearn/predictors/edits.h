#pragma once
#include "migrate/sklearn/common.h"
#include "migrate/sklearn/predictors/families.h"

// Steps that several of these families need. Lists of names are separated by spaces.

namespace firkin::migration::predictors {

using Test = std::function<bool(const Part& object)>;

/// The number of classes that a classifier was fitted on, or 0.
std::int64_t class_count(const Part& classifier);

/// Declares the compat class `Pinned<base>`, whose instances answer as the release that saved them
/// did. `module` is the base's, below `sklearn.`.
void declare_pinned(Steps& steps, const std::string& compat_module, const std::string& module,
                    const std::string& base, const std::string& keeps);
/// `release` changed the answers of those instances of `base` that pass `affected`. They become
/// the pinned class when they cross it, in either direction.
void changes_answers(Steps& steps, Release release, const std::string& base, Test affected);

/// What all fitted classes need: `n_features_in_`, from the last axis of `source`, and the strict
/// spellings of parameters that `fit` has demanded since 1.2.
void basics(Steps& steps, std::string_view classes, const std::string& source);
/// Gives a meta-estimator the `n_features_in_` of its member, or of the first in a list of them.
Edit taking_feature_count(const std::string& member);

/// A parameter got a new name in `since`. Until `until` the old one could still be used, and
/// otherwise held "deprecated".
void renames_parameter(Steps& steps, std::string_view classes, const std::string& from,
                       const std::string& to, Release since, Release until);
/// `normalize` was folded into a linear model's coefficients, so only a new fit can miss it.
void drop_normalize(const Part& model);
bool is_normalized(const Part& model);
/// Before 1.10 a solver could not be "auto", and the one that was used was not recorded.
void name_solver(const Part& model);
/// The default was three folds before 0.22.
void keeps_three_folds(Steps& steps, std::string_view classes);

}  // namespace firkin::migration::predictors
