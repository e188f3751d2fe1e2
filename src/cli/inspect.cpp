#include <fmt/core.h>

#include "cli/commands.h"

namespace firkin::cli {

Status run_inspect(const Request& request, const OutlineOptions& outline) {
  return for_each_file(request, [&](const std::string& path) {
    const Inspection inspection =
        inspect(open_file(path, request.limits), Signers::of_user(), outline);
    if (request.json) {
      fmt::print("{}\n", inspection.json());
    } else {
      fmt::print("{}: {}\n", shown_place(path), inspection.text());
    }
    return kFine;
  });
}

}  // namespace firkin::cli
