#include "cli/keys.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "firkin/keys.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

using Json = nlohmann::json;

struct KeyRequest {
  bool json = false;
  std::string out;
  std::string key;
  std::string name;
};

Keyring users_keyring() {
  if (auto keyring = Keyring::of_user()) return *std::move(keyring);
  throw Error("there is nowhere to keep keys. Set XDG_CONFIG_HOME or HOME to an absolute path.");
}

void print(const Json& value) { fmt::print("{}\n", value.dump(-1, ' ', true)); }

Status run_keygen(const KeyRequest& request) {
  const bool own = request.out.empty();
  const std::string path = own ? users_keyring().own_key_path() : request.out;
  const bool made = own ? users_keyring().make_own_key() : PrivateKey::generate().write_new(path);
  const std::string key = PrivateKey::read(path).public_key().text();
  const std::string shown = printable(path, SIZE_MAX);
  if (!made) {
    fmt::print(stderr, "{} already holds a key, which is kept. Its public key is:\n", shown);
  } else {
    fmt::print(stderr,
               "Wrote {}. Keep it secret. {}\nOthers can trust this public key with `firkin trust "
               "add`:\n",
               shown, own ? "From now on your models are signed." : "Pass its path as sign=.");
  }
  if (request.json) {
    print({{"key", key}, {"path", shown}, {"created", made}});
  } else {
    fmt::print("{}\n", key);
  }
  return kFine;
}

/// The key that was given, or those in the file that was.
std::vector<TrustedKey> keys_given(const std::string& given) {
  std::error_code no_such_file;
  if (given.starts_with(PublicKey::kPrefix) ||
      (given != "-" && !std::filesystem::exists(given, no_such_file))) {
    return {{PublicKey::parse(given), ""}};
  }
  auto keys = read_key_list(given == "-" ? "/dev/stdin" : given);
  if (keys.empty())
    throw Error(printable(given, SIZE_MAX) + " holds no key. `firkin keygen` prints one.");
  return keys;
}

Status run_add(const KeyRequest& request) {
  for (TrustedKey& entry : keys_given(request.key)) {
    if (!request.name.empty()) entry.name = request.name;
    const bool added = users_keyring().add(entry);
    if (request.json) {
      print({{"key", entry.key.text()}, {"added", added}});
    } else {
      fmt::print("{} {}\n", entry.key.text(),
                 added ? "is now trusted: a file that it signed may run any code when you load it."
                       : "was trusted already.");
    }
  }
  return kFine;
}

Status run_list(const KeyRequest& request) {
  const Keyring keyring = users_keyring();
  std::vector<TrustedKey> keys = keyring.trusted();
  const auto own = keyring.own_key();
  const auto is_own = [&](const TrustedKey& each) { return own && each.key == own->public_key(); };
  std::erase_if(keys, is_own);
  if (own) keys.insert(keys.begin(), {own->public_key(), "your own key"});
  for (const TrustedKey& each : keys) {
    if (request.json) {
      print({{"key", each.key.text()}, {"name", each.name}, {"own", is_own(each)}});
    } else {
      fmt::print("{}{}\n", each.key.text(), each.name.empty() ? "" : "  # " + each.name);
    }
  }
  if (keys.empty())
    fmt::print(stderr, "No key is trusted. See `firkin keygen` and `firkin trust add`.\n");
  return kFine;
}

Status run_remove(const KeyRequest& request) {
  const Keyring keyring = users_keyring();
  std::vector<TrustedKey> keys = keyring.trusted();
  std::erase_if(keys, [&](const auto& each) { return each.name != printable(request.key); });
  if (keys.empty()) keys = keys_given(request.key);
  Status status = kFine;
  for (const auto& [key, name] : keys) {
    const bool removed = keyring.remove(key);
    if (const auto own = keyring.own_key(); own && own->public_key() == key) {
      throw Error(fmt::format("that is your own key, which is trusted for as long as {} holds it.",
                              printable(keyring.own_key_path(), SIZE_MAX)));
    }
    if (request.json) {
      print({{"key", key.text()}, {"removed", removed}});
    } else {
      fmt::print("{} {}\n", key.text(), removed ? "is no longer trusted." : "was not trusted.");
    }
    if (!removed) status = kFound;
  }
  return status;
}

}  // namespace

void add_key_commands(CLI::App& app, std::function<Status()>& chosen) {
  const auto request = std::make_shared<KeyRequest>();
  const auto add = [&](CLI::App& parent, const char* name, const char* purpose, auto* run) {
    CLI::App* command = parent.add_subcommand(name, purpose);
    command->add_flag("--json", request->json, "Write one JSON object for each key");
    command->callback([&chosen, request, run] { chosen = [=] { return run(*request); }; });
    return command;
  };

  add(app, "keygen", "Make your signing key if you have none, and print its public key", run_keygen)
      ->add_option("--out", request->out, "Make a separate key in this file, as for a build server")
      ->type_name("FILE");

  CLI::App& trust = *app.add_subcommand("trust", "Choose whose signed files just load");
  trust.require_subcommand(1);
  CLI::App* adding = add(trust, "add", "Trust a public key", run_add);
  adding->add_option("key", request->key, "The key, a file of keys, or - for standard input")
      ->required();
  adding->add_option("--name", request->name, "Whose key it is");
  add(trust, "list", "List the keys that you trust", run_list);
  add(trust, "remove", "Stop trusting a key", run_remove)
      ->add_option("key", request->key, "The key, its name, or a file of keys")
      ->required();
}

}  // namespace firkin::cli
