#include "system/sandbox.h"

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>

#include "graph/byte_io.h"

namespace firkin {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif

/// From here on are io_uring, clone3 and the new ways to mount. Numbers this high are the same on
/// every architecture, and the C library falls back on older calls where they seem not to exist.
constexpr std::uint32_t kFirstRecentCall = 424;

constexpr std::initializer_list<std::uint32_t> kRefused = {
#ifdef __x86_64__
    SYS_fork, SYS_vfork,
#endif
    // Some families, such as vsock, lead out of a network namespace.
    SYS_socket,
    // Memory that a limit on the address space does not count.
    SYS_memfd_create, SYS_shmget, SYS_msgget, SYS_semget, SYS_mq_open,
    // A namespace of its own would let it mount.
    SYS_unshare, SYS_setns,
    // Parts of the kernel that no model needs.
    SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_ptrace, SYS_process_vm_readv,
    SYS_process_vm_writev, SYS_keyctl, SYS_add_key, SYS_request_key};

}  // namespace

std::string system_call_filter() {
  std::vector<sock_filter> program;
  const auto load = [&](std::size_t offset) {
    program.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)});
  };
  const auto give = [&](std::uint32_t verdict) {
    program.push_back({BPF_RET | BPF_K, 0, 0, verdict});
  };
  const auto give_if = [&](bool holds, int test, std::uint32_t value, std::uint32_t verdict) {
    program.push_back({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), std::uint8_t{!holds},
                       std::uint8_t{holds}, value});
    give(verdict);
  };

  load(offsetof(seccomp_data, arch));
  give_if(false, BPF_JEQ, kArchitecture, SECCOMP_RET_KILL_PROCESS);
  load(offsetof(seccomp_data, nr));
  give_if(true, BPF_JGE, kFirstRecentCall, SECCOMP_RET_ERRNO | ENOSYS);
  for (const std::uint32_t call : kRefused) give_if(true, BPF_JEQ, call, SECCOMP_RET_ERRNO | EPERM);
  give_if(false, BPF_JEQ, SYS_clone, SECCOMP_RET_ALLOW);
  // A thread shares the limits of its process, where a new process would get its own.
  load(offsetof(seccomp_data, args));
  give_if(true, BPF_JSET, CLONE_THREAD, SECCOMP_RET_ALLOW);
  give(SECCOMP_RET_ERRNO | EPERM);
  return std::string(as_text(std::as_bytes(std::span(program))));
}

}  // namespace firkin

#else

std::string firkin::system_call_filter() {
  throw SandboxError("the sandbox needs Linux on x86-64 or 64-bit Arm, so nothing was run.");
}

#endif
