#include "cli/rebuild/rebuild.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <iostream>

#include "cli/options.h"
#include "cli/progress.h"
#include "cli/rebuild/own_copy.h"
#include "graph/parsing.h"
#include "graph/text.h"
#include "system/process.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;
using environments::Environment;

constexpr std::pair kOldestPython{3, 10};
/// Written last, so a folder without it is what an interrupted run left.
constexpr const char* kFinished = "firkin-finished";

bool is_finished(const fs::path& folder) { return fs::exists(folder / kFinished); }

/// One process at a time makes a folder, in place, since an environment cannot be moved.
void make_once(const fs::path& folder, bool afresh, const std::function<void()>& make) {
  if (is_finished(folder) && !afresh) return;
  fs::create_directories(folder.parent_path());
  const std::string name = folder.native() + ".lock";
  const Descriptor lock(
      checked_call(name, [&] { return open(name.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600); }));
  checked_call(name, [&] { return flock(lock.get(), LOCK_EX); });
  if (is_finished(folder) && !afresh) return;
  fs::remove(folder / kFinished);
  fs::remove_all(folder);
  try {
    make();
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    throw;
  }
  Sink::create(folder / kFinished)->commit();
}

/// All that would be installed, for people. It also tells one environment from another.
std::string describe(const Environment& environment, bool with_conda,
                     const std::vector<std::string>& extra) {
  std::string text = fmt::format("  Python {}\n", environment.python);
  const auto add = [&](const std::string& from, const std::vector<std::string>& specs) {
    if (!specs.empty()) text += fmt::format("  {}:\n    {}\n", from, fmt::join(specs, "\n    "));
  };
  if (with_conda)
    add(fmt::format("from {}", fmt::join(environment.channels, ", ")), conda_specs(environment));
  add(environment.is_inferred ? "inferred, with their dependencies" : "from your package index",
      pip_specs(environment, with_conda));
  add("as you asked, with their dependencies", extra);
  return text;
}

void ask_first(bool yes) {
  if (yes) return;
  fmt::print(stderr, "The file chose these names, and installed packages run with your rights.\n");
  if (isatty(STDIN_FILENO) == 0)
    throw Error("nothing was installed. There is no terminal to ask on; to go on, pass --yes.");
  fmt::print(stderr, "Install them? [y/N] ");
  std::string answer;
  std::getline(std::cin, answer);
  if (!is_among(answer, std::array{"y", "Y", "yes"})) throw Error("nothing was installed.");
}

Environment read_environment(const RebuildRequest& request) {
  if (request.file == "-" || is_url(request.file))
    throw Error("run takes a path. Copy the file here first.");
  Environment environment;
  const std::string failure = failure_of(request.file, [&] {
    environment = environments::environment_of(open_file(request.file, request.limits));
  });
  if (!failure.empty()) throw Error(failure);
  if (environment.python.empty()) environment.python = own_python_release();
  if (environment.python.empty()) environment.python = "3.12";
  return environment;
}

void activate(const fs::path& folder) {
  const char* path = std::getenv("PATH");
  setenv("PATH", fmt::format("{}/bin:{}", folder.native(), path != nullptr ? path : "").c_str(), 1);
  setenv("FIRKIN_PYTHON", (folder / "bin/python").c_str(), 1);
  // Each of these would bring in packages from outside it.
  setenv("PYTHONNOUSERSITE", "1", 1);
  for (const char* name : {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"}) unsetenv(name);
}

}  // namespace

CLI::App* add_run_command(CLI::App& app, RebuildRequest& request) {
  CLI::App* command =
      app.add_subcommand("run", "Build the environment that saved a model, and run it there");
  command->add_option("file", request.file, "A model file")->required();
  command
      ->add_option("command", request.command,
                   "After --, one of: predict DATA.csv [OPTIONS], verify [OPTIONS], python [ARGS]")
      ->required();
  command->add_flag("-y,--yes", request.yes, "Install without asking");
  command->add_option("--with", request.extra, "Also install this, such as a package of your own")
      ->type_name("REQUIREMENT")
      ->allow_extra_args(false);
  command
      ->add_option("--firkin", request.firkin,
                   "For another Python: firkin's wheel, a folder of wheels, or its source")
      ->envname("FIRKIN_SOURCE")
      ->type_name("PATH");
  command->add_flag("--rebuild", request.afresh, "Build it afresh, even if it is cached");
  add_limit_option(*command, request.limits);
  return command;
}

std::vector<std::string> enter_environment(const RebuildRequest& request) {
  const std::string& verb = request.command.at(0);
  if (!is_among(verb, std::array{"predict", "verify", "python"}))
    throw Error("run takes predict, verify or python after --, and not " + firkin::quoted(verb) +
                ".");
  const Environment environment = read_environment(request);
  const bool has_firkin = environments::python_release(environment.python) >= kOldestPython;
  if (!has_firkin && verb != "python") {
    throw Error(fmt::format(
        "the model's Python is {}, which is too old for firkin. `firkin {}` works on the file "
        "directly, and `-- python` runs your own script in its environment.",
        environment.python, verb));
  }
  std::vector<std::string> extra = request.extra;
  for (std::string& each : extra) {
    if (each.starts_with('-')) throw Error("--with takes a path or a requirement.");
    if (each.find('/') != std::string::npos && fs::exists(each)) each = fs::absolute(each);
  }

  const Installer installer;
  const bool with_conda = installer.uses_conda(environment);
  const std::string contents = describe(environment, with_conda, extra);
  const fs::path folder = cached_folder("environments", contents);
  const std::string python = folder / "bin/python";
  std::optional<OwnCopy> own;
  if (has_firkin) own.emplace(environment.python, request.firkin);

  if (request.afresh || !is_finished(folder)) {
    fmt::print(stderr, "To be installed in {}:\n{}", printable(folder.native(), SIZE_MAX),
               contents);
    if (own) fmt::print(stderr, "  firkin, from {}\n", own->origin());
    for (const std::string& caveat : caveats(environment)) fmt::print(stderr, "{}\n", caveat);
    if (!environment.conda.empty() && !with_conda)
      fmt::print(stderr,
                 "conda's builds need micromamba and the same platform; wheels stand in.\n");
    ask_first(request.yes);
  }
  make_once(folder, request.afresh, [&] { installer.create(environment, extra, folder); });
  if (own) {
    make_once(own->folder(), request.afresh, [&] {
      if (own->needs_installing())
        fmt::print(stderr, "Installing firkin for this Python, which from source takes minutes.\n");
      own->make(installer, python);
    });
    own->link(python);
  }

  activate(folder);
  std::vector<std::string> words = request.command;
  if (verb == "python") {
    words[0] = python;
    become(words);
    throw IoError(errno, python);
  }
  words.insert(words.begin() + 1,
               {"--python", request.file.starts_with('-') ? "./" + request.file : request.file});
  for (const auto& [name, field] : kLimitFields) {
    if (request.limits.*field != Limits().*field)
      words.insert(words.begin() + 1, fmt::format("--limit={}={}", name, request.limits.*field));
  }
  words.insert(words.begin(), "firkin");
  return words;
}

}  // namespace firkin::cli
