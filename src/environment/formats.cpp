#include <fmt/format.h>

#include "environment/environment.h"

namespace firkin::environments {
namespace {

std::string_view public_part(std::string_view constraint) {
  return constraint.substr(0, constraint.find('+'));
}

std::string lines(const std::vector<std::string>& words, std::string_view before,
                  std::string_view after = "\n") {
  std::string text;
  for (const std::string& word : words) text.append(before).append(word).append(after);
  return text;
}

/// Each comment ends with firkin's own full stop, so none can be continued onto the next line.
std::string heading(const Environment& environment) {
  std::string text = environment.is_inferred
                         ? "# Inferred: the file records no environment.\n"
                         : fmt::format("# Saved on {}.\n", environment.platform);
  if (!environment.python.empty()) text += fmt::format("# Python {}.\n", environment.python);
  if (!environment.blas.empty()) text += fmt::format("# BLAS: {}.\n", environment.blas);
  return text + lines(caveats(environment), "# ");
}

}  // namespace

std::vector<std::string> pip_specs(const Environment& environment, bool beside_conda) {
  std::vector<std::string> specs;
  for (const auto& [name, constraint] : environment.requirements) {
    if (!beside_conda || !environment.from_conda.contains(name))
      specs.push_back(name + std::string(public_part(constraint)));
  }
  return specs;
}

std::vector<std::string> conda_specs(const Environment& environment) {
  std::vector<std::string> specs;
  specs.reserve(environment.conda.size() + 1);
  for (const auto& [name, each] : environment.conda)
    specs.push_back(fmt::format("{}={}={}", name, each.version, each.build));
  if (!environment.conda.contains("python"))
    specs.push_back(environment.python.empty() ? "python" : "python=" + environment.python);
  return specs;
}

std::vector<std::string> caveats(const Environment& environment) {
  std::vector<std::string> found;
  found.reserve(environment.unindexed.size());
  for (const auto& [name, version] : environment.unindexed) {
    found.push_back(fmt::format("Left out: {} {} did not come from a public index.", name,
                                version.empty() ? "(no version)" : version));
  }
  for (const auto& [name, constraint] : environment.requirements) {
    if (public_part(constraint) != constraint)
      found.push_back(fmt::format("The public build stands in for {}{}.", name, constraint));
  }
  if (!environment.unknown_modules.empty()) {
    found.push_back(fmt::format("Left out: firkin knows no package for the modules {}.",
                                fmt::join(environment.unknown_modules, ", ")));
  }
  return found;
}

std::string as_requirements(const Environment& environment) {
  return heading(environment) + lines(pip_specs(environment, false), "");
}

std::string as_conda_file(const Environment& environment) {
  const std::vector<std::string> by_pip = pip_specs(environment, true);
  std::string text = heading(environment) + "name: model\nchannels:\n";
  text += environment.channels.empty() ? "  - conda-forge\n" : lines(environment.channels, "  - ");
  text += "dependencies:\n" + lines(conda_specs(environment), "  - ");
  if (by_pip.empty()) return text;
  return text + (environment.conda.contains("pip") ? "" : "  - pip\n") + "  - pip:\n" +
         lines(by_pip, "      - ");
}

std::string as_dockerfile(const Environment& environment) {
  const bool uses_conda = !environment.conda.empty();
  std::string text = heading(environment);
  if (uses_conda) {
    text += "FROM mambaorg/micromamba:2\nRUN micromamba install --yes --name base" +
            lines(environment.channels, " --channel ", "") +
            lines(conda_specs(environment), " \\\n    '", "'") +
            " \\\n    pip\nARG MAMBA_DOCKERFILE_ACTIVATE=1\n";
  } else {
    text +=
        fmt::format("FROM python:{}-slim\n", environment.python.empty() ? "3" : environment.python);
    // The slim image lacks the OpenMP runtime, which LightGBM's wheel does not carry.
    if (environment.requirements.contains("lightgbm"))
      text += "RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1\n";
  }
  if (const auto by_pip = pip_specs(environment, uses_conda); !by_pip.empty()) {
    text +=
        fmt::format("RUN python -m pip install --no-cache-dir --only-binary :all:{}{}\n",
                    environment.is_inferred ? "" : " --no-deps", lines(by_pip, " \\\n    '", "'"));
  }
  if (environment.python.empty() || python_release(environment.python) >= std::pair(3, 10)) {
    text +=
        "# Put firkin's wheel for this Python beside this file.\n"
        "COPY firkin-*.whl /wheels/\n"
        "RUN python -m pip install --no-deps --no-index --find-links /wheels firkin\n";
  }
  return text;
}

}  // namespace firkin::environments
