#include "firkin/diff.h"

#include <fmt/core.h>

#include "cli/commands.h"

namespace firkin::cli {

Status run_diff(const Request& request, bool all) {
  if (request.files[0] == "-" && request.files[1] == "-")
    throw Error("only one of the files can be standard input.");
  std::vector<File> files;
  const Status opened = for_each_file(request, [&](const std::string& path) {
    files.push_back(open_file(path, request.limits));
    return kFine;
  });
  if (opened != kFine) return opened;
  const Diff found =
      diff(files[0], files[1], {all, shown_place(request.files[0]), shown_place(request.files[1])});
  fmt::print("{}\n", request.json ? found.json() : found.text());
  return found.is_same_model() ? kFine : kFound;
}

}  // namespace firkin::cli
