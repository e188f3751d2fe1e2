#include "cli/options.h"
#include "cli/predict.h"

namespace firkin::cli {
namespace {

/// An option whose value is a character, or a word for one.
void add_mark_option(CLI::App& command, const char* name, char& mark,
                     const std::map<std::string, char>& words, const char* purpose) {
  const auto set = [&mark, name, words](const std::string& given) {
    for (const auto& [word, letter] : words) {
      if (given != word && given != std::string(1, letter)) continue;
      mark = letter;
      return;
    }
    std::string known;
    for (const auto& [word, letter] : words) known.append(known.empty() ? "" : ", ").append(word);
    throw CLI::ValidationError(std::string(name) + " takes one of: " + known);
  };
  command.add_option_function<std::string>(name, set, purpose)->type_name("MARK");
}

}  // namespace

CLI::App* add_predict_command(CLI::App& app, PredictRequest& request) {
  CLI::App* command = app.add_subcommand("predict", "Run a model on the rows of a CSV file");
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* purpose) {
    return command->add_option(name, list, purpose)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B");
  };
  command->add_option("model", request.model, "A firkin, pickle or joblib file, or its URL")
      ->required();
  command->add_option("data", request.data,
                      "A CSV file or its URL; without one, or for -, standard input");
  command
      ->add_option("-o,--output", request.output,
                   "Write to this file, which appears once it is whole")
      ->type_name("FILE");
  command->add_flag("--json", request.json, "Write JSON Lines instead of CSV");
  add_list("-m,--method", request.methods, "What to call; by default, predict or else transform")
      ->check(CLI::IsMember(std::vector<std::string>(kMethodNames.begin(), kMethodNames.end())));
  add_list("--keep", request.kept, "Copy these columns, such as an id, to the output");
  add_list("--columns", request.hints.columns,
           "The model's columns in its order: names, or positions such as 2-15");
  command->add_flag_function(
      "--header,!--no-header", [&request](std::int64_t count) { request.hints.header = count > 0; },
      "Whether a row names the columns, where that cannot be told");
  add_mark_option(*command, "--delimiter", request.hints.delimiter,
                  {{"comma", ','},
                   {"semicolon", ';'},
                   {"tab", '\t'},
                   {"bar", '|'},
                   {"space", ' '},
                   {"none", csv::kNoDelimiter}},
                  "comma, semicolon, tab, bar, space or none");
  add_mark_option(*command, "--decimal", request.hints.decimal, {{"point", '.'}, {"comma", ','}},
                  "point or comma");
  command
      ->add_option("--encoding", request.encoding, "Such as cp1252, for a file that is not UTF-8")
      ->type_name("NAME");
  command
      ->add_option("--only", request.only,
                   "The model's path within the file, such as \"['model']\"")
      ->type_name("PATH");
  command->add_flag("--no-verify", request.no_verify,
                    "Do not first replay the model's stored predictions");
  command
      ->add_option("--threads", request.threads, "By default, FIRKIN_THREADS or else all the cores")
      ->check(CLI::Range(1, 1024));
  command->add_flag("--python", request.in_python,
                    "Run it with its libraries and its stored code, and not natively");
  add_trust_options(*command, request.trust);
  add_limit_option(*command, request.limits);
  return command;
}

}  // namespace firkin::cli
