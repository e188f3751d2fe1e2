#include "firkin/diff.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "graph/text.h"
#include "modules.h"

namespace firkin {

void bind_diff(nb::module_& module) {
  module.def("diff", [](const File& first, const File& second, bool all, nb::handle first_name,
                        nb::handle second_name) {
    const DiffOptions options{all, printable(from_str(first_name), SIZE_MAX),
                              printable(from_str(second_name), SIZE_MAX)};
    return without_gil([&] {
      const Diff found = diff(first, second, options);
      return std::pair(found.json(), found.text());
    });
  });
}

}  // namespace firkin
