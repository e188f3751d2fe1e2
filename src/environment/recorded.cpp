#include <fmt/format.h>

#include "environment/environment.h"
#include "environment/words.h"
#include "format/description.h"
#include "graph/parsing.h"
#include "graph/text.h"

namespace firkin::environments {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostPackages = 5000;
/// A channel is a place to install from, so a file may choose only among the public ones.
constexpr std::array kChannels{"conda-forge", "defaults", "bioconda", "nvidia", "pytorch"};

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

[[noreturn]] void refuse(std::string_view text, const char* wanted) {
  throw_malformed(
      fmt::format("its environment has {} where {} belongs", firkin::quoted(text), wanted));
}

/// Empty if it is absent.
const Json& member(const Json& holder, const char* key, Json::value_t type) {
  static const Json kNothing;
  const auto found = holder.find(key);
  if (found == holder.end()) return kNothing;
  if (found->type() != type || found->size() > kMostPackages)
    throw_malformed(fmt::format("'{}' in its environment is not what firkin writes there", key));
  return *found;
}

std::string name_in(std::string_view text) {
  std::string name = normalized(text);
  if (name.empty()) refuse(text, "a package's name");
  return name;
}

std::string word_in(std::string_view text, const char* wanted) {
  if (!is_plain_word(text)) refuse(text, wanted);
  return std::string(text);
}

void read_conda(const Json& conda, Environment& made) {
  for (const auto& each : member(conda, "packages", Json::value_t::object).items()) {
    const std::string both = text_of(each.value());
    const std::size_t equals = both.find('=');
    if (equals == std::string::npos) refuse(both, "a version and a build");
    made.conda[word_in(each.key(), "a package's name")] = {
        word_in(both.substr(0, equals), "a version"), word_in(both.substr(equals + 1), "a build")};
  }
  for (const Json& each : member(conda, "channels", Json::value_t::array)) {
    if (!is_among(text_of(each), kChannels)) refuse(text_of(each), "a public conda channel");
    made.channels.push_back(text_of(each));
  }
  for (const Json& each : member(conda, "provides", Json::value_t::array))
    made.from_conda.insert(name_in(text_of(each)));
}

}  // namespace

Environment recorded_in(std::string_view description) {
  const Json recorded = parse_description(description)["environment"];
  Environment made;
  const std::string python = text_of(member(recorded, "python", Json::value_t::string));
  if (release_of(python).size() != 3) refuse(python, "Python's version");
  made.python = fmt::to_string(fmt::join(release_of(python), "."));
  made.platform =
      word_in(text_of(member(recorded, "platform", Json::value_t::string)), "a platform");
  if (recorded.contains("blas")) made.blas = printable(text_of(recorded["blas"]), 80);
  for (const auto& each : member(recorded, "requirements", Json::value_t::object).items()) {
    const std::string version = text_of(each.value());
    if (!is_version(version)) refuse(version, "a version");
    made.requirements[name_in(each.key())] = "==" + version;
  }
  for (const auto& each : member(recorded, "unindexed", Json::value_t::object).items()) {
    const std::string version = text_of(each.value());
    made.unindexed[name_in(each.key())] = is_plain_word(version) ? version : "";
  }
  read_conda(member(recorded, "conda", Json::value_t::object), made);
  // firkin comes from where the caller's own copy did, whatever a file says.
  made.requirements.erase("firkin");
  made.conda.erase("firkin");
  return made;
}

Environment environment_of(const File& file) {
  const std::string description = file.read_description();
  return parse_description(description)["environment"].contains("requirements")
             ? recorded_in(description)
             : inferred_from(description, file.read_graph());
}

std::pair<int, int> python_release(std::string_view version) {
  const std::vector<int> release = release_of(version);
  return release.size() < 2 ? std::pair(0, 0) : std::pair(release[0], release[1]);
}

}  // namespace firkin::environments
