#pragma once
#include "build.h"
#include "capture.h"

// What was loaded by trust from someone else's file must not be signed unasked when it is saved
// again, since that would turn one person's trust, for one call, into a standing grant.

namespace firkin {

/// Whether anything in the plan is there by trust or by a signature.
bool relies_on_trust(const Plan& plan);

/// Remembers the objects that came of that trust, for as long as they live. Where there is no
/// object that can be followed, it remembers the name instead. `builder` has kept every Object.
void record_loans(const Plan& plan, Vouched vouched, const Builder& builder);

/// The path of something remembered that `capture` holds, or nothing.
std::string find_loan(const Capture& capture);

}  // namespace firkin
