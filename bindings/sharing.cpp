#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "environment/environment.h"
#include "environment/words.h"
#include "firkin/page.h"
#include "format/text_sink.h"
#include "modules.h"
#include "streams.h"
#include "system/sandbox.h"

namespace firkin {
namespace {

std::vector<std::string> words_of(const std::vector<nb::bytes>& given) {
  std::vector<std::string> words;
  words.reserve(given.size());
  for (const nb::bytes& word : given) words.emplace_back(bytes_of(word));
  return words;
}

/// The model goes in without its sample, so that its code cannot read the answers that are wanted.
nb::tuple confine(const std::vector<nb::bytes>& words, const std::vector<nb::bytes>& readable,
                  const std::vector<nb::bytes>& variables, double seconds, std::uint64_t memory,
                  const File& file, nb::handle questions) {
  Confinement confinement{words_of(words),
                          words_of(readable),
                          words_of(variables),
                          std::chrono::duration<double>(seconds),
                          memory,
                          {source_from_buffer(questions)}};
  const Execution execution = interruptible();
  const ConfinedRun run = without_gil([&] {
    TextSink model;
    write_file(file.read_graph(), file.read_description(), model, {Compression::None, execution});
    confinement.inputs.push_back(
        Source::from_memory({std::as_writable_bytes(std::span(model.text)), {}}));
    return run_confined(confinement, execution);
  });
  return nb::make_tuple(nb::bytes(run.answer.data(), run.answer.size()), run.failure);
}

}  // namespace

void bind_sharing(nb::module_& module) {
  module.def("model_page", [](const File& file, nb::handle title) {
    const Signers signers = Signers::of_user();
    const std::string name = from_str(title);
    return without_gil([&] { return model_page(file, signers, name); });
  });
  module.def("requirements_of", [](const File& file) {
    return without_gil([&] { return pip_specs(environments::environment_of(file), false); });
  });
  module.def("normalized_name",
             [](nb::handle name) { return environments::normalized(from_str(name)); });
  module.def("is_version",
             [](nb::handle text) { return environments::is_version(from_str(text)); });
  module.def("is_plain_word",
             [](nb::handle text) { return environments::is_plain_word(from_str(text)); });
  module.def("confine", confine);
  module.def("write_bytes", [](nb::handle target, const nb::bytes& data) {
    const std::string_view bytes = bytes_of(data);
    write_to(target, [&](Sink& sink) {
      sink.write(as_bytes(bytes));
      sink.commit();
    });
  });
}

}  // namespace firkin
