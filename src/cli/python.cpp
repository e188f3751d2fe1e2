#include "cli/python.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>

#include "graph/text.h"
#include "system/process.h"

namespace firkin::cli {
namespace {

constexpr int kNoPackage = 78;

/// The working directory leaves sys.path first: whoever made a model may have put modules beside
/// it.
std::string bootstrap(const char* module, const std::string& if_missing) {
  return fmt::format(
      "import sys\n"
      "sys.path[:] = [folder for folder in sys.path if folder]\n"
      "try: from firkin.{} import main\n"
      "except ImportError: {}\n"
      "main()\n",
      module, if_missing);
}

std::string advice(const char* purpose) {
  return fmt::format("{} needs a Python that has firkin; name one in FIRKIN_PYTHON.", purpose);
}

}  // namespace

std::string find_python() {
  if (const char* given = std::getenv("FIRKIN_PYTHON"); given != nullptr && given[0] != '\0')
    return given;
  return find_companion("python3").value_or("python3");
}

std::optional<std::string> run_python(const std::string& python, const char* module,
                                      const std::vector<std::string>& arguments,
                                      const Source* input) {
  if (!find_program(python)) return std::nullopt;
  Launch launch{{python, "-c", bootstrap(module, fmt::format("sys.exit({})", kNoPackage))}};
  launch.words.insert(launch.words.end(), arguments.begin(), arguments.end());
  const Descriptor result = scratch_file();
  const Descriptor fed = input != nullptr ? scratch_file(*input) : Descriptor();
  if (fed) launch.descriptors[STDIN_FILENO] = fed.get();
  launch.descriptors.push_back(result.get());

  const int status = Process(launch).wait();
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNoPackage) return std::nullopt;
  if (status != 0) {
    throw Error(
        fmt::format("{} ended with {}.", printable(python, SIZE_MAX), describe_ending(status)));
  }
  return read_scratch(result);
}

std::string ask_python(const char* purpose, const char* module,
                       const std::vector<std::string>& arguments, const Source* input) {
  auto answer = run_python(find_python(), module, arguments, input);
  if (!answer) throw Error(advice(purpose));
  return *std::move(answer);
}

std::vector<std::string> loading_arguments(const std::string& place, const Limits& limits,
                                           const TrustRequest& trust) {
  std::string budget;
  for (const auto& [name, field] : kLimitFields)
    budget += fmt::format("{}={} ", name, limits.*field);
  std::vector<std::string> arguments{place, budget, trust.trust_file};
  arguments.insert(arguments.end(), trust.names.begin(), trust.names.end());
  return arguments;
}

void hand_over(const std::vector<std::string>& words, const char* purpose) {
  const std::string python = find_python();
  const std::string give_up =
      fmt::format("print('firkin: {}', file=sys.stderr); sys.exit(2)", advice(purpose));
  std::vector<std::string> all{python, "-c", bootstrap("_commands.hosted", give_up)};
  all.insert(all.end(), words.begin() + 1, words.end());
  fmt::print(stderr, "Handing over to Python ({}) for {}.\n", printable(python, SIZE_MAX), purpose);
  become(std::move(all));
  throw Error(advice(purpose));
}

}  // namespace firkin::cli
