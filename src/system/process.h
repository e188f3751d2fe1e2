#pragma once
#include <sys/resource.h>
#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "firkin/io.h"
#include "graph/descriptor.h"

// Starting other programs. No word ever passes through a shell.

namespace firkin {

struct Launch {
  std::vector<std::string> words;
  /// The child's descriptors 0, 1, 2 and so on, as ours or as -1 for /dev/null. It gets no others.
  std::vector<int> descriptors = {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO};
  /// Hard limits, by `RLIMIT_` number.
  std::vector<std::pair<int, rlim_t>> limits = {};
  /// Empty to inherit ours.
  std::vector<std::string> variables = {};
  /// Its working directory, or null for ours.
  const char* folder = nullptr;
};

/// The executable that a name or path stands for. The working directory is never searched.
std::optional<std::string> find_program(const std::string& name);
/// The one that is installed beside this program, or else as `find_program`.
std::optional<std::string> find_companion(const std::string& name);

/// A running program, which is killed if it is not waited for.
class Process {
 public:
  /// Throws IoError if there is no such program.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// The status, as `waitpid` gives it.
  int wait();
  /// Nothing while it runs.
  std::optional<int> poll();

 private:
  pid_t id_ = 0;
};

/// Such as "status 1" or "signal 9".
std::string describe_ending(int status);

/// Replaces this process. Returns only if that fails.
void become(std::vector<std::string> words);

/// A file with no name. Unlike a pipe, it never makes either process wait for the other.
Descriptor scratch_file();
Descriptor scratch_file(const Source& content);
/// Its last `most` bytes.
std::string read_scratch(const Descriptor& file, std::uint64_t most = UINT64_MAX);

/// firkin's folder in $XDG_CACHE_HOME or ~/.cache. Empty if neither is set.
std::filesystem::path cache_folder();

}  // namespace firkin
