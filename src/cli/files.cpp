#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "cli/commands.h"
#include "firkin/error.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// A line on stderr that appears once the work has taken long enough to wonder about.
class ProgressLine {
 public:
  ~ProgressLine() { clear(); }

  void update(std::uint64_t done, std::uint64_t total) {
    if (done == total) return clear();
    if (Clock::now() < next_) return;
    fmt::print(stderr, "\r\x1b[K{} of {}", human_size(done), human_size(total));
    shown_ = true;
    next_ = Clock::now() + std::chrono::milliseconds(100);
  }

 private:
  void clear() {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

}  // namespace

File open_file(const std::string& path, const Limits& limits) {
  ReadOptions options{limits, {}};
  if (isatty(STDERR_FILENO) != 0) {
    options.execution.progress = [line = std::make_shared<ProgressLine>()](auto done, auto total) {
      line->update(done, total);
    };
  }
  return File(path == "-" ? Source::from_descriptor(STDIN_FILENO, 0, path) : Source::open(path),
              std::move(options));
}

Status for_each_file(const Request& request,
                     const std::function<Status(const std::string&)>& command) {
  Status worst = kFine;
  for (const std::string& path : request.files) {
    std::string failure;
    try {
      worst = std::max(worst, command(path));
      continue;
    } catch (Error& error) {
      error.set_file(printable(path, SIZE_MAX));
      failure = error.what();
    } catch (const IoError& error) {
      failure = printable(error.path(), SIZE_MAX) + ": " + error.code().message();
    } catch (const std::bad_alloc&) {
      failure = printable(path, SIZE_MAX) + ": there is not enough memory to read it";
    }
    std::fflush(stdout);
    fmt::print(stderr, "firkin: {}\n", failure);
    worst = kUnusable;
  }
  return worst;
}

}  // namespace firkin::cli
