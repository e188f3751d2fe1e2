#include "cli/run.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/commands.h"
#include "cli/convert.h"
#include "cli/help.h"
#include "cli/keys.h"
#include "cli/options.h"
#include "cli/predict.h"
#include "cli/python.h"
#include "cli/rebuild/rebuild.h"
#include "cli/store.h"
#include "firkin/version.h"
#include "format/url.h"

namespace firkin::cli {
namespace {

CLI::App* add_command(CLI::App& app, const char* name, const char* purpose, Request& request) {
  CLI::App* command = app.add_subcommand(name, purpose);
  command->add_option("file", request.files, "Model files or URLs, or - for standard input")
      ->required();
  command->add_flag("--json", request.json, "Write one JSON object for each file");
  add_limit_option(*command, request.limits);
  return command;
}

int dispatch(const std::vector<std::string>& words, bool has_host) {
  CLI::App app("Looks at saved models, and runs nothing in them that you did not trust.", "firkin");
  app.set_version_flag("--version", "firkin " + std::string(version()));
  app.require_subcommand(0, 1);
  use_plain_words(app);
  app.footer(
      "Exit status: 0 fine, 1 the check found something, 2 wrong use or an unreadable file.");

  Request request;
  InspectRequest inspecting;
  bool everything = false;
  CLI::App* inspect =
      add_command(app, "inspect", "Show a model's versions, metadata and structure", request);
  inspect->add_option("--depth", inspecting.outline.depth, "Levels of the structure to show")
      ->capture_default_str();
  inspect->add_flag("--all", everything, "Show every member of long lists and dicts");
  inspect->add_flag("--html", inspecting.html, "Write one page with a diagram, trees and figures")
      ->excludes("--json");
  inspect->add_option("-o,--output", inspecting.output, "The file for that page")
      ->type_name("FILE")
      ->needs("--html");

  CLI::App* diff = add_command(app, "diff", "Show what differs between two models", request);
  diff->get_option("file")->expected(2);
  diff->get_option("--json")->description("Write one JSON object");
  diff->add_flag("--all", everything, "List every change, and sum up none");

  AuditRequest auditing;
  CLI::App* audit =
      add_command(app, "audit", "Say what a model needs to be trusted with to load", request);
  add_trust_options(*audit, auditing.trust);
  audit->add_flag("--ignore-signature", auditing.ignore_signature,
                  "List what a file would need if it were unsigned");
  audit->add_option("--write-trust", auditing.write_trust, "Draft a trust file for review")
      ->type_name("FILE");

  std::string folder;
  CLI::App* code = add_command(app, "code", "Print the code that is stored in a model", request);
  code->add_option("-o,--extract", folder, "Write one file for each module into a new folder")
      ->type_name("FOLDER");
  bool script = false;
  code->add_flag("--script", script, "Print the training script instead")->excludes("--extract");

  ConvertRequest conversion;
  CLI::App* convert = add_command(
      app, "convert", "Rewrite pickles and the like as firkin files, or export a model", request);
  convert->get_option("file")->description("Files or folders; the second of two is the output");
  convert->add_option("-o,--output", conversion.output, "A file or folder; else beside each input")
      ->type_name("PATH");
  convert->add_flag("--force", conversion.force, "Replace outputs that exist");
  convert->add_option("--to", conversion.to, "By default, as the output is named, or else firkin")
      ->check(CLI::IsMember({"firkin", "onnx", "safetensors"}));
  convert->add_option("--only", conversion.only, "The part to export, such as \"['model']\"")
      ->type_name("PATH");
  add_trust_options(*convert, conversion.trust);
  add_compress_option(*convert, conversion.compression);

  VerifyRequest verifying;
  CLI::App* verify = add_command(
      app, "verify", "Check a file's checksums and signature, and replay its predictions", request);
  add_trust_options(*verify, verifying.trust);
  verify->add_flag("--no-replay", verifying.no_replay, "Do not replay the stored predictions");
  verify
      ->add_flag("--python", verifying.in_python,
                 "Replay with the installed libraries, and never natively")
      ->excludes("--no-replay");
  verify
      ->add_flag("--sandbox", verifying.sandbox,
                 "Trust all that the file needs, and replay it confined by bubblewrap")
      ->excludes("--no-replay");
  verify->add_option("--timeout", verifying.seconds, "The sandbox's limit on time (120)")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber.description(""))
      ->needs("--sandbox");
  verify->add_option("--memory", verifying.memory_bytes, "The sandbox's address space (8GiB)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->needs("--sandbox");

  EnvRequest describing;
  CLI::App* env =
      add_command(app, "env", "Write the environment that saved a model, or check it", request);
  env->add_option("--format", describing.format, "What to write")
      ->check(CLI::IsMember({"requirements", "conda", "dockerfile"}))
      ->capture_default_str();
  env->add_flag("--check", describing.check, "Compare it with the present one instead")
      ->excludes("--format");

  RebuildRequest rebuilding;
  CLI::App* rebuild = add_run_command(app, rebuilding);

  PredictRequest predicting;
  CLI::App* predict = add_predict_command(app, predicting);

  StoreRequest storing;
  add_store_commands(app, storing);

  std::function<Status()> key_command;
  add_key_commands(app, key_command);

  try {
    app.parse(std::vector(words.rbegin(), words.rend() - 1));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kUnusable;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kUnusable;
  }
  if (key_command) return key_command();
  if (rebuild->parsed()) return dispatch(enter_environment(rebuilding), false);
  for (std::string& file : request.files) file = local_path(file).value_or(file);
  const bool needs_urls =
      std::ranges::any_of(request.files, is_url) ||
      std::ranges::any_of(std::array{storing.store, storing.file, predicting.model, predicting.data,
                                     predicting.output, inspecting.output},
                          is_url);
  if (convert->parsed() && (needs_urls || is_url(conversion.output))) {
    throw Error(
        "convert takes paths. For a URL, copy the file here first, or use `firkin store put`.");
  }
  if (needs_urls && !has_host) hand_over(words, "the URL");
  if (predicting.in_python && !has_host) hand_over(words, "the model");
  if (storing.command != nullptr) {
    return for_each_file({{storing.store}, storing.json, storing.limits},
                         [&](const std::string&) { return storing.command(storing); });
  }
  if (predict->parsed()) return run_predict(predicting);
  if (diff->parsed()) return run_diff(request, everything);
  if (everything) inspecting.outline.width = SIZE_MAX;
  if (inspect->parsed()) return run_inspect(request, inspecting);
  if (convert->parsed()) return run_convert(request, conversion);
  if (env->parsed()) return run_env(request, describing);
  if (code->parsed()) return script ? run_script(request) : run_code(request, folder);
  return audit->parsed() ? run_audit(request, auditing) : run_verify(request, verifying);
}

}  // namespace

int run(const std::vector<std::string>& words, const Host* host) {
  use_host(host);
  try {
    const int status = dispatch(words, host != nullptr);
    if (std::fflush(stdout) == 0) return status;
    std::perror("firkin: cannot write the result");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "firkin: %s\n", error.what());
  }
  return kUnusable;
}

}  // namespace firkin::cli
