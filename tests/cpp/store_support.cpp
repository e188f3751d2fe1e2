#include "store_support.h"

#include <cstring>
#include <filesystem>
#include <random>

#include "firkin/nodes.h"
#include "graph/byte_io.h"

namespace firkin::test {
namespace {

std::string_view folder_of(std::string_view key) { return key.substr(0, key.find('/') + 1); }

class FakeUpload final : public Upload {
 public:
  FakeUpload(FakeStorage& storage, std::string key) : storage_(storage), key_(std::move(key)) {}

  void write(std::span<const std::byte> bytes) override {
    storage_.step("write");
    content_ += as_text(bytes);
  }

  bool commit() override {
    Disk& disk = *storage_.disk;
    storage_.step("link");
    {
      const std::scoped_lock lock(disk.mutex);
      if (!disk.seen.emplace(key_, content_).second) return false;
    }
    storage_.step("sync");
    const std::scoped_lock lock(disk.mutex);
    const auto is_beside = [&](const auto& it) { return folder_of(it.first) == folder_of(key_); };
    std::erase_if(disk.synced,
                  [&](const auto& it) { return is_beside(it) && !disk.seen.contains(it.first); });
    for (const auto& object : disk.seen) {
      if (is_beside(object)) disk.synced.insert(object);
    }
    return !storage_.loses_replies;
  }

