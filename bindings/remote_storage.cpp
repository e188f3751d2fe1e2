#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "remote.h"
#include "streams.h"

namespace firkin {
namespace {

class PythonStorage final : public Storage {
 public:
  explicit PythonStorage(nb::handle objects)
      : objects_(share(objects)), location_(from_str(objects.attr("location"))) {}

  std::string location() const override { return location_; }

  std::vector<std::optional<std::string>> read(const std::vector<std::string>& keys) override {
    const nb::gil_scoped_acquire gil;
    std::vector<std::optional<std::string>> found;
    for (const nb::handle data : nb::cast<nb::list>(objects_->attr("read")(keys))) {
      found.emplace_back();
      if (!data.is_none()) found.back() = bytes_of(nb::cast<nb::bytes>(data));
    }
    return found;
  }

  std::vector<std::size_t> read_ranges(const std::vector<Range>& ranges) override {
    const nb::gil_scoped_acquire gil;
    nb::list asked;
    for (const auto& [key, offset, out] : ranges)
      asked.append(nb::make_tuple(key, offset, out.size()));
    const nb::object answers = objects_->attr("read_ranges")(asked);
    std::vector<std::size_t> counts(ranges.size());
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const auto data = nb::cast<nb::bytes>(answers[i]);
      counts[i] = std::min(data.size(), ranges[i].out.size());
      std::memcpy(ranges[i].out.data(), data.data(), counts[i]);
    }
    return counts;
  }

  std::unique_ptr<Upload> create(const std::string& key) override {
    const nb::gil_scoped_acquire gil;
    return std::make_unique<PythonUpload>(objects_->attr("create")(key));
  }

  std::vector<Entry> list(const std::string& folder) override {
    const nb::gil_scoped_acquire gil;
    std::vector<Entry> entries;
    for (const auto [name, size] : nb::cast<nb::dict>(objects_->attr("sizes")(folder)))
      entries.push_back({from_str(name), nb::cast<std::uint64_t>(size)});
    return entries;
  }

  void remove(const std::vector<std::string>& keys) override {
    const nb::gil_scoped_acquire gil;
    objects_->attr("remove")(keys);
  }

  void tidy() override {
    const nb::gil_scoped_acquire gil;
    objects_->attr("tidy")();
  }

 private:
  std::shared_ptr<nb::object> objects_;
  std::string location_;
};

}  // namespace

PythonUpload::PythonUpload(nb::handle upload) : upload_(share(upload)) {}

PythonUpload::~PythonUpload() {
  const nb::gil_scoped_acquire gil;
  PyObject* result = PyObject_CallMethod(upload_->ptr(), "close", nullptr);
  if (result == nullptr) PyErr_WriteUnraisable(upload_->ptr());
  Py_XDECREF(result);
}

void PythonUpload::write(std::span<const std::byte> bytes) { StreamSink(*upload_).write(bytes); }

bool PythonUpload::commit() {
  const nb::gil_scoped_acquire gil;
  return nb::cast<bool>(upload_->attr("commit")());
}

std::shared_ptr<Storage> storage_over(nb::handle objects) {
  return std::make_shared<PythonStorage>(objects);
}

}  // namespace firkin
