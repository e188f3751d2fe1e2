#include "pickle/line_endings.h"

#include <algorithm>
#include <string>

namespace firkin::pickle {

LineEndingError::LineEndingError()
    : CorruptFileError(
          "the pickle was damaged by being handled as text, which changed its line endings. Get it "
          "again in binary mode; in git, mark it 'binary' in .gitattributes. If this is the only "
          "copy, turn each line ending back into one LF, as dos2unix -f does.") {}

std::shared_ptr<Source> with_line_feeds_restored(const Source& source) {
  constexpr std::uint64_t kLargest = 1 << 30;
  constexpr std::uint64_t kBlock = 64 << 10;
  if (source.size() > kLargest) return nullptr;
  const auto restored = std::make_shared<std::string>();
  std::string block;
  for (std::uint64_t offset = 0; offset < source.size(); offset += block.size()) {
    block.resize(std::min(kBlock, source.size() - offset));
    source.read(offset, std::as_writable_bytes(std::span(block)));
    for (const char each : block) {
      if (each != '\n') {
        restored->push_back(each);
      } else if (restored->ends_with('\r')) {
        restored->back() = each;
      } else {
        return nullptr;
      }
    }
  }
  if (restored->size() == source.size()) {
    if (restored->find('\r') == std::string::npos) return nullptr;
    std::ranges::replace(*restored, '\r', '\n');
  }
  return Source::from_memory({std::as_writable_bytes(std::span(*restored)), restored});
}

}  // namespace firkin::pickle
