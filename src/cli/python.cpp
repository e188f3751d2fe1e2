#include "cli/python.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "graph/descriptor.h"
#include "graph/text.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): not every unistd.h has it.

namespace firkin::cli {
namespace {

constexpr int kResultDescriptor = 3;
constexpr int kNoPackage = 78;

/// A file with no name. Unlike a pipe, it never makes either process wait for the other.
Descriptor scratch_file() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  if (!file) throw IoError(errno, "a temporary file");
  return Descriptor(checked_call("a temporary file", [&] {
    return fcntl(fileno(file.get()), F_DUPFD_CLOEXEC, kResultDescriptor + 1);
  }));
}

Descriptor scratch_copy(const Source& source) {
  Descriptor file = scratch_file();
  const Memory piece = Memory::allocate(8 << 20);
  for (std::uint64_t done = 0; done < source.size();) {
    const auto bytes = piece.bytes.first(std::min(piece.bytes.size(), source.size() - done));
    source.read(done, bytes);
    done += static_cast<std::uint64_t>(checked_call("a temporary file", [&] {
      return pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(done));
    }));
  }
  return file;
}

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

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  return argv;
}

}  // namespace

std::string find_python() {
  if (const char* given = std::getenv("FIRKIN_PYTHON"); given != nullptr && given[0] != '\0')
    return given;
  std::error_code unknown;
  const auto beside = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
  const std::string sibling = beside / "python3";
  return !unknown && access(sibling.c_str(), X_OK) == 0 ? sibling : "python3";
}

std::optional<std::string> run_python(const std::string& python, const char* module,
                                      const std::vector<std::string>& arguments,
                                      const Source* input) {
  std::vector<std::string> words{python, "-c",
                                 bootstrap(module, fmt::format("sys.exit({})", kNoPackage))};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const std::vector<char*> argv = pointers_to(words);

  const Descriptor result = scratch_file();
  const Descriptor fed = input != nullptr ? scratch_copy(*input) : Descriptor();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (fed) posix_spawn_file_actions_adddup2(&actions, fed.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, result.get(), kResultDescriptor);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, python.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return std::nullopt;

  int status = 0;
  checked_call(python, [&] { return waitpid(child, &status, 0); });
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNoPackage) return std::nullopt;
  if (status != 0) {
    throw Error(fmt::format("{} ended with {} {}.", printable(python, SIZE_MAX),
                            WIFEXITED(status) ? "status" : "signal",
                            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)));
  }
  const auto written = Source::from_descriptor(result.get(), 0, python);
  std::string text(written->size(), '\0');
  written->read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

void hand_over(const std::vector<std::string>& words) {
  constexpr const char* kAdvice =
      "a URL needs a Python that has firkin and fsspec; name one in FIRKIN_PYTHON.";
  const std::string python = find_python();
  const std::string give_up =
      fmt::format("print('firkin: {}', file=sys.stderr); sys.exit(2)", kAdvice);
  std::vector<std::string> all{python, "-c", bootstrap("_remote.command", give_up)};
  all.insert(all.end(), words.begin() + 1, words.end());
  fmt::print(stderr, "Handing over to Python ({}) for the URL.\n", printable(python, SIZE_MAX));
  execvp(python.c_str(), pointers_to(all).data());
  throw Error(kAdvice);
}

}  // namespace firkin::cli
