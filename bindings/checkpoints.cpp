#include "firkin/checkpoints.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdio>
#include <cstdlib>

#include "capture.h"
#include "firkin/snapshot.h"
#include "modules.h"
#include "streams.h"

namespace firkin {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

struct Snapshot {
  Graph graph;
};

/// Keeps the GIL, so that no other Python thread begins to change an array meanwhile.
Snapshot take(Snapshots& snapshots, const Capture& capture) {
  if (!capture.is_whole()) raise_type_error("a capture with failures cannot be written");
  return {snapshots.take(capture.graph())};
}

/// Uses the snapshot up, so that a traceback cannot keep its memory from the next one.
void put(const Checkpoints& checkpoints, Snapshot& snapshot, Compression compression,
         const nb::bytes& description, const nb::bytes& sample, const PrivateKey* signer) {
  const Graph graph = std::exchange(snapshot.graph, {});
  const std::string_view text = bytes_of(description);
  const WriteOptions options{compression, {}, signer, bytes_of(sample)};
  without_gil([&] { checkpoints.put(graph, text, options); });
}

/// Python lets nothing that runs at exit set the status. This comes after all of that.
void fail_at_exit() {
  const auto fail = [] {
    static_cast<void>(std::fflush(nullptr));
    std::_Exit(EXIT_FAILURE);
  };
  if (Py_AtExit(fail) != 0) fail();
}

}  // namespace

void bind_checkpoints(nb::module_& module) {
  using Count = std::optional<std::size_t>;
  nb::class_<Retention>(module, "Retention")
      .def(nb::init<Count, Count, bool>(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("expired", [](const Retention& self, const std::vector<double>& scores) {
        return self.expired(scores);
      });
  const nb::class_<Snapshot> opaque(module, "Snapshot");
  nb::class_<Snapshots>(module, "Snapshots").def(nb::init<>()).def("take", take);
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def_ro("step", &Checkpoint::step)
      .def_ro("version", &Checkpoint::version)
      .def_ro("metadata", &Checkpoint::metadata);
  nb::class_<Checkpoints>(module, "Checkpoints")
      .def(nb::init<Store, std::string, Retention>())
      .def("put", put, "snapshot"_a, "compression"_a, "description"_a, "sample"_a,
           "signer"_a.none())
      .def("list", &Checkpoints::list, WithoutGil())
      .def("ranked", &Checkpoints::ranked, WithoutGil())
      .def("prune", &Checkpoints::prune, WithoutGil())
      .def(
          "get",
          [](const Checkpoints& self, std::uint64_t version, const Limits& limits) {
            return self.get(version, {limits, interruptible()});
          },
          WithoutGil());
  module.def("fail_at_exit", fail_at_exit);
}

}  // namespace firkin
