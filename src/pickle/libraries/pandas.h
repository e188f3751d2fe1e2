#pragma once
#include "pickle/libraries/libraries.h"

// What the rules for pandas share. A pickle's values have been rewritten before whatever holds
// them.

namespace firkin::pickle {

/// The values of a series or index as the adapters take them: times without a zone are a plain
/// array, and no array has a frequency.
Form plain_values(const Form& values);

/// An index over `values`, or `values` if that is one.
NodeId as_index(const Form& values);

/// A DatetimeArray or TimedeltaArray.
NodeId add_times(const Form& values, NodeId zone, NodeId frequency);

/// The offset for the name of a period's frequency, such as "2M" or "Q-NOV", or `frequency` if
/// that is an offset.
NodeId as_period_offset(const Form& frequency);

}  // namespace firkin::pickle
