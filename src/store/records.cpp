#include "store/records.h"

#include "codec/tensor/format.h"
#include "codec/zstd.h"
#include "format/container.h"
#include "format/signature_section.h"
#include "graph/text.h"

namespace firkin::stores {
namespace {

constexpr std::uint8_t kBlockVersion = 1;
constexpr std::uint64_t kLargestBlock = 1 << 30;
/// As for a file, a reader need not make more than this of each byte that it is given.
constexpr std::uint64_t kGreatestRatio = 1000;

template <class Item, class Write>
void write_list(ByteWriter& out, const std::vector<Item>& items, Write write) {
  out.varint(items.size());
  for (const Item& item : items) write(item);
}

/// Nothing is reserved, so a false count runs out of bytes before it runs out of memory.
template <class Read>
auto read_list(ByteReader& in, Read read) {
  std::vector<decltype(read())> items;
  for (std::uint64_t left = in.varint(); left > 0; --left) items.push_back(read());
  return items;
}

void write_text(ByteWriter& out, std::string_view text) {
  out.varint(text.size());
  out.put(as_bytes(text));
}

std::string read_text(ByteReader& in) { return std::string(as_text(in.take(in.varint()))); }

void write_numbered(ByteWriter& out, const Numbered& numbered) {
  write_text(out, numbered.name);
  out.varint(numbered.version);
}

Numbered read_numbered(ByteReader& in) {
  Numbered numbered{read_text(in), read_number(in)};
  if (!is_valid_name(numbered.name) || numbered.version == 0)
    throw_malformed("a version has an impossible name or number");
  return numbered;
}

void write_anchor(ByteWriter& out, const Anchor& anchor) {
  out.varint(anchor.position);
  out.fixed(anchor.token);
}

Anchor read_anchor(ByteReader& in) { return {read_number(in), in.fixed<std::uint64_t>()}; }

template <class Enum>
Enum read_choice(ByteReader& in, Enum last) {
  return static_cast<Enum>(read_number(in, static_cast<std::uint64_t>(last)));
}

bool is_possible(const Copy& copy) {
  if (copy.stored_size == 0 || (copy.depth == 0) != copy.needs.empty()) return false;
  if (copy.form != Form::Whole && copy.size > kLargestDerived) return false;
  if (copy.codec == Codec::Raw && copy.form <= Form::Difference && copy.stored_size != copy.size)
    return false;
  switch (copy.form) {
    case Form::Whole:
      return copy.needs.empty();
    case Form::Difference:
      return copy.needs.size() == 1 && tensor::is_word(copy.layout.word) &&
             copy.size % copy.layout.word == 0;
    case Form::Patch:
      return copy.needs.size() == 1 && copy.codec == Codec::Zstd;
    case Form::Joined:
      break;
  }
  return !copy.needs.empty() && copy.needs.size() <= kMostNeeds && copy.codec == Codec::Raw;
}

}  // namespace

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && is_utf8(name);
}

std::uint64_t read_number(ByteReader& in, std::uint64_t most) {
  const std::uint64_t number = in.varint();
  if (number > most) throw_malformed("a number in the store's records is out of range");
  return number;
}

void write_copy(ByteWriter& out, const Copy& copy, bool with_hints) {
  out.put(copy.id);
  out.varint(static_cast<std::uint8_t>(copy.form));
  out.fixed(static_cast<std::uint8_t>(copy.codec));
  out.varint(copy.size);
  out.varint(copy.stored_size);
  out.fixed(copy.checksum);
  out.varint(copy.depth);
  write_list(out, copy.needs, [&](const ChunkId& id) { out.put(id); });
  if (copy.form == Form::Difference) {
    out.varint(copy.layout.word);
    out.varint(static_cast<std::uint8_t>(copy.layout.family));
  }
  if (!with_hints) return out.varint(0);
  write_list(out, copy.hints, [&](const Hint& hint) {
    out.fixed(hint.fingerprint);
    out.varint(hint.offset / kAlignment);
  });
}

Copy read_copy(ByteReader& in) {
  Copy copy;
  copy.id = in.fixed<ChunkId>();
  copy.form = read_choice(in, Form::Joined);
  copy.codec = static_cast<Codec>(in.fixed<std::uint8_t>());
  copy.size = read_number(in, kLargestChunk);
  copy.stored_size = read_number(in, copy.size);
  copy.checksum = in.fixed<std::uint64_t>();
  copy.depth = static_cast<std::uint8_t>(read_number(in, kGreatestDepth));
  copy.needs = read_list(in, [&] { return in.fixed<ChunkId>(); });
  if (copy.form == Form::Difference) {
    copy.layout.word = static_cast<std::uint16_t>(read_number(in, sizeof(std::uint64_t)));
    copy.layout.family = read_choice(in, ElementLayout::Family::Text);
  }
  copy.hints = read_list(in, [&] {
    return Hint{in.fixed<std::uint64_t>(), read_number(in, copy.size / kAlignment) * kAlignment};
  });
  if (!is_possible(copy)) throw_malformed("a chunk is stored in an impossible way");
  return copy;
}

