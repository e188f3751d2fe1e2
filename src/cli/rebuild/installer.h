#pragma once
#include <filesystem>
#include <optional>

#include "environment/environment.h"

namespace firkin::cli {

/// Makes environments with uv and micromamba, whichever are installed. Their own settings choose
/// the indexes and mirrors, and all that they print goes to stderr.
class Installer {
 public:
  /// Throws Error if there is neither.
  Installer();

  /// Whether the very builds of conda can be had: micromamba is here, and the platform is the same.
  bool uses_conda(const environments::Environment& environment) const;

  /// `folder` must not exist. Afterwards it has bin/python. `extra` is of the caller's choice.
  void create(const environments::Environment& environment, const std::vector<std::string>& extra,
              const std::filesystem::path& folder) const;
  /// Installs one package of the caller's choice, alone, into `target`.
  void install_into(const std::filesystem::path& target, const std::string& python,
                    const std::vector<std::string>& package) const;

 private:
  using Words = std::vector<std::string>;

  bool try_uv(const std::string& version, const std::filesystem::path& folder) const;
  bool try_micromamba(const std::string& version, const std::filesystem::path& folder) const;
  Words micromamba_words(const std::filesystem::path& folder, const Words& channels) const;
  void create_python(const std::string& version, const std::filesystem::path& folder) const;
  Words pip_words(const std::string& python, bool is_recent) const;

  std::optional<std::string> uv_, micromamba_;
};

/// What a Python program prints, without its line end. Throws Error if it fails.
std::string python_says(const std::string& python, const char* program);

}  // namespace firkin::cli
