#include "cli/rebuild/installer.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "graph/text.h"
#include "system/process.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;
using environments::python_release;
using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// The installers read settings from their working directory, where a model's author may have put
/// some. Standard input is left for the command that follows.
Launch launch_of(Words words, int output) {
  return {.words = std::move(words), .descriptors = {-1, output, output}, .folder = "/"};
}

void run(const Words& words, const char* purpose) {
  if (const int status = Process(launch_of(words, STDERR_FILENO)).wait(); status != 0) {
    throw Error(
        fmt::format("could not {}: {} ended with {}, for the reason above. `firkin env` writes the "
                    "environment, for you to change and build by hand.",
                    purpose, fs::path(words[0]).filename().native(), describe_ending(status)));
  }
}

bool succeeds(const Words& words, const fs::path& folder) {
  const Descriptor log = scratch_file();
  if (Process(launch_of(words, log.get())).wait() == 0) return true;
  fs::remove_all(folder);
  return false;
}

bool uv_supports(const std::string& version) {
  return version.empty() || python_release(version) >= std::pair(3, 8);
}

std::string this_platform() {
  utsname names{};
  uname(&names);
  std::string system = names.sysname;
  for (char& letter : system) letter = static_cast<char>(std::tolower(letter));
  return system + "-" + names.machine;
}

}  // namespace

Installer::Installer() : uv_(find_companion("uv")), micromamba_(find_companion("micromamba")) {
  if (!uv_ && !micromamba_) {
    throw Error(
        "building an environment needs uv or micromamba, and neither is on the PATH. `pip install "
        "uv` gives one; or build it yourself from what `firkin env` writes.");
  }
}

bool Installer::uses_conda(const environments::Environment& environment) const {
  return !environment.conda.empty() && micromamba_ && environment.platform == this_platform();
}

Words Installer::micromamba_words(const fs::path& folder, const Words& channels) const {
  Words words{*micromamba_, "create", "--yes", "--quiet", "--prefix", folder};
  for (const std::string& channel : channels.empty() ? Words{"conda-forge"} : channels)
    words = words + Words{"--channel", channel};
  return words + Words{"--override-channels"};
}

bool Installer::try_uv(const std::string& version, const fs::path& folder) const {
  return uv_ && uv_supports(version) &&
         succeeds(
             {*uv_, "venv", "--no-project", "--python", version.empty() ? "3" : version, folder},
             folder);
}

bool Installer::try_micromamba(const std::string& version, const fs::path& folder) const {
  const Words wanted{version.empty() ? "python" : "python=" + version, "pip"};
  return micromamba_ && succeeds(micromamba_words(folder, {}) + wanted, folder);
}

void Installer::create_python(const std::string& version, const fs::path& folder) const {
  if (try_uv(version, folder) || try_micromamba(version, folder)) return;
  const auto [major, minor] = python_release(version);
  const std::string release = fmt::format("{}.{}", major, minor);
  if (major != 0 && release != version &&
      (try_uv(release, folder) || try_micromamba(release, folder))) {
    fmt::print(stderr, "Python {} cannot be had, so another release of {} stands in.\n", version,
               release);
    return;
  }
  throw Error(fmt::format("Python {} is not here, and could not be fetched{}.", version,
                          micromamba_ ? ". Check that conda-forge can be reached"
                                      : " by uv. micromamba has more releases; install that"));
}

Words Installer::pip_words(const std::string& python, bool is_recent) const {
  if (uv_ && is_recent) return {*uv_, "pip", "install", "--quiet", "--python", python};
  return {python, "-m", "pip", "install", "--quiet"};
}

void Installer::create(const environments::Environment& environment, const Words& extra,
                       const fs::path& folder) const {
  const bool with_conda = uses_conda(environment);
  const bool is_recent = uv_supports(environment.python);
  if (with_conda) {
    run(micromamba_words(folder, environment.channels) + conda_specs(environment) +
            (uv_ && is_recent ? Words{} : Words{"pip"}),
        "install the conda packages");
  } else {
    create_python(environment.python, folder);
  }
  const Words install = pip_words(folder / "bin/python", is_recent);
  // Only wheels, so that no package's build script runs; and only what was shown, if that is whole.
  Words strictly{"--only-binary", ":all:"};
  if (!environment.is_inferred) strictly.emplace_back("--no-deps");
  if (const Words specs = pip_specs(environment, with_conda); !specs.empty())
    run(install + strictly + specs, "install the packages");
  if (!extra.empty()) run(install + extra, "install what --with names");
}

void Installer::install_into(const fs::path& target, const std::string& python,
                             const Words& package) const {
  run(pip_words(python, true) + Words{"--no-deps", "--target", target} + package, "install firkin");
}

std::string python_says(const std::string& python, const char* program) {
  const Descriptor said = scratch_file();
  Launch launch = launch_of({python, "-E", "-s", "-c", program}, STDERR_FILENO);
  launch.descriptors[STDOUT_FILENO] = said.get();
  if (const int status = Process(launch).wait(); status != 0) {
    throw Error(fmt::format("{} ended with {}. Pass --rebuild to make its environment afresh.",
                            printable(python, SIZE_MAX), describe_ending(status)));
  }
  std::string text = read_scratch(said);
  return text.erase(text.find_last_not_of('\n') + 1);
}

}  // namespace firkin::cli
