#include "firkin/store.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "capture.h"
#include "modules.h"
#include "remote.h"
#include "streams.h"

namespace firkin {
namespace {

using Version = std::optional<std::uint64_t>;

Store open_store(nb::handle place, bool create) {
  auto storage = PyBytes_Check(place.ptr()) ? Storage::folder(std::string(bytes_of(place)))
                                            : storage_over(place);
  return without_gil([&] { return Store(std::move(storage), {.create = create}); });
}

std::uint64_t put(const Store& store, const std::string& name, const Capture& capture,
                  Compression compression, const nb::bytes& description, const nb::bytes& sample,
                  const PrivateKey* signer) {
  if (!capture.is_whole()) raise_type_error("a capture with failures cannot be written");
  const std::string_view text = bytes_of(description);
  const PutOptions options{{compression, interruptible(), signer, bytes_of(sample)}};
  return without_gil([&] { return store.put(name, capture.graph(), text, options).version; });
}

std::uint64_t put_file(const Store& store, const std::string& name, const OpenSource& file,
                       const nb::bytes& metadata, Compression compression, const PrivateKey* signer,
                       const Limits& limits) {
  const std::string_view text = bytes_of(metadata);
  const PutOptions options{{compression, interruptible(), signer}};
  return without_gil(
      [&] { return store.put_file(name, file.source, text, options, limits).version; });
}

/// Text such as "metrics.auc>=0.9", or a key, a relation and a scalar.
Condition condition_of(nb::handle given) {
  if (nb::isinstance<nb::str>(given)) return Condition::parse(from_str(given));
  Condition condition = Condition::parse("key" + from_str(given[1]) + "null");
  condition.key = from_str(given[0]);
  const nb::object value = given[2];
  if (nb::isinstance<nb::bool_>(value)) {
    condition.value = nb::cast<bool>(value);
  } else if (nb::isinstance<nb::str>(value)) {
    condition.value = from_str(value);
  } else if (std::int64_t whole = 0;
             nb::isinstance<nb::int_>(value) && nb::try_cast(value, whole)) {
    condition.value = whole;
  } else if (!value.is_none()) {
    condition.value = nb::cast<double>(value);
  }
  return condition;
}

nb::tuple row_of(const VersionInfo& info) {
  return nb::make_tuple(to_str(info.name), info.version, info.created, info.size, info.added,
                        to_str(info.metadata));
}

nb::list list(const Store& store, std::optional<std::string> name, const nb::list& where,
              std::string order_by, bool descending, Version limit) {
  Query query{std::move(name), {}, std::move(order_by), descending, limit};
  for (const nb::handle each : where) query.where.push_back(condition_of(each));
  nb::list rows;
  for (const VersionInfo& info : without_gil([&] { return store.list(query); }))
    rows.append(row_of(info));
  return rows;
}

nb::tuple gc(const Store& store, bool drop_damaged) {
  const GcOptions options{.drop_damaged = drop_damaged, .execution = interruptible()};
  const GcReport done = without_gil([&] { return store.gc(options); });
  return nb::make_tuple(done.packs_removed, done.packs_written, done.bytes_removed,
                        done.bytes_written);
}

nb::tuple check(const Store& store, const Limits& limits) {
  const CheckReport found = without_gil([&] { return store.check({limits, interruptible()}); });
  nb::list damaged;
  for (const auto& [name, version, reason] : found.damaged)
    damaged.append(nb::make_tuple(to_str(name), version, to_str(reason)));
  return nb::make_tuple(found.versions, damaged, found.problems);
}

}  // namespace

void bind_store(nb::module_& module) {
  using nb::arg;
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Store>(module, "Store")
      .def_static("open", open_store)
      .def_prop_ro(
          "location",
          [](const Store& self) { return own(PyUnicode_DecodeFSDefault(self.location().c_str())); })
      .def("put", put, arg(), arg(), arg(), arg(), arg(), arg().none())
      .def("put_file", put_file, arg(), arg(), arg(), arg(), arg().none(), arg())
      .def(
          "get",
          [](const Store& self, const std::string& name, Version version, const Limits& limits) {
            return self.get(name, version, {limits, interruptible()});
          },
          arg(), arg().none(), arg(), released)
      .def(
          "info",
          [](const Store& self, const std::string& name, Version version) {
            return row_of(without_gil([&] { return self.info(name, version); }));
          },
          arg(), arg().none())
      .def("list", list, arg().none(), arg(), arg(), arg(), arg().none())
      .def("lost_records", &Store::lost_records, released)
      .def(
          "export",
          [](const Store& self, const std::string& name, Version version, nb::handle target,
             Compression compression, const Limits& limits) {
            write_to(target, [&](Sink& sink) {
              self.export_file(name, version, sink, compression, {limits, interruptible()});
            });
          },
          arg(), arg().none(), arg(), arg(), arg())
      .def("remove", &Store::remove, arg(), arg().none(), released)
      .def("gc", gc)
      .def("check", check);
}

}  // namespace firkin
