#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "codec/tensor/tensor.h"
#include "firkin/store.h"
#include "graph/byte_io.h"
#include "graph/sha256.h"

// What a store writes about itself, and how. docs/store-format.md gives every field. The decoders
// take untrusted bytes and throw CorruptFileError.

namespace firkin::stores {

/// The SHA-256 of a chunk's decoded bytes.
using ChunkId = Sha256::Digest;
using PackName = std::array<std::byte, 16>;

inline constexpr std::uint64_t kLargestChunk = std::uint64_t{1} << 31;
/// Bounds a manifest, a copy that needs other chunks, and those chunks.
inline constexpr std::uint64_t kLargestDerived = 64 << 20;
inline constexpr unsigned kGreatestDepth = 32;
inline constexpr std::size_t kMostNeeds = 64;
inline constexpr std::size_t kLongestName = 1024;
/// Bounds positions, version numbers and sizes, so that they can be added and fit SQLite.
inline constexpr std::uint64_t kLargestNumber = std::uint64_t{1} << 60;

/// How a copy's stored bytes give the chunk. The numbers are part of the format.
enum class Form : std::uint8_t { Whole = 0, Difference = 1, Patch = 2, Joined = 3 };

/// Where in a chunk a tree or small array lies. A writer compares the bytes before it relies on it.
struct Hint {
  std::uint64_t fingerprint = 0;
  std::uint64_t offset = 0;
};

/// One stored form of a chunk. Racing writers and repairs can give a chunk several.
struct Copy {
  ChunkId id{};
  Form form = Form::Whole;
  Codec codec = Codec::Raw;
  std::uint64_t size = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t checksum = 0;  ///< Of the stored bytes.
  /// Only copies of a lower depth may serve its needs, so no chunk can depend on itself.
  std::uint8_t depth = 0;
  std::vector<ChunkId> needs;
  ElementLayout layout;  ///< Of a difference.
  std::vector<Hint> hints;
  std::uint64_t offset = 0;  ///< In the pack. It follows from the copies before.
};

struct Pack {
  PackName name{};
  std::uint64_t size = 0;
  std::vector<Copy> copies;
  /// Known only from its own table, because a record is lost. Nothing new may depend on it.
  bool salvaged = false;
};

/// A copy and the pack that holds it.
struct Placed {
  Copy copy;
  PackName pack{};
  bool salvaged = false;
};

/// Tells a copy from every other: its pack and its offset.
using Place = std::pair<PackName, std::uint64_t>;
inline Place place_of(const Placed& placed) { return {placed.pack, placed.copy.offset}; }

/// A record of the log: its number, and the random token that tells it from any other.
struct Anchor {
  std::uint64_t position = 0;
  std::uint64_t token = 0;
  bool operator==(const Anchor&) const = default;
};

struct Version {
  VersionInfo info;
  Anchor put;
  /// The chunks are the bytes of a file, and not the content of its sections.
  bool verbatim = false;
  ChunkId manifest{};
  /// The manifest of the last sections, which differ between puts of one model.
  std::string ending;
  std::string signature;  ///< From `sign_content`, or empty.
  std::string extension;  ///< For later releases. It is carried along unread.
};

struct Numbered {
  std::string name;
  std::uint64_t version = 0;
};

/// The last version that a name was given, and the record that gave it.
struct Counter {
  Numbered last;
  std::uint64_t position = 0;
};

/// What one record of the log does to the store.
struct Change {
  /// `Lost` stands in for a record that cannot be read, and is never written.
  enum class Kind : std::uint8_t { Edit = 0, Sweep = 1, Lost = 2 };

  Anchor at;
  Kind kind = Kind::Edit;
  std::vector<Pack> packs;
  std::vector<Version> versions;
  std::vector<Numbered> removed;
  std::vector<PackName> retired;
  std::vector<PackName> barred;  ///< Packs that no later record may add.
  std::vector<Counter> counters;
  std::vector<std::uint64_t> forgotten;  ///< Lost records that were given up on.
};

bool is_valid_name(std::string_view name);

/// A varint of at most `most`.
std::uint64_t read_number(ByteReader& in, std::uint64_t most = kLargestNumber);

void write_copy(ByteWriter& out, const Copy& copy, bool with_hints);
Copy read_copy(ByteReader& in);
void write_copies(ByteWriter& out, const std::vector<Copy>& copies, bool with_hints);
/// The copies must fit in `pack_size` bytes.
std::vector<Copy> read_copies(ByteReader& in, std::uint64_t pack_size);

void write_version(ByteWriter& out, const Version& version);
Version read_version(ByteReader& in);

void write_change(ByteWriter& out, const Change& change);
Change read_change(ByteReader& in);

/// Compresses `content` if that pays, and puts it under a checksum.
std::string encode_block(std::string_view content);
std::string read_block(ByteReader& in);

}  // namespace firkin::stores
