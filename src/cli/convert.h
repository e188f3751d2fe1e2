#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace firkin::cli {

struct ConvertRequest {
  std::string output;
  bool force = false;
  Compression compression = Compression::Auto;
  /// "firkin", "onnx" or "safetensors". If it is empty, the output's name decides.
  std::string to;
  std::string only;
  TrustRequest trust;
};

Status run_convert(const Request& request, ConvertRequest convert);
/// To a format other than firkin's.
Status run_export(const Request& request, const ConvertRequest& convert);

/// Those who may not read the input may not read the output either.
std::unique_ptr<Sink> create_like(const std::filesystem::path& input,
                                  const std::filesystem::path& output);

struct Conversion {
  std::filesystem::path input;
  std::filesystem::path output;
  /// It was found in a folder and is not named like a pickle, so it may well be something else.
  bool incidental = false;
  /// Why the folder `input` could not be listed, if that is what this is.
  std::error_code unlisted{};
};

/// Each file under `paths`, with where its firkin file goes. No two share an output.
std::vector<Conversion> plan_conversions(std::vector<std::string> paths, std::string output);

bool is_firkin_file(const std::filesystem::path& path);

}  // namespace firkin::cli
