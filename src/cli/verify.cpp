#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "firkin/error.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

/// What is wrong with the file's contents, if anything.
std::string find_damage(const File& file) {
  try {
    const Inspection readable(file, {0, 0});
    file.verify();
    return "";
  } catch (const CorruptFileError& error) {
    return error.what();
  }
}

}  // namespace

Status run_verify(const Request& request) {
  return for_each_file(request, [&](const std::string& path) {
    // A file that cannot even be opened is unreadable; one that fails afterwards is a finding.
    const std::string damage = find_damage(open_file(path, request.limits));
    const std::string name = printable(path, SIZE_MAX);
    if (request.json) {
      nlohmann::json report{{"file", name}, {"intact", damage.empty()}};
      if (!damage.empty()) report["error"] = damage;
      fmt::print("{}\n", report.dump(-1, ' ', true));
    } else {
      fmt::print("{}: {}\n", name, damage.empty() ? "ok, every checksum matches" : damage);
    }
    return damage.empty() ? kFine : kFound;
  });
}

}  // namespace firkin::cli
