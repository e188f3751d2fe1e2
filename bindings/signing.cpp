#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "firkin/signature.h"
#include "loans.h"
#include "modules.h"

namespace firkin {

void bind_signing(nb::module_& module) {
  nb::class_<PrivateKey>(module, "PrivateKey")
      .def_static("from_pem",
                  [](const nb::bytes& text) { return PrivateKey::from_pem(bytes_of(text)); })
      .def_static(
          "read",
          [](const nb::bytes& path) { return PrivateKey::read(std::string(bytes_of(path))); })
      .def_static("own", []() -> std::optional<PrivateKey> {
        const auto keyring = Keyring::of_user();
        return keyring ? keyring->own_key() : std::nullopt;
      });
  nb::class_<Signature>(module, "Signature")
      .def_prop_ro("status", &Signature::status_name)
      .def_prop_ro("signer", &Signature::signer)
      .def_prop_ro("text", &Signature::text);
  module.def("find_loan", find_loan);
  module.def("needs_trust", [](const Capture& capture) {
    return !Plan(capture.graph(), Trust()).needs().empty();
  });
}

}  // namespace firkin
