#include "format/workers.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

namespace firkin {
namespace {

using Step = std::function<void(std::size_t)>;

class Run {
 public:
  Run(std::size_t jobs, std::size_t window, const Step& work)
      : jobs_(jobs), window_(window), work_(work), done_(jobs) {}

  void help() {
    std::unique_lock lock(mutex_);
    while (!error_ && started_ < jobs_) work_or_wait(lock);
  }

  void lead(const Step& finish) {
    std::unique_lock lock(mutex_);
    while (!error_ && finished_ < jobs_) {
      if (done_[finished_]) {
        attempt(lock, finish, finished_);
        ++finished_;
        changed_.notify_all();
      } else {
        work_or_wait(lock);
      }
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void work_or_wait(std::unique_lock<std::mutex>& lock) {
    if (started_ == jobs_ || started_ - finished_ >= window_) return changed_.wait(lock);
    const std::size_t job = started_++;
    attempt(lock, work_, job);
    done_[job] = true;
    changed_.notify_all();
  }

  void attempt(std::unique_lock<std::mutex>& lock, const Step& step, std::size_t job) {
    lock.unlock();
    try {
      step(job);
      lock.lock();
    } catch (...) {
      lock.lock();
      if (!error_) error_ = std::current_exception();
    }
  }

  std::size_t jobs_;
  std::size_t window_;
  const Step& work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<bool> done_;
  std::size_t started_ = 0;
  std::size_t finished_ = 0;
  std::exception_ptr error_;
};

unsigned usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0)
    return static_cast<unsigned>(CPU_COUNT(&cores));
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

unsigned threads_for(std::size_t bytes, unsigned requested) {
  constexpr std::size_t kWorthAThread = 256 << 10;
  if (bytes < kWorthAThread) return 1;
  // Each thread holds a few chunks, and storage is the limit well before this many.
  constexpr unsigned kMostByDefault = 16;
  if (const char* setting = std::getenv("FIRKIN_THREADS"); requested == 0 && setting != nullptr) {
    const std::string_view text = setting;
    std::from_chars(text.begin(), text.end(), requested);
  }
  return requested != 0 ? requested : std::min(usable_cores(), kMostByDefault);
}

void run_jobs(std::size_t jobs, unsigned threads, std::size_t window, const Step& work,
              const Step& finish) {
  Run run(jobs, window, work);
  {
    std::vector<std::jthread> pool;
    for (std::size_t i = 1; i < std::min<std::size_t>(threads, jobs); ++i) {
      try {
        pool.emplace_back([&run] { run.help(); });
      } catch (const std::system_error&) {
        break;  // The process may have no more threads; fewer do the same work.
      }
    }
    run.lead(finish);
  }
  run.rethrow();
}

}  // namespace firkin
