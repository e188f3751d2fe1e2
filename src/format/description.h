#pragma once
#include <nlohmann/json.hpp>
#include <string_view>

#include "graph/byte_io.h"

namespace firkin {

/// Parses an untrusted description, or throws CorruptFileError.
inline nlohmann::json parse_description(std::string_view text) {
  using Json = nlohmann::json;
  // Printing JSON, here or in Python, is recursive.
  constexpr int kMaxDepth = 128;
  const auto bound_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMaxDepth) throw_malformed("its metadata is nested too deeply");
    return true;
  };
  Json parsed = Json::parse(text, bound_depth, false);
  const auto has_object = [&](const char* key) {
    return parsed.contains(key) && parsed[key].is_object();
  };
  if (!text.starts_with('{') || text.find('\0') != std::string::npos || parsed.size() != 2 ||
      !has_object("environment") || !has_object("metadata")) {
    throw_malformed("its description is not JSON with an environment and metadata");
  }
  return parsed;
}

}  // namespace firkin
