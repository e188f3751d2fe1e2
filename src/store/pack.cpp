#include "store/pack.h"

namespace firkin::stores {
namespace {

using TableSize = std::uint32_t;

std::span<std::byte> room(std::string& text, std::size_t size) {
  text.resize(size);
  return std::as_writable_bytes(std::span(text));
}

std::optional<Pack> parse_table(const ListedPack& listed, std::string_view block) {
  try {
    ByteReader outer(as_bytes(block), "a pack's table");
    const std::string content = read_block(outer);
    outer.expect_end();
    ByteReader in(as_bytes(content), "a pack's table");
    Pack pack{listed.name, listed.size, read_copies(in, listed.size - block.size())};
    in.expect_end();
    return pack;
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

/// Most tables come whole with the first read of a pack's end.
void read_tables(Storage& storage, std::span<const ListedPack> packs,
                 std::span<std::optional<Pack>> tables) {
  constexpr std::uint64_t kFirstRead = 4096;
  std::vector<std::string> ends(packs.size());
  std::vector<std::pair<std::size_t, std::uint64_t>> wanted;
  for (std::size_t i = 0; i < packs.size(); ++i) {
    if (packs[i].size > sizeof(TableSize))
      wanted.emplace_back(i, std::min(packs[i].size, kFirstRead));
  }
  while (!wanted.empty()) {
    std::vector<Storage::Range> ranges;
    ranges.reserve(wanted.size());
    for (const auto& [i, size] : wanted)
      ranges.push_back({pack_key(packs[i].name), packs[i].size - size, room(ends[i], size)});
    const auto counts = storage.read_ranges(ranges);
    std::size_t number = 0;
    for (const auto& [i, size] : std::exchange(wanted, {})) {
      if (counts.at(number++) != size) continue;
      const std::uint64_t table = load<TableSize>(&as_bytes(ends[i])[size - sizeof(TableSize)]);
      const std::uint64_t needed = table + sizeof(TableSize);
      if (needed <= size) {
        tables[i] = parse_table(packs[i], std::string_view(ends[i]).substr(size - needed, table));
      } else if (size == kFirstRead && needed <= packs[i].size) {
        wanted.emplace_back(i, needed);
      }
    }
  }
}

}  // namespace

void PackWriter::add(Copy copy, std::span<const std::byte> stored) {
  constexpr std::size_t kWorthAWrite = 64 << 10;
  if (!upload_) {
    pack_.name = random_pack_name();
    upload_ = storage_.create(pack_key(pack_.name));
  }
  copy.offset = std::exchange(pack_.size, pack_.size + stored.size());
  pack_.copies.push_back(std::move(copy));
  if (stored.size() >= kWorthAWrite) {
    flush();
    return upload_->write(stored);
  }
  gathered_ += as_text(stored);
  if (gathered_.size() >= kWorthAWrite) flush();
}

std::optional<Pack> PackWriter::finish() {
  if (!upload_) return std::nullopt;
  ByteWriter table;
  write_copies(table, pack_.copies, false);
  ByteWriter end;
  end.put(as_bytes(encode_block(as_text(table.bytes()))));
  end.fixed(static_cast<TableSize>(end.size()));
  pack_.size += end.size();
  gathered_ += end.release();
  flush();
  // The name is random, so if it is taken, that was by this upload, whose reply was lost.
  std::exchange(upload_, nullptr)->commit();
  return std::exchange(pack_, {});
}

void PackWriter::flush() {
  if (!gathered_.empty()) upload_->write(as_bytes(gathered_));
  gathered_.clear();
}

std::vector<std::optional<Pack>> read_pack_tables(Storage& storage,
                                                  std::span<const ListedPack> packs) {
  constexpr std::size_t kBatch = 256;
  std::vector<std::optional<Pack>> tables(packs.size());
  for (std::size_t first = 0; first < packs.size(); first += kBatch) {
    const std::size_t count = std::min(kBatch, packs.size() - first);
    read_tables(storage, packs.subspan(first, count), std::span(tables).subspan(first, count));
  }
  return tables;
}

}  // namespace firkin::stores
