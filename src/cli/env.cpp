#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/python.h"
#include "environment/environment.h"

namespace firkin::cli {
namespace {

using Json = nlohmann::json;
using namespace environments;

void print_environment(const Environment& environment, const std::string& format, bool as_json) {
  const std::string text = format == "conda"        ? as_conda_file(environment)
                           : format == "dockerfile" ? as_dockerfile(environment)
                                                    : as_requirements(environment);
  if (!as_json) return fmt::print("{}", text);
  const Json report{
      {"python", environment.python.empty() ? Json() : Json(environment.python)},
      {"inferred", environment.is_inferred},
      {"requirements", pip_specs(environment, false)},
      {"conda", environment.conda.empty() ? Json::array() : Json(conda_specs(environment))},
      {"caveats", caveats(environment)},
      {"text", text}};
  fmt::print("{}\n", report.dump(-1, ' ', true));
}

Status check(const std::string& name, const Environment& wanted, const Environment& present,
             bool as_json) {
  const std::vector<Difference> found = differences(wanted, present);
  const char* origin = wanted.is_inferred ? "that firkin infers for it" : "that saved it";
  if (as_json) {
    Json report{{"file", name},
                {"same", found.empty()},
                {"inferred", wanted.is_inferred},
                {"differences", Json::array()}};
    for (const Difference& each : found) {
      report["differences"].push_back(
          {{"name", each.name},
           {"wanted", each.wanted},
           {"present", each.present.empty() ? Json() : Json(each.present)}});
    }
    fmt::print("{}\n", report.dump(-1, ' ', true));
  } else if (found.empty()) {
    fmt::print("{}: this environment matches the one {}\n", name, origin);
  } else {
    fmt::print("{}: this environment differs from the one {}\n", name, origin);
    for (const Difference& each : found) {
      fmt::print("  {}: {} is wanted, and {} is here\n", each.name, each.wanted,
                 each.present.empty() ? "none" : each.present);
    }
    fmt::print(
        "`firkin run` builds that environment, and `firkin verify --python` says whether "
        "this one gives the same answers.\n");
  }
  return found.empty() ? kFine : kFound;
}

}  // namespace

Status run_env(const Request& request, const EnvRequest& options) {
  if (!options.check && request.files.size() > 1)
    throw Error("env writes the environment of one file; --check takes several.");
  const Environment present =
      options.check ? recorded_in(ask_python("--check", "_commands.present", {})) : Environment();
  return for_each_file(request, [&](const std::string& path) {
    const Environment wanted = environment_of(open_file(path, request.limits));
    if (options.check) return check(shown_place(path), wanted, present, request.json);
    print_environment(wanted, options.format, request.json);
    return kFine;
  });
}

}  // namespace firkin::cli