 private:
  FakeStorage& storage_;
  std::string key_;
  std::string content_;
};

}  // namespace

std::shared_ptr<Disk> Disk::after(Crash crash) const {
  auto left = std::make_shared<Disk>();
  for (const auto& object : seen) {
    const bool keeps_new = crash == Crash::LosesRemovals || crash == Crash::LosesNothing;
    if (keeps_new || synced.contains(object.first)) left->seen.insert(object);
  }
  if (crash == Crash::LosesAll || crash == Crash::LosesRemovals)
    left->seen.insert(synced.begin(), synced.end());
  left->synced = left->seen;
  return left;
}

std::uint64_t Disk::size(std::string_view prefix) const {
  std::uint64_t total = 0;
  for (const std::string& key : keys(prefix)) total += seen.at(key).size();
  return total;
}

std::vector<std::string> Disk::keys(std::string_view prefix) const {
  std::vector<std::string> found;
  for (const auto& [key, content] : seen) {
    if (key.starts_with(prefix)) found.push_back(key);
  }
  return found;
}

void FakeStorage::step(std::string_view what) {
  if (remote) {
    EXPECT_EQ(std::this_thread::get_id(), caller_);
  }
  if (before) before(what);
  const std::scoped_lock lock(disk->mutex);
  ++requests;
}

std::vector<std::optional<std::string>> FakeStorage::read(const std::vector<std::string>& keys) {
  // Backwards, since the requests of one call may be served in any order.
  std::vector<std::optional<std::string>> found(keys.size());
  for (std::size_t i = keys.size(); i-- > 0;) {
    step("read");
    const std::scoped_lock lock(disk->mutex);
    if (disk->seen.contains(keys[i])) found[i] = disk->seen[keys[i]];
  }
  return found;
}

std::vector<std::size_t> FakeStorage::read_ranges(const std::vector<Range>& ranges) {
  std::vector<std::size_t> counts;
  for (const auto& [key, offset, out] : ranges) {
    step("read");
    const std::scoped_lock lock(disk->mutex);
    const auto object = disk->seen.find(key);
    const bool reaches = object != disk->seen.end() && offset < object->second.size();
    counts.push_back(
        reaches ? object->second.copy(reinterpret_cast<char*>(out.data()), out.size(), offset) : 0);
    bytes_read += counts.back();
  }
  return counts;
}

std::unique_ptr<Upload> FakeStorage::create(const std::string& key) {
  EXPECT_EQ(key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-/"), std::string::npos);
  return std::make_unique<FakeUpload>(*this, key);
}

std::vector<Storage::Entry> FakeStorage::list(const std::string& folder) {
  step("list");
  const std::scoped_lock lock(disk->mutex);
  std::vector<Entry> entries;
  for (const std::string& key : disk->keys(folder + "/"))
    entries.push_back({key.substr(folder.size() + 1), disk->seen[key].size()});
  return entries;
}

void FakeStorage::remove(const std::vector<std::string>& keys) {
  for (std::size_t i = keys.size(); i-- > 0;) {
    step("remove");
    const std::scoped_lock lock(disk->mutex);
    disk->seen.erase(keys[i]);
  }
}

Folder::Folder() : path(testing::TempDir() + "firkin-store-XXXXXX") {
  if (mkdtemp(path.data()) == nullptr) throw IoError(errno, path);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Store store_on(std::shared_ptr<Storage> storage) {
  return Store(std::move(storage), {.cache_folder = "/dev/null/none"});
}

Store store_on(std::shared_ptr<Disk> disk) {
  return store_on(std::make_shared<FakeStorage>(std::move(disk)));
}

bool Model::operator==(const Model& other) const {
  return std::ranges::equal(*this, other, [](const auto& ours, const auto& theirs) {
    return as_text(std::as_bytes(std::span(ours))) == as_text(std::as_bytes(std::span(theirs)));
  });
}

std::vector<float> weights(std::uint32_t seed, std::size_t count) {
  std::vector<float> numbers(count);
  std::uint64_t state = seed;
  for (float *next = numbers.data(), *end = next + count; next != end; ++next) {
    state = state * 6364136223846793005 + 1442695040888963407;
    *next = static_cast<float>(static_cast<std::int32_t>(state >> 32)) / 3e10F;
  }
  return numbers;
}

void train(std::vector<float>& numbers, std::uint32_t seed) {
  const std::vector<float> steps = weights(~seed, numbers.size());
  const float* step = steps.data();
  for (float *next = numbers.data(), *end = next + numbers.size(); next != end; ++next)
    *next += *step++ / 10000;
}

Model model_of(std::uint32_t seed) {
  Model model;
  for (std::uint32_t i = 0; i < 9; ++i) model.push_back(weights(9 * seed + i, i < 3 ? 16384 : 500));
  return model;
}

Model trained(Model model, std::uint32_t steps) {
  for (std::uint32_t step = 0; step < steps; ++step) {
    train(model[1], step);
    model[5] = weights(1000 + step, model[5].size());
  }
  return model;
}

Graph graph_of(const Model& model) {
  Graph graph;
  const NodeId dtype = graph.add_node(
      Kind::DType, {graph.add_str("<f4"), graph.add_int(4), kNone, kNone, kNone, kNone});
  const auto tuple = [&](std::int64_t only) {
    return graph.add_node(Kind::Tuple, {graph.add_int(only)});
  };
  std::vector<NodeId> arrays;
  for (const std::vector<float>& numbers : model) {
    const Memory memory = Memory::allocate(numbers.size() * sizeof(float));
    std::memcpy(memory.bytes.data(), numbers.data(), memory.bytes.size());
    arrays.push_back(
        graph.add_node(Kind::Array, {dtype, tuple(std::ssize(numbers)), tuple(4), graph.add_int(0),
                                     graph.add_buffer(Kind::Buffer, Buffer::over(memory))}));
  }
  graph.set_root(graph.add_node(Kind::List, arrays));
  return graph;
}

std::string description_of(std::string_view metadata) {
  return R"({"environment":{},"metadata":)" + std::string(metadata) + "}";
}

std::string file_of(const Model& model, const WriteOptions& options) {
  TextSink sink;
  write_file(graph_of(model), description_of(), sink, options);
  return sink.text;
}

Model model_in(const File& file) {
  const Graph graph = file.read_graph();
  file.fetch_buffers(graph);
  static_cast<void>(file.read_description());
  Model model;
  for (const NodeId array : graph.children(graph.root())) {
    const auto bytes = graph.buffer(ArrayNode(graph, array).storage())->memory().bytes;
    std::memcpy(model.emplace_back(bytes.size() / sizeof(float)).data(), bytes.data(),
                bytes.size());
  }
  return model;
}

VersionInfo put(const Store& store, std::string_view name, const Model& model,
                std::string_view metadata, const PutOptions& options) {
  return store.put(name, graph_of(model), description_of(metadata), options);
}

std::string exported(const Store& store, std::string_view name, Compression compression) {
  TextSink sink;
  store.export_file(name, std::nullopt, sink, compression);
  return sink.text;
}

GcReport gc(const Store& store, bool thorough, bool drop_damaged) {
  return store.gc({thorough, drop_damaged, std::chrono::milliseconds(0)});
}

testing::AssertionResult is_clean(const Store& store) {
  const CheckReport report = store.check();
  if (report.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << (report.damaged.empty() ? report.problems[0] : report.damaged[0].reason);
}

Versions contents_of(const Store& store) {
  Versions versions;
  for (const VersionInfo& info : store.list())
    versions[{info.name, info.version}] = model_in(store.get(info.name, info.version));
  return versions;
}

std::shared_ptr<Disk> used_disk() {
  auto disk = std::make_shared<Disk>();
  const Store store = store_on(disk);
  put(store, "gone", model_of(7));
  for (std::uint32_t step = 0; step < 3; ++step) put(store, "a", trained(model_of(1), step));
  Model mixed = model_of(2);
  mixed[0] = model_of(7)[0];
  put(store, "b", mixed);
  store.remove("gone", std::nullopt);
  store.remove("a", {{1}});
  disk->seen["packs/" + std::string(32, 'a')] = "from a put that died";
  return disk->copy();
}

}  // namespace firkin::test
