#pragma once
#include <nlohmann/json.hpp>
#include <string_view>

#include "graph/byte_io.h"

namespace firkin {

/// Parses an untrusted description, or throws CorruptFileError.
inline nlohmann::json parse_description(std::string_view text) {
  using Json = nlohmann::json;
  // Printing JSON, here or in Python, is recursive. The parser's own hook takes quadratic time.
  constexpr std::int64_t kMaxDepth = 128;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (next == '\\') ++i;
    if (next == '"') in_string = !in_string;
    if (in_string) continue;
    if (next == ']' || next == '}') --depth;
    if ((next == '[' || next == '{') && ++depth > kMaxDepth)
      throw_malformed("its metadata is nested too deeply");
  }
  Json parsed = Json::parse(text, nullptr, false);
  const auto has_object = [&](const char* key) {
    return parsed.contains(key) && parsed[key].is_object();
  };
  if (!text.starts_with('{') || text.find('\0') != std::string::npos || parsed.size() != 2 ||
      !has_object("environment") || !has_object("metadata")) {
    throw_malformed("its description is not JSON with an environment and metadata");
  }
  return parsed;
}

/// For reports: leaves in "requirements" only the dependencies, which "packages" does not list.
inline void drop_repeated_versions(nlohmann::json& environment) {
  if (!environment.contains("requirements") || !environment.contains("packages")) return;
  auto &requirements = environment["requirements"], &packages = environment["packages"];
  if (!requirements.is_object() || !packages.is_object()) return;
  for (const auto& each : packages.items()) requirements.erase(each.key());
}

}  // namespace firkin
