#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "build.h"
#include "firkin/code_listing.h"
#include "firkin/inspect.h"
#include "firkin/select.h"
#include "migration.h"
#include "modules.h"
#include "streams.h"

namespace firkin {
namespace {

File open_file(std::shared_ptr<Source> source, const Limits& limits, bool map) {
  return File(std::move(source), {limits, interruptible(), map});
}

nb::tuple load_model(const File& file, const Trust& trust, nb::handle loading,
                     std::string_view only) {
  const auto read = [&] {
    Graph graph = file.read_graph();
    graph.set_root(select(graph, only));
    file.fetch_buffers(graph);
    if (only.empty()) file.check_unread();
    return graph;
  };
  const auto judge = [&](Graph graph) { return Plan(std::move(graph), trust, file.limits()); };
  const nb::object stand_ins = loading.attr("stand_ins");
  Migration migration;
  const Plan plan = without_gil(
      [&] { return migrate_and_judge(read, judge, migrate_options(file), stand_ins, migration); });
  Builder builder(plan, loading);
  const nb::object model = builder.build();
  return nb::make_tuple(model, builder.mapped_any(), std::move(migration));
}

}  // namespace

void bind_loading(nb::module_& module) {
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
          "audit",
          [](const File& file, const Trust& trust) {
            const Plan plan = audit(file, trust, migrate_options(file));
            return std::pair(plan.needs(), list_code(plan.graph(), file.limits()).text());
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def(
          "inspect", [](const File& file) { return Inspection(file); },
          nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace firkin
