#include <algorithm>
#include <map>

#include "format/text_sink.h"
#include "store/log_objects.h"
#include "store/manifest.h"
#include "targets.h"

namespace firkin::fuzz {
namespace {

using namespace stores;

class MemoryStorage final : public Storage {
 public:
  std::string location() const override { return "memory"; }

  std::vector<std::optional<std::string>> read(const std::vector<std::string>& keys) override {
    std::vector<std::optional<std::string>> found;
    found.reserve(keys.size());
    for (const std::string& key : keys)
      found.push_back(objects.contains(key) ? std::optional(objects[key]) : std::nullopt);
    return found;
  }

  std::vector<std::size_t> read_ranges(const std::vector<Range>& ranges) override {
    std::vector<std::size_t> counts;
    counts.reserve(ranges.size());
    for (const auto& [key, offset, out] : ranges) {
      const bool is_there = objects.contains(key) && offset < objects[key].size();
      counts.push_back(
          is_there ? objects[key].copy(reinterpret_cast<char*>(out.data()), out.size(), offset)
                   : 0);
    }
    return counts;
  }

  std::unique_ptr<Upload> create(const std::string& key) override {
    return std::make_unique<Pending>(*this, key);
  }

  std::vector<Entry> list(const std::string& folder) override {
    std::vector<Entry> entries;
    const std::string start = folder.empty() ? "" : folder + "/";
    for (const auto& [key, bytes] : objects) {
      if (key.starts_with(start)) entries.push_back({key.substr(start.size()), bytes.size()});
    }
    return entries;
  }

  void remove(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) objects.erase(key);
  }

  std::map<std::string, std::string> objects;

 private:
  struct Pending final : Upload {
    Pending(MemoryStorage& to, std::string name) : storage(to), key(std::move(name)) {}
    void write(std::span<const std::byte> more) override { bytes.append(as_text(more)); }
    bool commit() override { return storage.objects.emplace(key, bytes).second; }

    MemoryStorage& storage;
    std::string key, bytes;
  };
};

/// Gives each copy its right checksum, and the pack its table.
std::string repaired(Pack& pack, std::string_view stored) {
  std::string bytes;
  for (Copy& copy : pack.copies) {
    const std::string_view own =
        stored.substr(std::min(bytes.size(), stored.size()), copy.stored_size);
    copy.checksum = checksum(as_bytes(own));
    bytes += own;
  }
  ByteWriter table, size;
  write_copies(table, pack.copies, false);
  const std::string block = encode_block(as_text(table.bytes()));
  size.fixed(static_cast<std::uint32_t>(block.size()));
  bytes += block + size.release();
  if (bytes.size() >= pack.size) pack.size = bytes.size();
  return bytes;
}

/// The pieces are each change of the log, followed by the stored bytes of each of its packs. A
/// piece that is no change is taken as a whole record.
void fill(MemoryStorage& storage, const std::vector<std::string_view>& pieces) {
  for (std::size_t next = 0, position = 1; next < pieces.size() && position < 8; ++position) {
    std::string record(pieces[next++]);
    survives([&] {
      ByteReader in(as_bytes(record), "a change");
      Change change = read_change(in);
      for (Pack& pack : change.packs) {
        if (next < pieces.size())
          storage.objects[pack_key(pack.name)] = repaired(pack, pieces[next++]);
      }
      record = encode_record(change);
    });
    storage.objects[record_key(position)] = record;
  }
}

void run_store(std::string_view input) {
  const auto storage = std::make_shared<MemoryStorage>();
  const Store store(storage);
  const auto pieces = split(input);
  // A manifest is found by its digest, which no mutation keeps, so it is also parsed directly.
  survives([&] {
    Manifest manifest;
    read_manifest(as_bytes(pieces.back()), manifest);
    raw_sections(manifest);
  });
  storage->objects.emplace("firkin-store", encode_block("firkin store"));
  fill(*storage, pieces);
  for (const VersionInfo& info : store.list({.order_by = "auc", .limit = 4})) {
    survives([&] {
      TextSink sink;
      store.export_file(info.name, info.version, sink, Compression::None, reading());
      file_of(sink.text).read_graph();
    });
  }
  survives([&] { store.check(reading()); });
  store.gc({.drop_damaged = true, .patience = {}, .execution = {1, {}}});
}

/// A model, the same with a few bytes of its arrays changed, and a removal.
Seeds seed_store(const std::string& bytes) {
  if (!is_firkin_file(bytes)) return {};
  const auto storage = std::make_shared<MemoryStorage>();
  const Store store(storage);
  const File file(source_of(bytes));
  const Graph graph = file.read_graph();
  store.put("a", graph, file.read_description());
  for (NodeId id = 0, count = 0; id < graph.size(); ++id) {
    if (graph.kind(id) == Kind::Buffer && graph.buffer(id)->size() > 64 && count++ % 4 == 0)
      graph.buffer(id)->memory().bytes[56] ^= std::byte{1};
  }
  store.put("a", graph, R"({"environment":{},"metadata":{"auc":0.9}})");
  store.remove("a", {{1}});
  std::vector<std::string> pieces;
  for (const std::uint64_t position : list_records(*storage)) {
    const Change change =
        *parse_record(*storage, storage->objects[record_key(position)], position).change;
    ByteWriter out;
    write_change(out, change);
    pieces.push_back(out.release());
    for (const Pack& pack : change.packs) {
      const Copy& last = pack.copies.back();
      pieces.push_back(
          storage->objects[pack_key(pack.name)].substr(0, last.offset + last.stored_size));
    }
  }
  return {join(pieces)};
}

}  // namespace

std::vector<Target> store_targets() { return {{"store", run_store, seed_store}}; }

}  // namespace firkin::fuzz
