#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "build.h"
#include "capture.h"
#include "firkin/inspect.h"
#include "firkin/select.h"
#include "firkin/version.h"
#include "streams.h"

namespace firkin {
namespace {

using namespace nb::literals;

template <class Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release released;
  return work();
}

/// `target` is an encoded path, a file object, or None to return the bytes.
nb::object save(nb::handle model, nb::handle target, Compression compression, nb::handle describe) {
  const Capture capture(model);
  const nb::bytes description(describe(capture.packages()));
  const std::string_view text = bytes_of(description);
  const auto write = [&](Sink& sink) {
    write_file(capture.graph(), text, sink, {compression, interruptible()});
  };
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

File open_file(std::shared_ptr<Source> source, const Limits& limits, bool map) {
  return File(std::move(source), {limits, interruptible(), map});
}

nb::tuple load_model(const File& file, const Trust& trust, nb::dict stand_ins,
                     std::string_view only) {
  const Plan plan = without_gil([&] {
    Graph graph = file.read_graph();
    graph.set_root(select(graph, only));
    file.fetch_buffers(graph);
    if (only.empty()) file.check_unread();
    return Plan(std::move(graph), trust, file.limits());
  });
  Builder builder(plan, std::move(stand_ins));
  const nb::object model = builder.build();
  return nb::make_tuple(model, builder.mapped_any());
}

void bind_limits(nb::module_& module) {
  nb::class_<Limits> limits(module, "Limits",
                            "The budget of one load. docs/security.md explains each limit.");
  limits.def("__init__", [](Limits* self, const nb::kwargs& given) {
    Limits made;
    for (const auto [key, value] : given) {
      const std::string name = from_str(key);
      const auto field =
          std::ranges::find_if(kLimitFields, [&](const auto& each) { return name == each.first; });
      if (field == kLimitFields.end())
        throw nb::type_error(("there is no limit named " + name).c_str());
      if (!nb::try_cast(value, made.*field->second)) {
        throw nb::value_error((name + " must be a whole number, and not negative").c_str());
      }
    }
    new (self) Limits(made);
  });
  for (const auto& [name, field] : kLimitFields) limits.def_ro(name, field);
  limits.def("__repr__", [](const Limits& self) {
    std::string text;
    for (const auto& [name, field] : kLimitFields) {
      text.append(text.empty() ? "Limits(" : ", ")
          .append(name)
          .append("=")
          .append(std::to_string(self.*field));
    }
    return text + ")";
  });
}

void bind_reports(nb::module_& module) {
  nb::class_<Need>(module, "Need")
      .def_ro("name", &Need::name)
      .def_ro("path", &Need::path)
      .def_ro("reason", &Need::reason)
      .def_ro("uses", &Need::uses);
  nb::class_<Inspection>(module, "Inspection")
      .def_ro("format_version", &Inspection::format_version)
      .def_ro("file_bytes", &Inspection::file_bytes)
      .def_ro("array_bytes", &Inspection::array_bytes)
      .def_ro("description", &Inspection::description)
      .def_ro("names", &Inspection::names)
      .def_ro("tree", &Inspection::tree)
      .def("text", &Inspection::text);
  module.def("describe_needs", describe_needs);
  module.def("parse_trust_file",
             [](const nb::bytes& text) { return parse_trust_file(bytes_of(text)); });
}

void bind_file(nb::module_& module) {
  nb::class_<File>(module, "File")
      .def_static("from_path",
                  [](const nb::bytes& path, const Limits& limits, bool map) {
                    const std::string name(bytes_of(path));
                    return without_gil([&] { return open_file(Source::open(name), limits, map); });
                  })
      .def_static("from_descriptor",
                  [](int descriptor, std::uint64_t offset, const Limits& limits, bool map) {
                    return open_file(Source::from_descriptor(descriptor, offset, "the open file"),
                                     limits, map);
                  })
      .def_static("from_buffer",
                  [](nb::handle data, const Limits& limits) {
                    return open_file(source_from_buffer(data), limits, false);
                  })
      .def("load", load_model)
      .def(
          "audit", [](const File& file, const Trust& trust) { return audit(file, trust).needs(); },
          nb::call_guard<nb::gil_scoped_release>())
      .def(
          "inspect", [](const File& file) { return Inspection(file); },
          nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace
}  // namespace firkin

// NOLINTNEXTLINE(readability-identifier-naming): the macro names the module's entry point.
NB_MODULE(_core, module) {
  using namespace firkin;
  nb::set_leak_warnings(false);
  register_errors();
  module.attr("version") = version();
  nb::enum_<Compression>(module, "Compression")
      .value("NONE", Compression::None)
      .value("AUTO", Compression::Auto)
      .value("MAX", Compression::Max);
  module.def("save", save, "model"_a.none(), "target"_a.none(), "compression"_a, "describe"_a);
  bind_limits(module);
  bind_reports(module);
  bind_file(module);
}