void write_copies(ByteWriter& out, const std::vector<Copy>& copies, bool with_hints) {
  write_list(out, copies, [&](const Copy& copy) { write_copy(out, copy, with_hints); });
}

std::vector<Copy> read_copies(ByteReader& in, std::uint64_t pack_size) {
  std::uint64_t end = 0;
  return read_list(in, [&] {
    Copy copy = read_copy(in);
    copy.offset = std::exchange(end, end + copy.stored_size);
    if (end > pack_size) throw_malformed("a chunk reaches outside its pack");
    return copy;
  });
}

void write_version(ByteWriter& out, const Version& version) {
  const VersionInfo& info = version.info;
  write_numbered(out, {info.name, info.version});
  write_anchor(out, version.put);
  out.varint(zigzag(info.created));
  out.varint(info.size);
  out.varint(info.added);
  write_text(out, info.metadata);
  out.varint(version.verbatim ? 1 : 0);
  out.put(version.manifest);
  write_text(out, version.ending);
  write_text(out, version.signature);
  write_text(out, version.extension);
}

Version read_version(ByteReader& in) {
  Version version;
  VersionInfo& info = version.info;
  Numbered numbered = read_numbered(in);
  info.name = std::move(numbered.name);
  info.version = numbered.version;
  version.put = read_anchor(in);
  info.created = unzigzag(in.varint());
  info.size = read_number(in);
  info.added = read_number(in);
  info.metadata = read_text(in);
  version.verbatim = read_number(in, 1) == 1;
  version.manifest = in.fixed<ChunkId>();
  version.ending = read_text(in);
  version.signature = read_text(in);
  version.extension = read_text(in);
  if (!version.signature.empty() && version.signature.size() != kContentSignatureSize)
    throw_malformed("a version's signature has the wrong size");
  return version;
}

void write_change(ByteWriter& out, const Change& change) {
  const auto write_name = [&](const PackName& name) { out.put(name); };
  write_anchor(out, change.at);
  out.varint(static_cast<std::uint8_t>(change.kind));
  write_list(out, change.packs, [&](const Pack& pack) {
    out.put(pack.name);
    out.varint(pack.size);
    write_copies(out, pack.copies, true);
  });
  write_list(out, change.versions, [&](const Version& version) { write_version(out, version); });
  write_list(out, change.removed, [&](const Numbered& removed) { write_numbered(out, removed); });
  write_list(out, change.retired, write_name);
  write_list(out, change.barred, write_name);
  write_list(out, change.counters, [&](const Counter& counter) {
    write_numbered(out, counter.last);
    out.varint(counter.position);
  });
  write_list(out, change.forgotten, [&](std::uint64_t position) { out.varint(position); });
}

Change read_change(ByteReader& in) {
  const auto read_name = [&] { return in.fixed<PackName>(); };
  Change change;
  change.at = read_anchor(in);
  if (change.at.position == 0 || change.at.token == 0) throw_malformed("a record has no anchor");
  change.kind = read_choice(in, Change::Kind::Sweep);
  change.packs = read_list(in, [&] {
    Pack pack{read_name(), read_number(in), {}};
    pack.copies = read_copies(in, pack.size);
    return pack;
  });
  change.versions = read_list(in, [&] {
    Version version = read_version(in);
    if (version.put.position > change.at.position) throw_malformed("a version is from the future");
    return version;
  });
  change.removed = read_list(in, [&] { return read_numbered(in); });
  change.retired = read_list(in, read_name);
  change.barred = read_list(in, read_name);
  change.counters = read_list(in, [&] { return Counter{read_numbered(in), read_number(in)}; });
  change.forgotten = read_list(in, [&] { return read_number(in); });
  return change;
}

std::string encode_block(std::string_view content) {
  if (content.size() > kLargestBlock)
    throw UnsavableError(
        "the store's record of this change would exceed 1 GiB. Store less at once.");
  const Memory room = Memory::allocate(content.size());
  const auto size = zstd_compress(as_bytes(content), kFastZstd, room.bytes);
  const bool compressed =
      size && *size < content.size() && content.size() <= *size * kGreatestRatio;
  ByteWriter out;
  out.fixed(kBlockVersion);
  out.varint(content.size());
  write_text(out, compressed ? as_text(room.bytes.first(*size)) : content);
  out.fixed(checksum(out.bytes()));
  return out.release();
}

std::string read_block(ByteReader& in) {
  ByteReader start = in;
  const auto version = in.fixed<std::uint8_t>();
  const std::uint64_t size = in.varint();
  const auto stored = in.take(in.varint());
  const auto covered = start.take(start.remaining() - in.remaining());
  if (checksum(covered) != in.fixed<std::uint64_t>()) throw_malformed("a block fails its checksum");
  if (version > kBlockVersion)
    throw IncompatibleError("a newer firkin has written to the store. Upgrade firkin.");
  if (version == 0 || size > kLargestBlock || size > stored.size() * kGreatestRatio)
    throw_malformed("a block is impossible");
  if (size == stored.size()) return std::string(as_text(stored));
  std::string content(size, '\0');
  zstd_decompress(stored, std::as_writable_bytes(std::span(content)));
  return content;
}

}  // namespace firkin::stores
