#include "pickle/rules.h"

namespace firkin::pickle {

std::span<const Rule> library_rules() { return {}; }
std::span<const Move> library_moves() { return {}; }

}  // namespace firkin::pickle
