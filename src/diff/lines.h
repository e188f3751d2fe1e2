#pragma once
#include <string>
#include <string_view>

#include "models/value.h"

namespace firkin::diffs {

/// The first few lines that were removed and added, each printable, after its sign and its number,
/// and with a newline.
std::string changed_lines(std::string_view before, std::string_view after, Ledger& ledger);

}  // namespace firkin::diffs
