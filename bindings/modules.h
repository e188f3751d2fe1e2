#pragma once
#include "python.h"

// The parts of `firkin._core`, each bound in the file of its name.

namespace firkin {

void bind_checkpoints(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_diff(nb::module_& module);
void bind_sharing(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_predictor(nb::module_& module);
void bind_proof(nb::module_& module);
void bind_remote(nb::module_& module);
void bind_saving(nb::module_& module);
void bind_signing(nb::module_& module);
void bind_store(nb::module_& module);
void bind_transport(nb::module_& module);

}  // namespace firkin
