#pragma once
#include <string>
#include <string_view>
#include <vector>

// Names and versions from a file, which will be passed to installers.

namespace firkin::environments {

/// In lower case and with hyphens, as indexes compare them. Empty if it is not a package's name.
std::string normalized(std::string_view name);
/// In the canonical form of PEP 440.
bool is_version(std::string_view text);
/// A conda package's name, version or build, or a platform.
bool is_plain_word(std::string_view text);

/// The leading numbers of a version: {1, 26} for "1.26rc1".
std::vector<int> release_of(std::string_view version);
/// Whether `version` meets "==V", or each of a list such as ">=2,<2.1".
bool satisfies(std::string_view version, std::string_view constraint);

}  // namespace firkin::environments
