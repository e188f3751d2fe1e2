#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "cli/progress.h"
#include "firkin/error.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// A line on stderr that appears once the work has taken long enough to wonder about.
class ProgressLine {
 public:
  explicit ProgressLine(std::string label) : label_(std::move(label)) {}
  ~ProgressLine() { clear(); }

  void update(std::uint64_t done, std::uint64_t total) {
    if (done == total) return clear();
    if (Clock::now() < next_) return;
    fmt::print(stderr, "\r\x1b[K{}{}{}", label_, human_size(done),
               total == kUnknownTotal ? "" : " of " + human_size(total));
    shown_ = true;
    next_ = Clock::now() + std::chrono::milliseconds(100);
  }

 private:
  void clear() {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

  std::string label_;
  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

}  // namespace

Execution show_progress(std::string label) {
  Execution execution;
  if (isatty(STDERR_FILENO) == 0) return execution;
  execution.progress = [line = std::make_shared<ProgressLine>(std::move(label))](
                           auto done, auto total) { line->update(done, total); };
  return execution;
}

File open_file(const std::string& path, const Limits& limits, Execution execution) {
  return File(open_source(path), {limits, std::move(execution)});
}

File open_file(const std::string& path, const Limits& limits) {
  return open_file(path, limits, show_progress(""));
}

std::string failure_of(const std::string& path, const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (Error& error) {
    error.set_file(shown_place(path));
    return error.what();
  } catch (const IoError& error) {
    return printable(error.path(), SIZE_MAX) + ": " + error.code().message();
  } catch (const std::bad_alloc&) {
    return shown_place(path) + ": there is not enough memory to read it";
  } catch (const std::exception& error) {
    const std::string name = shown_place(path) + ": ";
    const std::string why = explain_remote(error);
    if (why.empty()) throw;
    return why.starts_with(name) ? why : name + why;
  }
}

void report_failure(const std::string& failure) {
  std::fflush(stdout);
  fmt::print(stderr, "firkin: {}\n", failure);
}

Status for_each_file(const Request& request,
                     const std::function<Status(const std::string&)>& command) {
  Status worst = kFine;
  for (const std::string& path : request.files) {
    const std::string failure = failure_of(path, [&] { worst = std::max(worst, command(path)); });
    if (failure.empty()) continue;
    report_failure(failure);
    worst = kUnusable;
  }
  return worst;
}

}  // namespace firkin::cli
