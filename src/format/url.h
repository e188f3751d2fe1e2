#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace firkin {

/// The path that `place` names on this machine: itself, or what follows "file://", which is not
/// percent-decoded, as in fsspec. Nothing if it is any other fsspec URL.
std::optional<std::string> local_path(std::string_view place);

/// `text` made printable, with the user, password and query of each URL in it left out.
std::string without_credentials(std::string_view text);

}  // namespace firkin
