#pragma once
#include "firkin/io.h"
#include "python.h"

namespace firkin {

/// `firkin._core.Source`.
struct OpenSource {
  std::shared_ptr<Source> source;
};

/// Gathers a file in a `bytes` object. Works with or without the GIL.
class BytesSink final : public Sink {
 public:
  void write(std::span<const std::byte> bytes) override;
  /// Needs the GIL.
  nb::object take();

 private:
  nb::object bytes_;
  std::size_t size_ = 0;
};

/// Writes to a Python file object, which must outlive it. Works with or without the GIL.
class StreamSink final : public Sink {
 public:
  explicit StreamSink(nb::handle stream) : stream_(stream) {}
  void write(std::span<const std::byte> bytes) override;
  void commit() override;

 private:
  nb::handle stream_;
};

/// Runs `write` without the GIL. `target` is an encoded path, a file object, or None to return the
/// bytes.
nb::object write_to(nb::handle target, const std::function<void(Sink&)>& write);

/// Borrows from any object with the buffer protocol, and keeps it alive.
Memory memory_of(nb::handle data);
std::shared_ptr<Source> source_from_buffer(nb::handle data);

/// A reference that may be copied and dropped without the GIL.
std::shared_ptr<nb::object> share(nb::handle object);

/// Lets Ctrl-C stop work that runs without the GIL.
Execution interruptible();

}  // namespace firkin
