#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/convert.h"
#include "cli/python.h"
#include "firkin/convert.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Each gives a report with "detail", for people.
Json to_safetensors(const std::string& input, const std::string& output, const Request& request,
                    const ConvertRequest& convert) {
  constexpr std::size_t kMostNamed = 5;
  const File file = open_file(input, request.limits);
  const WeightsWritten written = write_safetensors(file, *create_like(input, output), convert.only);
  if (const std::size_t count = written.left_out.size()) {
    fmt::print(stderr, "firkin: left out {} that safetensors cannot hold: {}{}\n",
               count == 1 ? "an array" : fmt::format("{} arrays", count),
               fmt::join(std::span(written.left_out).first(std::min(count, kMostNamed)), ", "),
               count > kMostNamed ? ", ..." : "");
  }
  return {{"tensors", written.count},
          {"left_out", written.left_out},
          {"detail", fmt::format("{} tensor{}", written.count, written.count == 1 ? "" : "s")}};
}

Json to_onnx(const std::string& input, const std::string& output, const Request& request,
             const ConvertRequest& convert) {
  fmt::print(stderr, "Handing over to Python ({}) to export and check the model.\n",
             shown_place(find_python()));
  std::vector<std::string> arguments = loading_arguments(input, request.limits, convert.trust);
  arguments.insert(arguments.begin(), {output, convert.only});
  const Json answer = Json::parse(ask_python("ONNX", "_commands.onnx", arguments));
  if (answer.contains("error")) throw Error(answer["error"].get<std::string>());
  return answer;
}

}  // namespace

Status run_export(const Request& request, const ConvertRequest& convert) {
  if (request.files.size() > (convert.output.empty() ? 2 : 1))
    throw Error(
        fmt::format("--to {} takes one model, and perhaps a name for the new file.", convert.to));
  const std::string input = request.files[0];
  std::string output = request.files.size() == 2 ? request.files[1] : convert.output;
  if (input == "-" && output.empty())
    throw Error("standard input has no name to go by. Name the new file with --output.");
  if (output.empty() || output.ends_with('/') || fs::is_directory(output)) {
    output = (output.empty() ? fs::path(input) : output / fs::path(input).filename())
                 .replace_extension(convert.to);
  }
  refuse_to_replace(input, output);
  if (is_firkin_file(output))
    throw Error(shown_place(output) + " is a firkin file, and would be lost. Name another output.");
  if (fs::is_regular_file(output) && !convert.force)
    throw Error(shown_place(output) + " exists. Pass --force to replace it.");

  return for_each_file({{input}, request.json, request.limits}, [&](const std::string&) {
    Json report =
        (convert.to == "onnx" ? to_onnx : to_safetensors)(input, output, request, convert);
    // A device or a pipe may be the very one that the report would go to.
    if (!fs::is_regular_file(output)) return kFine;
    if (request.json) {
      report.update(
          {{"file", shown_place(input)}, {"output", shown_place(output)}, {"status", "converted"}});
      fmt::print("{}\n", report.dump(-1, ' ', true, Json::error_handler_t::replace));
    } else {
      fmt::print("{} -> {} ({})\n", shown_place(input), shown_place(output),
                 report["detail"].get<std::string>());
    }
    return kFine;
  });
}

}  // namespace firkin::cli
