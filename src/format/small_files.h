#pragma once
#include <string>
#include <string_view>

// The small text files that hold keys.

namespace firkin {

/// Throws Error for a file that is too large to be one of these, such as a model.
std::string read_small_file(const std::string& path);

/// `text` with no byte order mark, and with line feeds for line ends. Throws Error if it is binary.
std::string plain_text(std::string_view text);

/// Writes and syncs a file with mode 0600. Returns false if anything is at `path`, even a link.
bool create_private_file(const std::string& path, std::string_view content);

}  // namespace firkin
