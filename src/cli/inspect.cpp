#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.h"
#include "firkin/page.h"
#include "graph/byte_io.h"

namespace firkin::cli {
namespace {

void write_page(const std::string& path, const Limits& limits, const std::string& output) {
  refuse_to_replace(path, output);
  const std::string title = std::filesystem::path(shown_place(path)).filename();
  const std::string page = model_page(open_file(path, limits), Signers::of_user(), title);
  const auto sink = create_sink(output);
  sink->write(as_bytes(page));
  sink->commit();
}

}  // namespace

Status run_inspect(const Request& request, const InspectRequest& options) {
  if (options.html && request.files.size() > 1)
    throw Error("--html takes one model file. Name the page with -o, or redirect the output.");
  return for_each_file(request, [&](const std::string& path) {
    if (options.html) {
      write_page(path, request.limits, options.output);
      return kFine;
    }
    const Inspection inspection =
        inspect(open_file(path, request.limits), Signers::of_user(), options.outline);
    if (request.json) {
      fmt::print("{}\n", inspection.json());
    } else {
      fmt::print("{}: {}\n", shown_place(path), inspection.text());
    }
    return kFine;
  });
}

}  // namespace firkin::cli
