#include "remote.h"

#include "format/remote_source.h"
#include "format/url.h"
#include "modules.h"
#include "streams.h"

namespace firkin {

std::shared_ptr<Source> source_from_download(nb::handle download) {
  const auto fetch = [held = share(download)](const std::vector<RemoteSource::Range>& ranges) {
    const nb::gil_scoped_acquire gil;
    nb::list asked;
    for (const auto& [offset, size] : ranges) asked.append(nb::make_tuple(offset, size));
    const nb::object answers = held->attr("read")(asked);
    std::vector<Memory> fetched;
    for (const nb::handle bytes : answers) fetched.push_back(memory_of(bytes));
    return fetched;
  };
  return RemoteSource::open(nb::cast<std::uint64_t>(download.attr("size")),
                            memory_of(download.attr("first")), fetch);
}

void bind_remote(nb::module_& module) {
  module.def("local_path", [](const nb::bytes& place) -> nb::object {
    const auto path = local_path(bytes_of(place));
    if (!path) return nb::none();
    return nb::bytes(path->data(), path->size());
  });
  module.def("without_credentials",
             [](const nb::str& text) { return to_str(without_credentials(from_str(text))); });
}

}  // namespace firkin
