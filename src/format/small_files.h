#pragma once
#include <string>
#include <string_view>

// The small text files that hold keys.

namespace firkin {

/// Throws Error for a file that is too large to be one of these, such as a model.
std::string read_small_file(const std::string& path);

/// `text` as it was before an editor or a shell saved it: with no byte order mark, with line feeds
/// for line ends, and in UTF-8. From UTF-16 only ASCII is kept, and the rest becomes `?`.
std::string plain_text(std::string_view text);

/// Writes and syncs a file with mode 0600. Returns false if anything is at `path`, even a link.
bool create_private_file(const std::string& path, std::string_view content);

}  // namespace firkin
