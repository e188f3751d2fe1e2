#include "environment/environment.h"
#include "environment/words.h"

namespace firkin::environments {
namespace {

std::string without_equals(const std::string& constraint) {
  return constraint.starts_with("==") ? constraint.substr(2) : constraint;
}

/// Wherever it came from. Empty if it is not there.
std::string version_in(const Environment& present, const std::string& name) {
  if (const auto found = present.requirements.find(name); found != present.requirements.end())
    return without_equals(found->second);
  const auto found = present.unindexed.find(name);
  return found == present.unindexed.end() ? "" : found->second.empty() ? "unknown" : found->second;
}

std::string spelled(const Environment::Build& build) { return build.version + "=" + build.build; }

}  // namespace

std::vector<Difference> differences(const Environment& wanted, const Environment& present) {
  std::vector<Difference> found;
  const auto compare = [&](const char* name, const std::string& was, const std::string& now) {
    if (!was.empty() && was != now) found.push_back({name, was, now});
  };
  if (!wanted.is_inferred || python_release(wanted.python) != python_release(present.python))
    compare("python", wanted.python, present.python);
  compare("platform", wanted.platform, present.platform);
  compare("BLAS", wanted.blas, present.blas);

  auto needed = wanted.requirements;
  for (const auto& [name, version] : wanted.unindexed)
    needed[name] = version.empty() ? "" : "==" + version;
  for (const auto& [name, constraint] : needed) {
    const std::string version = version_in(present, name);
    if (version.empty() || !satisfies(version, constraint))
      found.push_back({name, constraint.empty() ? "any" : without_equals(constraint), version});
  }
  if (!wanted.conda.empty() && present.conda.empty()) {
    found.push_back({"conda", std::to_string(wanted.conda.size()) + " builds", ""});
    return found;
  }
  for (const auto& [name, build] : wanted.conda) {
    const auto now = present.conda.find(name);
    if (now == present.conda.end() || now->second != build)
      found.push_back({name + " (conda)", spelled(build),
                       now == present.conda.end() ? "" : spelled(now->second)});
  }
  return found;
}

}  // namespace firkin::environments
