#include "cli/help.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "format/url.h"

namespace firkin::cli {
namespace {

/// Shows what to type after an option, and not its C++ type or its ties to other options.
class PlainFormatter final : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_type_size() == 0 || !option->nonpositional()) return "";
    std::string value = option->get_type_name();
    if (const auto choices = value.find('{'); choices != std::string::npos) {
      value.erase(0, choices);
    } else if (value.starts_with("INT") || value.starts_with("UINT")) {
      value = "N";
    }
    return " " + value;
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    if (!option->get_default_str().empty()) text += " (" + option->get_default_str() + ")";
    if (!option->get_envname().empty()) text += "; or set " + option->get_envname();
    return text;
  }
};

std::string failure(const CLI::App* app, const CLI::Error& error) {
  std::string command = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    command += " " + app->get_name();
  }
  std::string known;
  for (const CLI::App* each : app->get_subcommands([](const CLI::App*) { return true; }))
    known += (known.empty() ? "" : ", ") + each->get_name();
  const std::vector<std::string> extra = app->remaining();
  const std::string why =
      known.empty() || extra.empty() || extra.front().starts_with('-')
          ? error.what()
          : fmt::format("there is no command '{}'; there are {}", extra.front(), known);
  // It repeats the words that it did not expect, and a URL may be among them.
  return fmt::format("{0}: {1}\nRun `{0} --help` for more.\n", command, without_credentials(why));
}

}  // namespace

void use_plain_words(CLI::App& app) {
  app.formatter(std::make_shared<PlainFormatter>());
  app.failure_message(failure);
}

}  // namespace firkin::cli
