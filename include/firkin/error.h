#pragma once
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace firkin {

/// The base of every error that firkin raises about a model or a file. A message says where, why
/// and what to do next. The file's name is added by whoever opened it, through `set_file`.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

  /// Puts `file` in front of the message, unless it already names one.
  void set_file(const std::string& file) {
    if (!std::exchange(names_file_, true)) message_ = file + ": " + message_;
  }

 private:
  std::string message_;
  bool names_file_ = false;
};

/// The object holds something that cannot be saved.
class UnsavableError : public Error {
 public:
  using Error::Error;
};

/// The file is damaged, is not a firkin file, or describes a model that cannot exist.
class CorruptFileError : public Error {
 public:
  using Error::Error;
};

/// Reading the file would exceed one of the caller's `Limits`.
class LimitError : public Error {
 public:
  using Error::Error;
};

/// The file is sound, but this firkin or the installed libraries cannot rebuild it.
class IncompatibleError : public Error {
 public:
  using Error::Error;
};

/// The model needs names that the caller did not trust.
class UntrustedError : public Error {
 public:
  UntrustedError(std::string message, std::vector<std::string> needs)
      : Error(std::move(message)), needs_(std::move(needs)) {}
  const std::vector<std::string>& needs() const { return needs_; }

 private:
  std::vector<std::string> needs_;
};

/// The operating system refused an operation on `path`.
class IoError : public std::system_error {
 public:
  IoError(int number, std::string path)
      : std::system_error(number, std::generic_category(), path), path_(std::move(path)) {}
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace firkin
