#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "firkin/file.h"

// What must be installed to run a model as its author did. docs/environments.md says how it is
// recorded.

namespace firkin::environments {

/// All text here has been validated: it is one word, and cannot be taken for an option, a path or a
/// URL by pip, uv, conda, YAML or a shell.
struct Environment {
  struct Build {
    std::string version, build;
    bool operator==(const Build&) const = default;
  };

  /// "3.10.13", or "3.7" if it was inferred. Empty if nothing tells.
  std::string python;
  std::string platform;
  /// The file records no environment, so this is firkin's guess, and lacks the dependencies.
  bool is_inferred = false;
  /// From normalized names to "==1.2.3", to a range such as ">=2,<2.1", or to nothing.
  std::map<std::string, std::string> requirements;
  /// Installed from a folder, a URL or a private channel, with their versions if those are plain. A
  /// public package of the same name could be anyone's.
  std::map<std::string, std::string> unindexed;

  std::map<std::string, Build> conda;
  std::vector<std::string> channels;
  /// The requirements that `conda` provides.
  std::set<std::string> from_conda;

  /// Printable, and only for people.
  std::string blas;
  /// Modules of a pickle that firkin knows no package for. Printable, and only for people.
  std::set<std::string> unknown_modules;
};

/// What the file records, or else what its model suggests. Throws CorruptFileError.
Environment environment_of(const File& file);
/// From the "environment" of a description, which must have "requirements".
Environment recorded_in(std::string_view description);
Environment inferred_from(std::string_view description, const Graph& graph);

/// The minor release, as in {3, 10}; or zeros.
std::pair<int, int> python_release(std::string_view version);

/// As pip takes them, without local labels such as "+cpu", which no public index has.
std::vector<std::string> pip_specs(const Environment& environment, bool beside_conda);
std::vector<std::string> conda_specs(const Environment& environment);
/// Printable sentences on what those lists leave out.
std::vector<std::string> caveats(const Environment& environment);

std::string as_requirements(const Environment& environment);
std::string as_conda_file(const Environment& environment);
std::string as_dockerfile(const Environment& environment);

struct Difference {
  std::string name;
  std::string wanted;
  std::string present;  ///< Empty if it is not installed.
};
std::vector<Difference> differences(const Environment& wanted, const Environment& present);

}  // namespace firkin::environments
