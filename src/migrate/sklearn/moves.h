#pragma once
#include "migrate/workshop.h"

// Classes and functions that kept their meaning but changed their module or name. Steps and the
// catalog know each under its newest name.

namespace firkin::migration {

/// Gives these Globals their newest names.
void move_names_up(Workshop& workshop, const std::vector<NodeId>& names);

/// Gives every Global the name that the installed release has for it.
void move_names_down(Workshop& workshop);

}  // namespace firkin::migration
