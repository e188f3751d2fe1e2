#include "cli/options.h"

#include <charconv>

namespace firkin::cli {
namespace {

std::string limit_names() {
  std::string names;
  for (const auto& [name, field] : kLimitFields)
    names.append(names.empty() ? "" : ", ").append(name);
  return names;
}

void set_limit(Limits& limits, std::string_view setting) {
  const std::size_t equals = std::min(setting.find('='), setting.size());
  for (const auto& [name, field] : kLimitFields) {
    if (setting.substr(0, equals) != name || equals == setting.size()) continue;
    const auto parsed = std::from_chars(setting.begin() + equals + 1, setting.end(), limits.*field);
    if (parsed.ec == std::errc() && parsed.ptr == setting.end()) return;
  }
  throw CLI::ValidationError("--limit takes NAME=NUMBER, where NAME is one of " + limit_names());
}

}  // namespace

void add_limit_option(CLI::App& command, Limits& limits) {
  const auto set_limits = [&limits](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) set_limit(limits, setting);
  };
  command
      .add_option_function<std::vector<std::string>>("--limit", set_limits,
                                                     "Change one of: " + limit_names())
      ->type_name("NAME=NUMBER")
      ->allow_extra_args(false);
}

void add_trust_options(CLI::App& command, TrustRequest& trust) {
  command.add_option("--trust", trust.names, "Take this name, digest or public key as trusted")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--trust-file", trust.trust_file, "Take all that is in this file as trusted")
      ->type_name("FILE");
}

void add_compress_option(CLI::App& command, Compression& compression) {
  const auto set = [&compression](const std::string& name) {
    compression = name == "none"  ? Compression::None
                  : name == "max" ? Compression::Max
                                  : Compression::Auto;
  };
  command.add_option_function<std::string>("--compress", set, "As for firkin.dump")
      ->check(CLI::IsMember({"auto", "none", "max"}));
}

}  // namespace firkin::cli
