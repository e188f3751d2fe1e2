#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>

#include "capture.h"
#include "firkin/file.h"
#include "modules.h"
#include "streams.h"

namespace firkin {
namespace {

using namespace nb::literals;

nb::object write(const Capture& capture, nb::handle target, Compression compression,
                 const nb::bytes& description, const nb::bytes& sample, const PrivateKey* signer) {
  if (!capture.is_whole()) raise_type_error("a capture with failures cannot be written");
  const std::string_view text = bytes_of(description);
  const std::string_view rows = bytes_of(sample);
  return write_to(target, [&](Sink& sink) {
    write_file(capture.graph(), text, sink, {compression, interruptible(), signer, rows});
  });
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
