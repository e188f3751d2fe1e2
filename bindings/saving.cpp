#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>

#include "capture.h"
#include "firkin/file.h"
#include "modules.h"
#include "streams.h"

namespace firkin {
namespace {

using namespace nb::literals;

/// `target` is an encoded path, a file object, or None to return the bytes.
nb::object write(const Capture& capture, nb::handle target, Compression compression,
                 const nb::bytes& description, const nb::bytes& sample, const PrivateKey* signer) {
  if (!capture.is_whole()) raise_type_error("a capture with failures cannot be written");
  const std::string_view text = bytes_of(description);
  const std::string_view rows = bytes_of(sample);
  const auto write_to = [&](Sink& sink) {
    write_file(capture.graph(), text, sink, {compression, interruptible(), signer, rows});
  };
  if (target.is_none()) {
    BytesSink sink;
    without_gil([&] { write_to(sink); });
    return sink.take();
  }
  if (PyBytes_Check(target.ptr())) {
    const std::string path(bytes_of(target));
    without_gil([&] { write_to(*Sink::create(path)); });
  } else {
    StreamSink sink(target);
    without_gil([&] { write_to(sink); });
  }
  return nb::none();
}

}  // namespace

void bind_saving(nb::module_& module) {
  nb::enum_<Compression>(module, "Compression")
      .value("NONE", Compression::None)
      .value("AUTO", Compression::Auto)
      .value("MAX", Compression::Max);
  nb::class_<Capture>(module, "Capture")
      .def(nb::init<nb::handle, nb::handle>(), "model"_a.none(), "saving"_a)
      .def_prop_ro("packages", &Capture::packages)
      .def("findings", &Capture::findings)
      .def("write", write, "target"_a.none(), "compression"_a, "description"_a,
           "sample"_a = nb::bytes(""), "signer"_a.none() = nb::none());
}

}  // namespace firkin
