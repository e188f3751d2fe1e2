#include "firkin/version.h"

namespace firkin {

std::string_view version() { return FIRKIN_VERSION; }

}  // namespace firkin
