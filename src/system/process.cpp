#include "system/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

extern char** environ;  // NOLINT(readability-redundant-declaration): not every unistd.h has it.

namespace firkin {
namespace {

namespace fs = std::filesystem;

constexpr const char* kScratch = "a temporary file";

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

void close_from(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  for (rlim_t each = first; each < open_files.rlim_cur; ++each) close(static_cast<int>(each));
}

/// Runs after a fork, so it allocates nothing.
bool prepare_child(std::vector<int>& descriptors, const Launch& launch) {
  const int count = static_cast<int>(descriptors.size());
  // Each first moves out of the way, since one may have the number that another is to get.
  for (int& each : descriptors) each = fcntl(each, F_DUPFD, count);
  for (int i = 0; i < count; ++i) {
    if (dup2(descriptors[i] < 0 ? open("/dev/null", O_RDWR) : descriptors[i], i) < 0) return false;
  }
  close_from(count);
  for (const auto& [resource, most] : launch.limits) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
    if (setrlimit(resource, &limit) != 0) return false;
  }
  return launch.folder == nullptr || chdir(launch.folder) == 0;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return is_program(name) ? std::optional(name) : std::nullopt;
  const char* variable = std::getenv("PATH");
  for (std::string_view rest = variable != nullptr ? variable : "/usr/bin:/bin"; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
    fs::path path = fs::path(folder) / name;
    if (path.is_absolute() && is_program(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_companion(const std::string& name) {
  std::error_code unknown;
  const fs::path beside = fs::read_symlink("/proc/self/exe", unknown).parent_path() / name;
  return !unknown && is_program(beside) ? beside.native() : find_program(name);
}

Process::Process(const Launch& launch) {
  const auto program = find_program(launch.words.at(0));
  if (!program) throw IoError(ENOENT, launch.words[0]);
  std::vector<std::string> words = launch.words, variables = launch.variables;
  std::vector<int> descriptors = launch.descriptors;
  const std::vector<char*> argv = pointers_to(words), envp = pointers_to(variables);
  std::fflush(stdout);
  id_ = checked_call(*program, fork);
  if (id_ != 0) return;
  if (prepare_child(descriptors, launch))
    execve(program->c_str(), argv.data(), variables.empty() ? environ : envp.data());
  _exit(127);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

int Process::wait() {
  int status = 0;
  const pid_t id = std::exchange(id_, 0);
  checked_call("a child process", [&] { return waitpid(id, &status, 0); });
  return status;
}

std::optional<int> Process::poll() {
  int status = 0;
  const pid_t id = std::exchange(id_, 0);
  if (checked_call("a child process", [&] { return waitpid(id, &status, WNOHANG); }) != 0)
    return status;
  id_ = id;
  return std::nullopt;
}

std::string describe_ending(int status) {
  return WIFEXITED(status) ? fmt::format("status {}", WEXITSTATUS(status))
                           : fmt::format("signal {}", WTERMSIG(status));
}

void become(std::vector<std::string> words) {
  std::fflush(stdout);
  if (const auto program = find_program(words.at(0)))
    execv(program->c_str(), pointers_to(words).data());
}

Descriptor scratch_file() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  if (!file) throw IoError(errno, kScratch);
  return Descriptor(
      checked_call(kScratch, [&] { return fcntl(fileno(file.get()), F_DUPFD_CLOEXEC, 3); }));
}

Descriptor scratch_file(const Source& content) {
  Descriptor file = scratch_file();
  const Memory piece = Memory::allocate(std::min<std::uint64_t>(content.size(), 8 << 20));
  for (std::uint64_t done = 0; done < content.size();) {
    const auto bytes = piece.bytes.first(std::min(piece.bytes.size(), content.size() - done));
    content.read(done, bytes);
    done += static_cast<std::uint64_t>(checked_call(kScratch, [&] {
      return pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(done));
    }));
  }
  return file;
}

std::string read_scratch(const Descriptor& file, std::uint64_t most) {
  const auto written = Source::from_descriptor(file.get(), 0, kScratch);
  std::string text(std::min(written->size(), most), '\0');
  written->read(written->size() - text.size(), std::as_writable_bytes(std::span(text)));
  return text;
}

fs::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "firkin"), std::pair("HOME", ".cache/firkin")}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && value[0] == '/') return fs::path(value) / below;
  }
  return {};
}

}  // namespace firkin
