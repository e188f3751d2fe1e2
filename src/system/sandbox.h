#pragma once
#include <chrono>
#include <string>
#include <vector>

#include "firkin/error.h"
#include "firkin/io.h"

// Runs a program under bubblewrap. docs/sandbox.md says what it can and cannot do there.

namespace firkin {

/// There is no working sandbox, so nothing was run.
class SandboxError : public Error {
 public:
  using Error::Error;
};

struct Confinement {
  std::vector<std::string> words;
  /// Absolute paths that it may read, beside the system's programs and libraries.
  std::vector<std::string> readable;
  /// As NAME=VALUE. It gets none of ours.
  std::vector<std::string> variables;
  std::chrono::duration<double> time;
  std::uint64_t memory_bytes;
  /// Its descriptors from 4 on, each a private copy. It answers on 3.
  std::vector<std::shared_ptr<Source>> inputs;
};

/// All of this is untrusted.
struct ConfinedRun {
  std::string answer;
  /// Why it did not end well, as a printable clause. Empty if it did.
  std::string failure;
};

/// `execution.progress` is called now and then, and may throw to stop it. Throws SandboxError.
ConfinedRun run_confined(const Confinement& confinement, const Execution& execution = {});

/// A seccomp program, as bubblewrap reads one. Throws SandboxError on an unknown architecture.
std::string system_call_filter();

}  // namespace firkin
