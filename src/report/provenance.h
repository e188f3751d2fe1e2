#pragma once
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace firkin {

/// What a file says of how its model was made. Whatever is not in the known form is passed over.
struct Provenance {
  /// Labels and values, both printable.
  using Lines = std::vector<std::pair<std::string, std::string>>;

  /// From "provenance" in a file's environment.
  explicit Provenance(const nlohmann::json& recorded);

  /// The facts, and then a summary of each score.
  Lines lines() const;

  Lines facts;
  /// For each printable name, its value in each fold.
  std::vector<std::pair<std::string, std::vector<double>>> scores;
  /// With its line ends and tabs, and every other control character escaped.
  std::string script;
};

/// Such as "0.912 ± 0.014 over 5 folds".
std::string summary_of(const std::vector<double>& folds);

}  // namespace firkin
