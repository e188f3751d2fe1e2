#pragma once
#include "migrate/workshop.h"

namespace firkin::migration {

/// Sets the release that `subject` is migrated from. Throws Refusal if that cannot be told, or if
/// firkin has no way from there to the installed release.
void date(Workshop& workshop, Subject& subject);

}  // namespace firkin::migration
