#pragma once
#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/csv/layout.h"

namespace firkin::cli {

struct PredictRequest {
  std::string model, data = "-", output = "-";
  std::vector<std::string> methods, kept;
  std::string only, encoding;
  csv::Hints hints;
  bool json = false;
  bool no_verify = false;
  bool in_python = false;
  TrustRequest trust;
  unsigned threads = 0;
  Limits limits;
};

CLI::App* add_predict_command(CLI::App& app, PredictRequest& request);
Status run_predict(const PredictRequest& request);

}  // namespace firkin::cli
