#include "format/small_files.h"

#include <fcntl.h>

#include "firkin/io.h"
#include "graph/descriptor.h"

namespace firkin {

std::string read_small_file(const std::string& path) {
  constexpr std::uint64_t kLargest = 16 << 20;
  const auto source = Source::open(path);
  if (source->size() > kLargest) throw Error("the file is too large to hold keys. Check the path.");
  std::string text(source->size(), '\0');
  source->read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string plain_text(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    throw Error("this is not text in UTF-8. If it is a key in UTF-16, save it as UTF-8.");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

bool create_private_file(const std::string& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file && errno == EEXIST) return false;
  if (!file) throw IoError(errno, path);
  try {
    while (!content.empty()) {
      content.remove_prefix(static_cast<std::size_t>(
          checked_call(path, [&] { return write(file.get(), content.data(), content.size()); })));
    }
    checked_call(path, [&] { return fsync(file.get()) == 0 || errno == EINVAL ? 0 : -1; });
  } catch (const IoError&) {
    // Half a key would stand in the way of the next attempt.
    unlink(path.c_str());
    throw;
  }
  return true;
}

}  // namespace firkin
