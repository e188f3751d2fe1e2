#pragma once
#include <limits>

#include "migrate/sklearn/transformers/families.h"

// Edits that several of these families need. Lists of names are separated by spaces.

namespace firkin::migration::transformers {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// For a step that must see an object's members before the next release has changed them.
constexpr Release after_all_fixes(Release release) {
  return {release.series, release.feature, 9999};
}

/// The length of one axis of an array, a sparse matrix or a list, if it has that axis.
std::optional<std::int64_t> extent(const Part& part, std::size_t axis);

/// False for a subclass of the user's, which no compat class can stand in for.
inline bool is_library_class(const Part& object) {
  return object.dotted_name().starts_with("sklearn.");
}

/// Gives fitted objects `n_features_in_`, from an axis of `attribute`. Without it they would accept
/// rows of any width.
void inputs_from(Steps& steps, std::string_view classes, const std::string& attribute,
                 std::size_t axis = 0);
/// Likewise `_n_features_out`, which `get_feature_names_out` needs.
void outputs_from(Steps& steps, std::string_view classes, const std::string& attribute,
                  std::size_t axis = 0, Release release = {1, 1});
/// Gives an object that has `from` the same value as `to`, unless it has one.
Edit copying(const std::string& from, const std::string& to);
/// Gives an object that has the attribute `fitted` another, unless it has one.
Edit if_fitted(const std::string& fitted, const std::string& name, const Given& value);

// Since 1.2 `fit` rejects these loose spellings of a parameter.
Edit numbers_to_flags(const std::string& names);
Edit lists_to_tuples(const std::string& names);
Edit collections_to_lists(const std::string& names);

/// For going down: replaces a value that the older release lacks, and that only `fit` reads.
Edit replacing_for_fit(const std::string& name, const Given& from, const Given& to);

double mean_of(const std::vector<double>& numbers);
double deviation_of(const std::vector<double>& numbers);

using Entries = std::vector<std::pair<Given, Given>>;
/// Adds a table of scores, with a row for each candidate and a column for each split, under the
/// keys of `cv_results_`.
void add_split_scores(Entries& results, const Maker& make,
                      const std::vector<std::vector<double>>& scores);

}  // namespace firkin::migration::transformers
