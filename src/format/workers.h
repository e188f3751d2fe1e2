#pragma once
#include <cstddef>
#include <functional>

namespace firkin {

/// The threads to use on `bytes` of data when `requested` were asked for, 0 being the default.
unsigned threads_for(std::size_t bytes, unsigned requested);

/// Runs `work(job)` for each job below `jobs` on a pool of `threads`, the caller's among them, and
/// then `finish(job)` in order on the caller's thread. At most `window` jobs are between the start
/// of their work and the end of their finish, so `job % window` can pick a slot for a result.
///
/// The first exception stops the run and is rethrown. The pool lasts only for the call, so a forked
/// child inherits no threads that it would wait for.
void run_jobs(std::size_t jobs, unsigned threads, std::size_t window,
              const std::function<void(std::size_t)>& work,
              const std::function<void(std::size_t)>& finish);

}  // namespace firkin
