#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/options.h"
#include "cli/store.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

using Json = nlohmann::ordered_json;

std::pair<std::string, std::string> split(const std::string& setting, const char* form) {
  const std::size_t equals = setting.find('=');
  if (equals == 0 || equals == std::string::npos || !is_utf8(setting))
    throw Error(std::string(form) + ", and not " + firkin::quoted(setting) + ".");
  return {setting.substr(0, equals), setting.substr(equals + 1)};
}

/// As firkin.Store does, this keeps as text what JSON has no number for.
Json metric_of(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error("--metric takes NAME=NUMBER, and " + firkin::quoted(text) + " is not a number.");
  if (std::isnan(value)) return "nan";
  return std::isinf(value) ? Json(value > 0 ? "inf" : "-inf") : Json(value);
}

CLI::Validator whole_from(std::int64_t least) {
  return CLI::Range(least, std::numeric_limits<std::int64_t>::max()).description("");
}

void add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                  const char* form, const char* purpose) {
  command.add_option(name, values, purpose)->type_name(form)->allow_extra_args(false);
}

}  // namespace

std::string metadata_given(const StoreRequest& request) {
  constexpr const char* kForm = "--metadata takes KEY=VALUE or a JSON object";
  Json all = Json::object();
  for (const std::string& setting : request.metadata) {
    if (setting.starts_with('{')) {
      const Json members = Json::parse(setting, nullptr, false);
      if (!members.is_object()) throw Error(std::string(kForm) + ", and this JSON is not valid.");
      all.update(members);
    } else {
      const auto [key, text] = split(setting, kForm);
      const Json value = Json::parse(text, nullptr, false);
      // A commit such as 1234e56 stays text, since a number would not be written back the same.
      const bool is_json = !value.is_discarded() && (!value.is_number_float() ||
                                                     text.find_first_of(".-") != std::string::npos);
      all[key] = is_json ? value : Json(text);
    }
  }
  if (!request.metrics.empty() && all.contains("metrics"))
    throw Error("metrics are kept in the metadata's \"metrics\", so give only one of the two.");
  for (const std::string& setting : request.metrics) {
    const auto [name, text] = split(setting, "--metric takes NAME=NUMBER");
    all["metrics"][name] = metric_of(text);
  }
  return all.dump();
}

void add_store_commands(CLI::App& app, StoreRequest& request) {
  CLI::App& store = *app.add_subcommand("store", "Keep named, versioned models that share parts");
  store.require_subcommand(1);
  const auto add = [&](const char* name, const char* purpose, auto* run) -> CLI::App& {
    CLI::App& command = *store.add_subcommand(name, purpose);
    command.add_option("store", request.store, "The store's folder or URL")->required();
    command.add_flag("--json", request.json, "Write JSON, one object to a line");
    command.callback([&request, run] { request.command = run; });
    return command;
  };
  const auto add_name = [&](CLI::App& command) {
    return command.add_option("name", request.name, "The model's name");
  };

  CLI::App& put = add("put", "Store a file as the next version of a name", run_store_put);
  add_name(put)->required();
  put.add_option("file", request.file, "A firkin, pickle, joblib or torch file, a URL, or -")
      ->required();
  add_repeated(put, "--metadata", request.metadata, "KEY=VALUE", "Add this, or a JSON object");
  add_repeated(put, "--metric", request.metrics, "NAME=NUMBER", "Add this under \"metrics\"");

  CLI::App& get = add("get", "Describe a version, or write it as export does", run_store_get);
  CLI::App& write = add("export", "Write a version as an ordinary file", run_store_export);
  for (CLI::App* command : {&get, &write}) {
    add_name(*command)->required();
    command->add_option("file,-o,--output", request.file, "A path, a URL, or - for standard output")
        ->required(command == &write);
    command->add_option("--version", request.version, "By default the newest")
        ->check(whole_from(1));
  }

  CLI::App& list = add("list", "List versions, in the order of their puts", run_store_list);
  add_name(list);
  add_repeated(list, "--where", request.where, "TEST", "Such as 'metrics.auc>=0.9' or owner=ann");
  list.add_option("--order-by", request.query.order_by, "Sort by this key of the metadata")
      ->type_name("KEY");
  list.add_flag("--descending", request.query.descending, "Start with the greatest");
  list.add_option("-n,--limit", request.query.limit, "List no more than this")
      ->check(whole_from(0));

  CLI::App& remove = add("remove", "Remove versions; gc then frees their space", run_store_remove);
  add_name(remove)->required();
  CLI::Option* some = remove.add_option("--version", request.versions, "Remove these");
  some->check(whole_from(1));
  remove.add_flag("--all", request.all, "Remove every version of the name")->excludes(some);

  add("gc", "Free the space that no version needs", run_store_gc)
      .add_flag("--drop-damaged", request.drop_damaged, "Remove damaged versions for good");
  CLI::App& check = add("check", "Read every version, and report any damage", run_store_check);

  for (CLI::App* command : {&put, &get, &write}) add_compress_option(*command, request.compression);
  for (CLI::App* command : {&put, &get, &write, &check}) add_limit_option(*command, request.limits);
}

}  // namespace firkin::cli
