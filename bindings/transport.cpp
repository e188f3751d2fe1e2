#include "build.h"
#include "firkin/file.h"
#include "modules.h"
#include "streams.h"

namespace firkin {
namespace {

/// The only way to build without an audit. It takes bytes, never a File that `load` opened.
nb::object unpack(nb::handle data, nb::handle loading) {
  Limits none;
  for (const auto& [name, field] : kLimitFields) none.*field = std::uint64_t{1} << 60;
  const File file(source_from_buffer(data), {none, interruptible()});
  const Plan plan = without_gil([&] {
    Graph graph = file.read_graph();
    file.fetch_buffers(graph);
    return Plan::of_own_objects(std::move(graph), none);
  });
  return Builder(plan, loading).build();
}

}  // namespace

void bind_transport(nb::module_& module) { module.def("unpack", unpack); }

}  // namespace firkin
