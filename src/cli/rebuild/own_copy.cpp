#include "cli/rebuild/own_copy.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/python.h"
#include "firkin/version.h"
#include "format/container.h"
#include "format/url.h"
#include "graph/byte_io.h"
#include "graph/text.h"
#include "system/process.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;
using environments::python_release;

/// Each member is empty if it is unknown.
struct Running {
  std::string python, package, source, stamp;
};

const Running& running() {
  static const Running kFound = [] {
    const auto answer = run_python(find_python(), "_commands.origin", {});
    if (!answer) return Running();
    const auto said = nlohmann::json::parse(*answer);
    return Running{said["python"], said["package"], said["source"], said["stamp"]};
  }();
  return kFound;
}

/// Changes when a wheel is replaced, or the wheels of a folder are.
std::string stamp_of(const std::string& source) {
  std::error_code ignored;
  return std::to_string(fs::last_write_time(source, ignored).time_since_epoch().count());
}

}  // namespace

fs::path cached_folder(const char* kind, const std::string& identity) {
  if (cache_folder().empty()) throw Error("set HOME or XDG_CACHE_HOME, for environments to go in.");
  return cache_folder() / kind / to_hex(digest(as_bytes(identity))).substr(0, 24);
}

std::string own_python_release() { return running().python; }

OwnCopy::OwnCopy(const std::string& python, const std::string& given) {
  const auto [major, minor] = python_release(python);
  if (!given.empty()) {
    choose(given);
  } else if (python_release(running().python) == std::pair(major, minor) && major != 0) {
    shared_ = running().package;
    origin_ = "the copy that is running";
  } else if (!running().source.empty()) {
    choose(running().source);
  } else {
    // Its bare name is never looked up unasked: on an index, that could be a stranger's package.
    throw Error(fmt::format(
        "the environment needs firkin for Python {}.{}, and where this copy came from is unknown. "
        "Name a wheel, a folder of wheels or firkin's source with --firkin.",
        major, minor));
  }
  const std::string stamp = given.empty() ? running().stamp : stamp_of(given);
  folder_ = cached_folder("copies", fmt::format("{}.{}\n{}\n{}\n{}", major, minor, shared_.native(),
                                                package_.empty() ? "" : origin_, stamp));
}

void OwnCopy::choose(const std::string& source) {
  std::error_code ignored;
  const bool is_local = fs::exists(source, ignored);
  const std::string place = is_local ? fs::absolute(source).native() : source;
  if (place.starts_with('-')) throw Error("--firkin takes a path or a requirement.");
  if (fs::is_directory(place, ignored) && !fs::exists(fs::path(place) / "pyproject.toml")) {
    package_ = {"--no-index", "--find-links", place, fmt::format("firkin=={}", version())};
  } else {
    package_ = {place};
  }
  origin_ = is_local ? printable(place, SIZE_MAX) : without_credentials(place);
}

void OwnCopy::make(const Installer& installer, const std::string& python) const {
  if (needs_installing()) return installer.install_into(folder_, python, package_);
  fs::create_directories(folder_);
  fs::create_directory_symlink(shared_, folder_ / "firkin");
}

void OwnCopy::link(const std::string& python) const {
  const fs::path site =
      python_says(python, "import sysconfig; print(sysconfig.get_path('purelib'))");
  const auto sink = Sink::create(site / "firkin.pth");
  sink->write(as_bytes(folder_.native() + "\n"));
  sink->commit();
}

}  // namespace firkin::cli
