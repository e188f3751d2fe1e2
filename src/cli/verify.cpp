#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "format/foreign.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

/// What is wrong with the file, if anything. One that is not firkin's at all cannot be verified.
std::string find_damage(const std::string& path, const Limits& limits) {
  try {
    const File file = open_file(path, limits);
    const Inspection readable(file, {0, 0});
    file.verify();
    return "";
  } catch (const ForeignFileError&) {
    throw;
  } catch (const CorruptFileError& error) {
    return error.what();
  }
}

}  // namespace

Status run_verify(const Request& request) {
  return for_each_file(request, [&](const std::string& path) {
    const std::string damage = find_damage(path, request.limits);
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
