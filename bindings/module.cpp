#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "firkin/inspect.h"
#include "firkin/version.h"
#include "migration.h"
#include "modules.h"

namespace firkin {
namespace {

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
      .def_ro("has_sample", &Inspection::has_sample)
      .def_ro("signature", &Inspection::signature)
      .def("text", &Inspection::text);
  module.def("describe_needs", describe_needs);
  module.def("parse_trust_file",
             [](const nb::bytes& text) { return parse_trust_file(bytes_of(text)); });
}

}  // namespace
}  // namespace firkin

// NOLINTNEXTLINE(readability-identifier-naming): the macro names the module's entry point.
NB_MODULE(_core, module) {
  using namespace firkin;
  nb::set_leak_warnings(false);
  register_errors();
  module.attr("version") = version();
  bind_checkpoints(module);
  bind_saving(module);
  bind_transport(module);
  bind_limits(module);
  bind_reports(module);
  bind_migration(module);
  bind_loading(module);
  bind_remote(module);
  bind_commands(module);
  bind_signing(module);
  bind_proof(module);
  bind_store(module);
  bind_predictor(module);
  bind_diff(module);
  bind_sharing(module);
}
