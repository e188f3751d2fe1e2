#include <fmt/format.h>

#include "environment/environment.h"
#include "environment/words.h"
#include "firkin/nodes.h"
#include "format/description.h"
#include "graph/parsing.h"
#include "graph/text.h"
#include "policy/catalog.h"

namespace firkin::environments {
namespace {

using Json = nlohmann::json;

/// What was current with a release of scikit-learn: a Python that has wheels for it, and the first
/// release of each other library that is too new.
struct Era {
  std::string_view sklearn, python, numpy, scipy, pandas, joblib;
};

constexpr auto kEras = std::to_array<Era>({
    {"0.18", "3.6", "1.13", "1.0", "0.21", "0.12"},
    {"0.19", "3.6", "1.15", "1.2", "0.24", "0.13"},
    {"0.20", "3.7", "1.17", "1.3", "0.25", "0.14"},
    {"0.21", "3.7", "1.18", "1.4", "1.0", "0.15"},
    {"0.22", "3.7", "1.19", "1.5", "1.1", "0.15"},
    {"0.23", "3.8", "1.20", "1.6", "1.2", "1.0"},
    {"0.24", "3.8", "1.21", "1.7", "1.3", "1.1"},
    {"1.0", "3.9", "1.22", "1.8", "1.4", "1.2"},
    {"1.1", "3.10", "1.24", "1.10", "1.6", "1.3"},
    {"1.2", "3.10", "2", "1.12", "2.1", "1.3"},
    {"1.3", "3.11", "2", "1.12", "2.2", "1.4"},
    {"1.4", "3.11", "2.1", "1.14", "2.3", "1.5"},
    {"1.5", "3.11", "2.2", "1.15", "2.3", "1.5"},
    {"1.6", "3.11", "2.3", "1.16", "2.3", "1.6"},
    {"1.7", "3.11", "2.4", "1.17", "3", "1.6"},
});

/// A pickle can name any module, so only these ever become something to install.
constexpr auto kPackages = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"catboost", "catboost"},
    {"dateutil", "python-dateutil"},
    {"flax", "flax"},
    {"imblearn", "imbalanced-learn"},
    {"jax", "jax"},
    {"joblib", "joblib"},
    {"keras", "keras"},
    {"lightgbm", "lightgbm"},
    {"ml_dtypes", "ml-dtypes"},
    {"numpy", "numpy"},
    {"pandas", "pandas"},
    {"pyarrow", "pyarrow"},
    {"pytz", "pytz"},
    {"scipy", "scipy"},
    {"sklearn", "scikit-learn"},
    {"statsmodels", "statsmodels"},
    {"tensorflow", "tensorflow"},
    {"torch", "torch"},
    {"transformers", "transformers"},
    {"xgboost", "xgboost"},
});

std::string text_at(const Json& environment, const char* section, const char* key) {
  const Json::json_pointer pointer(fmt::format("/{}/{}", section, key));
  return environment.contains(pointer) && environment[pointer].is_string() ? environment[pointer]
                                                                           : "";
}

void add_packages(const Graph& graph, Environment& made) {
  constexpr std::size_t kMostUnknown = 20;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) == Kind::DType) made.requirements["numpy"];
    if (graph.kind(id) != Kind::Global) continue;
    const GlobalNode global(graph, id);
    const std::string_view module = global.module.substr(0, global.module.find('.'));
    const auto* known = std::ranges::find(kPackages, module, [](auto& it) { return it.first; });
    if (known != kPackages.end()) {
      made.requirements[std::string(known->second)];
    } else if (module != "builtins" && find_entry(global.module, global.name) == nullptr &&
               made.unknown_modules.size() < kMostUnknown) {
      made.unknown_modules.insert(printable(module, 60));
    }
  }
}

void add_era(const Era& era, Environment& made) {
  made.python = era.python;
  for (const char* always : {"numpy", "scipy", "joblib"}) made.requirements[always];
  for (const auto& [name, limit] :
       {std::pair("numpy", era.numpy), std::pair("scipy", era.scipy),
        std::pair("pandas", era.pandas), std::pair("joblib", era.joblib)}) {
    if (made.requirements.contains(name)) made.requirements[name] = fmt::format("<{}", limit);
  }
}

/// What the bytes themselves show overrules what was usual at the time.
void add_clues(const Json& environment, Environment& made) {
  const std::string python = text_at(environment, "inferred", "python");
  if (python == "2") made.python = "2.7";
  if (python == ">=3.8" && !made.python.empty() && python_release(made.python) < std::pair(3, 8))
    made.python = "3.8";

  const std::string numpy = text_at(environment, "inferred", "numpy");
  if (numpy == "<2" || numpy == ">=2") {
    std::string& range = made.requirements["numpy"];
    const bool admits_two = satisfies("2.0", range);
    if (numpy == "<2" && admits_two) range = numpy;
    if (numpy == ">=2") range = admits_two && !range.empty() ? numpy + "," + range : numpy;
  }
  const std::string joblib = text_at(environment, "inferred", "joblib");
  if (!joblib.empty()) {
    std::string& range = made.requirements["joblib"];
    if (joblib == ">=1.2" && !satisfies("1.2", range)) range = ">=1.2,<1.3";
  }
}

}  // namespace

Environment inferred_from(std::string_view description, const Graph& graph) {
  const Json environment = parse_description(description)["environment"];
  Environment made;
  made.is_inferred = true;
  add_packages(graph, made);
  if (const std::string sklearn = text_at(environment, "packages", "scikit-learn");
      is_version(sklearn)) {
    made.requirements["scikit-learn"] = "==" + sklearn;
    for (const Era& era : kEras) {
      if (python_release(era.sklearn) == python_release(sklearn)) add_era(era, made);
    }
  }
  add_clues(environment, made);
  return made;
}

}  // namespace firkin::environments
