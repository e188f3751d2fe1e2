#pragma once
#include <unistd.h>

#include <cerrno>
#include <string>
#include <utility>

#include "firkin/error.h"

namespace firkin {

/// Owns a file descriptor. A negative number stands for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Makes a system call, again if a signal interrupts it, and throws IoError if it fails.
template <class Call>
auto checked_call(const std::string& path, Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw IoError(errno, path);
  }
}

}  // namespace firkin
