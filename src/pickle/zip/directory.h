#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "firkin/io.h"
#include "pickle/budget.h"

// The zip libraries hide where a member's bytes lie, which mapping them needs, and they let members
// overlap or repeat. So the directory is read here.

namespace firkin::pickle {

inline constexpr std::string_view kZipMagic = "PK\x03\x04";
inline constexpr std::uint64_t kZipHeaderSize = 30;

struct ZipEntry {
  std::string name;  ///< As it is written.
  std::uint16_t flags = 0;
  std::uint16_t method = 0;
  std::uint32_t crc = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  /// Its own header starts at `begin`, and that and its bytes end by `end`. No other's lie there.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// By name, with forward slashes.
using ZipDirectory = std::map<std::string, ZipEntry, std::less<>>;

/// Nothing if the file does not end as a zip archive does.
std::optional<ZipDirectory> read_zip_directory(const Source& source, Budget& budget);

[[noreturn]] void throw_bad_zip(std::string_view why);

}  // namespace firkin::pickle
