#pragma once
#include <filesystem>

#include "cli/rebuild/installer.h"

namespace firkin::cli {

/// How the firkin package gets into an environment. Its native module suits one release of Python,
/// so it is kept once for each, and environments point to it.
class OwnCopy {
 public:
  /// `python` is the environment's version. `given` is what the caller named, if anything; else the
  /// running copy is shared, or installed again from where it came. Throws Error if that is
  /// unknown.
  OwnCopy(const std::string& python, const std::string& given);

  /// Holds the package, once it is made.
  const std::filesystem::path& folder() const { return folder_; }
  /// For people.
  const std::string& origin() const { return origin_; }
  bool needs_installing() const { return shared_.empty(); }

  void make(const Installer& installer, const std::string& python) const;
  /// Lets the interpreter import it.
  void link(const std::string& python) const;

 private:
  void choose(const std::string& source);

  std::filesystem::path folder_, shared_;
  std::vector<std::string> package_;
  std::string origin_;
};

/// A folder of the cache that is named after what it is for.
std::filesystem::path cached_folder(const char* kind, const std::string& identity);

/// The Python that runs beside this program, as "3.11"; or nothing.
std::string own_python_release();

}  // namespace firkin::cli
