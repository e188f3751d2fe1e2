#include "streams.h"

#include <chrono>
#include <cstring>

namespace firkin {
namespace {

/// Resizing in place lets the allocator move pages instead of copying them.
void resize(nb::object& bytes, std::size_t size) {
  PyObject* raw = bytes.release().ptr();
  checked(_PyBytes_Resize(&raw, static_cast<Py_ssize_t>(size)));
  bytes = nb::steal(raw);
}

}  // namespace

void BytesSink::write(std::span<const std::byte> bytes) {
  const std::size_t needed = size_ + bytes.size();
  if (!bytes_.is_valid()) {
    const nb::gil_scoped_acquire gil;
    bytes_ = own(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(needed)));
  } else if (needed > bytes_of(bytes_).size()) {
    const nb::gil_scoped_acquire gil;
    resize(bytes_, needed + needed / 2);
  }
  std::memcpy(PyBytes_AS_STRING(bytes_.ptr()) + size_, bytes.data(), bytes.size());
  size_ = needed;
}

nb::object BytesSink::take() {
  resize(bytes_, size_);
  return std::move(bytes_);
}

void StreamSink::write(std::span<const std::byte> bytes) {
  const nb::gil_scoped_acquire gil;
  while (!bytes.empty()) {
    // A copy, since a stream may keep what it is given.
    const nb::object result = stream_.attr("write")(nb::bytes(bytes.data(), bytes.size()));
    const bool raw = nb::isinstance(stream_, nb::module_::import_("io").attr("RawIOBase"));
    if (!raw) return;
    // Only a raw stream may take less than it was given.
    if (result.is_none()) {
      PyErr_SetString(PyExc_BlockingIOError, "the stream is not blocking, and is full");
      nb::raise_python_error();
    }
    bytes = bytes.subspan(std::min(bytes.size(), nb::cast<std::size_t>(result)));
  }
}

void StreamSink::commit() {
  const nb::gil_scoped_acquire gil;
  if (nb::hasattr(stream_, "flush")) stream_.attr("flush")();
}

nb::object write_to(nb::handle target, const std::function<void(Sink&)>& write) {
  if (target.is_none()) {
    BytesSink sink;
    without_gil([&] { write(sink); });
    return sink.take();
  }
  if (PyBytes_Check(target.ptr())) {
    const std::string path(bytes_of(target));
    without_gil([&] { write(*Sink::create(path)); });
  } else {
    StreamSink sink(target);
    without_gil([&] { write(sink); });
  }
  return nb::none();
}

Memory memory_of(nb::handle data) {
  auto view = std::make_unique<Py_buffer>();
  checked(PyObject_GetBuffer(data.ptr(), view.get(), PyBUF_SIMPLE));
  const std::span bytes(static_cast<std::byte*>(view->buf), static_cast<std::size_t>(view->len));
  const auto release = [](Py_buffer* held) {
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(held);
    delete held;
  };
  return {bytes, std::shared_ptr<Py_buffer>(view.release(), release)};
}

std::shared_ptr<Source> source_from_buffer(nb::handle data) {
  return Source::from_memory(memory_of(data));
}

std::shared_ptr<nb::object> share(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

Execution interruptible() {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL can mean a wait for a busy thread, so it is not done for every chunk.
  constexpr auto kInterval = std::chrono::milliseconds(50);
  return {0, [next = Clock::now() + kInterval, kInterval](std::uint64_t, std::uint64_t) mutable {
            if (Clock::now() < next) return;
            const nb::gil_scoped_acquire gil;
            checked(PyErr_CheckSignals());
            next = Clock::now() + kInterval;
          }};
}

}  // namespace firkin
