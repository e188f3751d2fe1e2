#pragma once
#include <mutex>
#include <optional>

#include "firkin/file.h"
#include "pickle/read.h"

namespace firkin {

/// The part of `File` for a pickle, joblib, torch.save or safetensors file, parsed when it is
/// needed.
class ImportedFile {
 public:
  ImportedFile(std::shared_ptr<Source> source, ReadOptions options)
      : source_(std::move(source)), options_(std::move(options)) {}

  /// Whether `source` is better read as one of those than as a firkin file.
  static bool claims(const Source& source);

  const Source& source() const { return *source_; }
  const Limits& limits() const { return options_.limits; }
  const pickle::Contents& contents();
  void fetch_buffers(const Graph& graph) const;
  void check_unread();

 private:
  std::shared_ptr<Source> source_;
  ReadOptions options_;
  std::mutex mutex_;
  std::optional<pickle::Contents> contents_;
};

}  // namespace firkin
