#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "build.h"
#include "firkin/code_listing.h"
#include "firkin/inspect.h"
#include "firkin/select.h"
#include "loans.h"
#include "migrate/rename.h"
#include "migration.h"
#include "modules.h"
#include "proof.h"
#include "proof/sample.h"
#include "remote.h"
#include "streams.h"

namespace firkin {
namespace {

/// One model, or one part of it, that has been read, migrated and judged, and is yet to be built.
class Load {
 public:
  /// With `as_copy`, the model is only to be called with the file's sample rows.
  Load(const File& file, Trust trust, nb::dict stand_ins, Renames renames, std::string only,
       bool will_replay, bool as_copy)
      : trust_(std::move(trust)),
        stand_ins_(std::move(stand_ins)),
        renames_(std::move(renames)),
        only_(std::move(only)),
        will_replay_(will_replay),
        as_copy_(as_copy),
        admission_(admit(file)) {}
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  Admission& admission() { return admission_; }
  const Migration& migration() const { return migration_; }
  bool mapped_any() const { return mapped_any_; }

  nb::object build(nb::handle loading) {
    const Plan& plan = admission_.plan();
    Builder builder(plan, loading);
    if (as_copy_) return build_copy(plan, builder);
    const bool borrows = !admission_.is_own() && relies_on_trust(plan);
    for (NodeId id = 0; borrows && id < plan.graph().size(); ++id) {
      if (plan.graph().kind(id) == Kind::Object) builder.keep(id);
    }
    nb::object model = builder.build();
    if (borrows) record_loans(plan, admission_.is_vouched() ? Vouched::Yes : Vouched::No, builder);
    mapped_any_ = builder.mapped_any();
    return model;
  }

 private:
  Admission admit(const File& file) {
    // The environment is read while no Python thread can be changing it.
    Signers signers = Signers::of_user(trust_);
    const nb::gil_scoped_release released;
    return {file, std::move(signers), std::bind_front(&Load::judge, this)};
  }

  Plan judge(const File& file, Graph first, Vouched vouched) {
    const auto read = [&, is_first = true]() mutable {
      Graph graph = std::exchange(is_first, false) ? std::move(first) : file.read_graph();
      graph.set_root(select(graph, only_));
      file.fetch_buffers(graph);
      if (only_.empty()) file.check_unread();
      return graph;
    };
    const auto audit = [&](Graph graph) {
      if (as_copy_) make_steady(graph);
      return Plan(std::move(graph), trust_, file.limits(), vouched);
    };
    MigrateOptions options = migrate_options(file);
    options.will_replay = will_replay_;
    options.renames = renames_;
    return migrate_and_judge(read, audit, std::move(options), stand_ins_, migration_);
  }

  Trust trust_;
  nb::dict stand_ins_;
  Renames renames_;
  std::string only_;
  bool will_replay_;
  bool as_copy_;
  bool mapped_any_ = false;
  Migration migration_;
  Admission admission_;  // Last, since making it uses the rest.
};

nb::tuple audit_file(const File& file, const Trust& trust, const Renames& renames, bool may_vouch) {
  const Signers signers = Signers::of_user(trust);
  MigrateOptions options = migrate_options(file);
  options.renames = renames;
  const auto found =
      without_gil([&] { return audit_signed(file, trust, signers, options, may_vouch); });
  const std::string code =
      without_gil([&] { return list_code(found.plan.graph(), file.limits()).text(); });
  return nb::make_tuple(found.plan.needs(), code, found.signature);
}

Inspection inspect_file(const File& file) {
  const Signers signers = Signers::of_user();
  return without_gil([&] { return inspect(file, signers); });
}

void bind_load(nb::module_& module) {
  nb::class_<Load>(module, "Load")
      .def(nb::init<const File&, Trust, nb::dict, Renames, std::string, bool, bool>())
      .def("build", &Load::build)
      .def(
          "try_signature", [](Load& self) { return self.admission().try_signature(); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("reopened", [](Load& self) { return self.admission().file().reopened(); })
      .def_prop_ro("is_own", [](Load& self) { return self.admission().is_own(); })
      .def_prop_ro("is_vouched", [](Load& self) { return self.admission().is_vouched(); })
      .def_prop_ro("signature", [](Load& self) { return self.admission().signature(); })
      .def_prop_ro("migration", [](const Load& self) { return self.migration(); })
      .def_prop_ro("mapped_any", &Load::mapped_any);
}

}  // namespace

void bind_loading(nb::module_& module) {
  nb::class_<OpenSource>(module, "Source")
      .def_static("from_path",
                  [](const nb::bytes& path) {
                    const std::string name(bytes_of(path));
                    return OpenSource{without_gil([&] { return Source::open(name); })};
                  })
      .def_static("from_descriptor",
                  [](int descriptor, std::uint64_t offset) {
                    return OpenSource{Source::from_descriptor(descriptor, offset, "the open file")};
                  })
      .def_static("from_buffer",
                  [](nb::handle data) { return OpenSource{source_from_buffer(data)}; })
      .def_static("from_download",
                  [](nb::handle download) { return OpenSource{source_from_download(download)}; });
  nb::class_<File>(module, "File")
      .def_static(
          "open",
          [](const OpenSource& opened, const Limits& limits, bool map) {
            return File(opened.source, {limits, interruptible(), map});
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("has_sample", &File::has_sample)
      .def_prop_ro("limits", [](const File& file) { return file.limits(); })
      .def("reopened", &File::reopened)
      .def("check", [](const File& file) { without_gil([&] { return verify(file, {}); }); })
      .def("audit", audit_file)
      .def("inspect", inspect_file);
  bind_load(module);
}

}  // namespace firkin
