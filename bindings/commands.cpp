#include <nanobind/stl/vector.h>

#include "cli/run.h"
#include "modules.h"
#include "python_model.h"
#include "remote.h"

namespace firkin {
namespace {

nb::object decoded(const std::string& url) { return own(PyUnicode_DecodeFSDefault(url.c_str())); }

nb::object remote(const char* module, const char* name, const std::string& url) {
  return nb::module_::import_(module).attr(name)(decoded(url));
}

class UploadSink final : public Sink {
 public:
  explicit UploadSink(nb::handle upload) : upload_(upload) {}
  void write(std::span<const std::byte> bytes) override { upload_.write(bytes); }
  void commit() override { upload_.commit(); }

 private:
  PythonUpload upload_;
};

class PythonHost final : public cli::Host {
 public:
  std::shared_ptr<Source> open(const std::string& url) const override {
    const nb::gil_scoped_acquire gil;
    return source_from_download(remote("firkin._remote.files", "Download", url));
  }

  std::unique_ptr<Sink> create(const std::string& url) const override {
    const nb::gil_scoped_acquire gil;
    return std::make_unique<UploadSink>(remote("firkin._remote.files", "upload", url));
  }

  std::shared_ptr<Storage> storage(const std::string& url) const override {
    const nb::gil_scoped_acquire gil;
    return storage_over(remote("firkin._remote.storage", "Objects", url));
  }

  std::unique_ptr<csv::Model> load(const std::vector<std::string>& arguments) const override {
    return load_python_model(arguments);
  }

  std::string explain(const std::exception& error) const override {
    const auto* raised = dynamic_cast<const nb::python_error*>(&error);
    if (raised == nullptr) return "";
    const nb::gil_scoped_acquire gil;
    const nb::object brief = nb::getattr(raised->value(), "strerror", nb::none());
    return from_str(nb::str(brief.is_none() ? raised->value() : nb::handle(brief)));
  }
};

}  // namespace

void bind_commands(nb::module_& module) {
  module.def("run_command", [](const std::vector<nb::bytes>& given) {
    std::vector<std::string> words;
    words.reserve(given.size());
    for (const nb::bytes& word : given) words.emplace_back(bytes_of(word));
    const PythonHost host;
    return without_gil([&] { return cli::run(words, &host); });
  });
}

}  // namespace firkin
