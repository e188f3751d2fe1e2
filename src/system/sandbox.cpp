#include "system/sandbox.h"

#include <fmt/core.h>

#include <thread>

#include "format/text_sink.h"
#include "graph/text.h"
#include "system/process.h"

namespace firkin {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Bounds /tmp, and each of the answer and the log.
constexpr std::uint64_t kRoomToWrite = 256 << 20;
constexpr rlim_t kOpenFiles = 256;

void add(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

void add_system(Words& words) {
  std::error_code ignored;
  for (const char* path : {"/usr", "/bin", "/lib", "/lib32", "/lib64"}) {
    if (fs::is_symlink(path, ignored)) {
      add(words, {"--symlink", fs::read_symlink(path, ignored), path});
    } else {
      add(words, {"--ro-bind-try", path, path});
    }
  }
  // The rest of /etc holds secrets. These let libraries be found, and find the processor.
  for (const char* path : {"/etc/ld.so.cache", "/etc/alternatives", "/sys/devices/system/cpu"})
    add(words, {"--ro-bind-try", path, path});
}

Words bubblewrap_words(const std::string& program, const Confinement& confinement, int filter,
                       int status) {
  Words words{program, "--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"};
  add(words, {"--cap-drop", "ALL", "--uid", "65534", "--gid", "65534", "--hostname", "sandbox"});
  add(words, {"--seccomp", std::to_string(filter), "--json-status-fd", std::to_string(status)});
  add(words, {"--proc", "/proc", "--dev", "/dev"});
  add(words, {"--size", std::to_string(kRoomToWrite), "--tmpfs", "/tmp"});
  add_system(words);
  for (const std::string& path : confinement.readable) add(words, {"--ro-bind-try", path, path});
  // These two are in memory too, and have no size.
  add(words, {"--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp", "--"});
  add(words, confinement.words);
  return words;
}

std::string last_line(const Descriptor& log) {
  std::string text = read_scratch(log, 1000);
  text.erase(text.find_last_not_of("\r\n .") + 1);
  return printable(text.substr(text.rfind('\n') + 1), 300);
}

}  // namespace

ConfinedRun run_confined(const Confinement& confinement, const Execution& execution) {
  const auto program = find_program("bwrap");
  if (!program) {
    throw SandboxError(
        "the sandbox needs bubblewrap, and there is no bwrap on the PATH, so nothing was run. On "
        "Debian or Ubuntu: sudo apt-get install bubblewrap");
  }
  const Descriptor log = scratch_file(), answer = scratch_file(), status = scratch_file();
  const Descriptor filter = scratch_file(*source_of(system_call_filter()));
  std::vector<Descriptor> inputs;
  Launch launch{{}, {-1, log.get(), log.get(), answer.get()}};
  for (const auto& input : confinement.inputs)
    launch.descriptors.push_back(inputs.emplace_back(scratch_file(*input)).get());
  const int next = static_cast<int>(launch.descriptors.size());
  launch.descriptors.insert(launch.descriptors.end(), {filter.get(), status.get()});
  launch.words = bubblewrap_words(*program, confinement, next, next + 1);
  // The filter allows one process, so its limits bound the whole sandbox.
  launch.limits = {{RLIMIT_AS, confinement.memory_bytes},
                   {RLIMIT_FSIZE, kRoomToWrite},
                   {RLIMIT_NOFILE, kOpenFiles},
                   {RLIMIT_CORE, 0}};
  launch.variables = {"PATH=/usr/bin:/bin", "HOME=/tmp", "LANG=C.UTF-8"};
  add(launch.variables, confinement.variables);

  const auto start = std::chrono::steady_clock::now();
  Process process(launch);
  std::optional<int> ending;
  while (!(ending = process.poll())) {
    if (std::chrono::steady_clock::now() - start > confinement.time)
      return {"", fmt::format("it was stopped after {:g} seconds", confinement.time.count())};
    if (execution.progress) execution.progress(0, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  // bubblewrap reports an exit only once it has confined and started the program.
  if (read_scratch(status).find("\"exit-code\"") == std::string::npos) {
    throw SandboxError(fmt::format(
        "the sandbox could not be made ({}), so nothing was run. It needs bubblewrap 0.7 or later, "
        "and a kernel and container that allow user namespaces.",
        last_line(log)));
  }
  if (*ending == 0) return {read_scratch(answer), ""};
  const std::string said = last_line(log);
  return {"", fmt::format("it ended with {}{}", describe_ending(*ending),
                          said.empty() ? "" : " (" + said + ")")};
}

}  // namespace firkin
