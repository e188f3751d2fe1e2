#include <random>

#include "store/forms.h"
#include "store/log_objects.h"
#include "store/manifest.h"
#include "store/pack.h"
#include "store_support.h"

namespace firkin::test {
namespace {

using namespace stores;

/// Whatever can be read is right. Returns how many versions can.
std::size_t count_readable(const std::shared_ptr<Disk>& disk, const Versions& versions) {
  const Store store = store_on(disk);
  std::size_t readable = 0;
  for (const auto& [key, model] : versions) {
    try {
      EXPECT_EQ(model_in(store.get(key.first, key.second)), model);
      ++readable;
    } catch (const CorruptFileError&) {
      continue;
    } catch (const NotFoundError&) {
      EXPECT_GT(store.lost_records(), 0);
    }
  }
  return readable;
}

TEST(DamagedStore, EveryObjectIsCheckedAndNoneGivesWrongData) {
  const auto start = used_disk();
  gc(store_on(start));
  put(store_on(start), "a", trained(model_of(1), 3));
  put(store_on(start), "c", model_of(3));
  put(store_on(start), "d", model_of(3));
  const Versions versions = contents_of(store_on(start));
  for (const auto& [key, content] : start->seen) {
    const std::size_t size = content.size();
    for (const std::size_t at : {std::size_t{0}, size / 3, size - 40 % size, size - 1, size}) {
      SCOPED_TRACE(key + " at " + std::to_string(at));
      const auto disk = start->copy();
      at < size ? void(disk->seen[key][at] ^= 4) : disk->seen[key].resize(size / 2);
      const Store store = store_on(disk);
      const CheckReport report = store.check();
      EXPECT_FALSE(report.ok());
      const std::size_t readable = count_readable(disk, versions);
      EXPECT_EQ(readable, report.versions - report.damaged.size());
      // All but packs have a spare copy.
      if (!key.starts_with("packs") && at < size) {
        EXPECT_EQ(readable, versions.size());
      }
      for (const auto& damaged : report.damaged) store.remove(damaged.name, {{damaged.version}});
      gc(store, true, true);
      EXPECT_TRUE(is_clean(store));
      EXPECT_EQ(contents_of(store_on(disk)).size(), readable);
    }
  }
}

TEST(DamagedStore, PuttingTheSameBytesHealsOlderVersions) {
  const auto disk = std::make_shared<Disk>();
  const Store store = store_on(disk);
  put(store, "a", model_of(1));
  const std::string pack = disk->keys("packs").at(0);
  put(store, "a", trained(model_of(1), 1));
  const Versions versions = contents_of(store);
  disk->seen[pack][80'000] ^= 1;
  EXPECT_EQ(store.check().damaged.size(), 2);
  gc(store);
  put(store, "again", model_of(1));
  gc(store);
  EXPECT_TRUE(is_clean(store));
  EXPECT_EQ(count_readable(disk, versions), 2);
}

TEST(DamagedStore, GcRemovesNothingThatARestoredFileNeeds) {
  const auto start = used_disk();
  const Versions versions = contents_of(store_on(start));
  for (const auto& [key, content] : start->seen) {
    // The end of the log is wherever its records stop.
    if (key == start->keys("log").back()) continue;
    SCOPED_TRACE(key);
    const auto disk = start->copy();
    disk->seen.erase(key);
    const Store store = store_on(disk);
    try {
      gc(store, false);
      gc(store);
    } catch (const CorruptFileError&) {
      EXPECT_FALSE(is_clean(store));
    }
    disk->seen.emplace(key, content);
    EXPECT_EQ(contents_of(store), versions);
  }
}

TEST(DamagedStore, ALostRecordCostsOnlyItsOwnVersion) {
  const auto disk = std::make_shared<Disk>();
  for (std::uint32_t step = 0; step < 3; ++step)
    put(store_on(disk), "a", trained(model_of(1), step));
  put(store_on(disk), "b", {});
  disk->seen[record_key(1)] = disk->seen[record_key(3)] = "";
  const Store store = store_on(disk);
  EXPECT_EQ(store.lost_records(), 2);
  EXPECT_THROW(gc(store), CorruptFileError);
  EXPECT_THROW(store.get("a"), CorruptFileError);  // It would be version 2, and not 3.
  EXPECT_EQ(model_in(store.get("a", 2)), trained(model_of(1), 1));
  EXPECT_EQ(store.info("b").version, 1);
  EXPECT_EQ(put(store, "a", model_of(1)).version, 4);
  EXPECT_EQ(store.info("a").version, 4);
  gc(store, true, true);
  EXPECT_TRUE(is_clean(store));
  const Versions left{{{"a", 2}, trained(model_of(1), 1)}, {{"a", 4}, model_of(1)}, {{"b", 1}, {}}};
  EXPECT_EQ(contents_of(store_on(disk)), left);
}

/// Writes records that pass their checksums and say anything.
class ForgedStore : public testing::Test {
 protected:
  ChunkId add(const std::string& stored, std::uint64_t size, Form form = Form::Whole,
              std::vector<ChunkId> needs = {}, unsigned depth = 0, std::optional<ChunkId> id = {}) {
    Copy copy;
    copy.id = id.value_or(digest(as_bytes(stored)));
    copy.form = form;
    copy.size = size;
    copy.stored_size = stored.size();
    copy.checksum = checksum(as_bytes(stored));
    copy.depth = static_cast<std::uint8_t>(depth);
    copy.needs = std::move(needs);
    pack.add(copy, as_bytes(stored));
    return copy.id;
  }

  Store with_description(const std::vector<ChunkRef>& chunks) {
    const std::string manifest = encode_manifest({});
    Change change;
    Version& version = change.versions.emplace_back();
    version.info = {"m", 1, 0, 0, 0, "not JSON"};
    version.put = change.at = {1, 1};
    version.manifest = add(manifest, manifest.size());
    version.ending = encode_manifest(Manifest{{SectionKind::Metadata, chunks}});
    change.packs = {pack.finish().value()};
    create_object(*storage, record_key(1), encode_record(change));
    return store_on(storage);
  }

  template <class Refusal>
  void expect_refused(const std::vector<ChunkRef>& chunks) {
    const Store store = with_description(chunks);
    EXPECT_THROW(store.get("m").read_description(), Refusal);
    EXPECT_EQ(store.info("m").metadata, "{}");
    EXPECT_EQ(store.check().damaged.size(), 1);
    gc(store);
  }

  static std::string slice(std::uint64_t from, std::uint64_t size) {
    return encode_slices(std::vector<Slice>{{0, 0, from, size}});
  }

  std::shared_ptr<FakeStorage> storage = std::make_shared<FakeStorage>(std::make_shared<Disk>());
  PackWriter pack{*storage};
  const std::string text = "sixteen bytes...";
  const std::uint64_t sum = checksum(as_bytes(text));
};

TEST_F(ForgedStore, CanBeRead) {
  const ChunkId id = add(slice(0, 16), 16, Form::Joined, {add(text, 16)}, 1);
  EXPECT_EQ(with_description({{id, 16, sum}}).get("m").read_description(), text);
}

TEST_F(ForgedStore, AChunkCannotNeedItself) {
  expect_refused<CorruptFileError>(
      {{add(slice(0, 16), 16, Form::Joined, {{}}, 9, ChunkId()), 16, sum}});
}

TEST_F(ForgedStore, ASliceCannotLeaveItsChunk) {
  expect_refused<CorruptFileError>(
      {{add(slice(1, 16), 16, Form::Joined, {add(text, 16)}, 1), 16, sum}});
}

TEST_F(ForgedStore, AChunkMustHaveItsSize) {
  expect_refused<CorruptFileError>({{add(text, 16), 15, sum}});
}

TEST_F(ForgedStore, WorkCannotMultiplyAtEachDepth) {
  ChunkId id = add(text, 16);
  for (unsigned depth = 1; depth <= kGreatestDepth; ++depth)
    id = add(slice(0, 16), 16, Form::Joined, std::vector(kMostNeeds, id), depth, digest(id));
  expect_refused<CorruptFileError>({{id, 16, sum}});
}

TEST_F(ForgedStore, SizeIsHeldToTheLimits) {
  const ChunkId id = add(slice(0, 16), kLargestDerived, Form::Joined, {add(text, 16)}, 1);
  expect_refused<LimitError>(std::vector<ChunkRef>(1000, {id, kLargestDerived, 0}));
}

TEST_F(ForgedStore, APutDoesNotShareAChunkThatIsNotWhatItsIdSays) {
  const Model model{{1.0F, 2.0F, 3.0F, 4.0F}};
  add(text, 16, Form::Whole, {}, 0, digest(std::as_bytes(std::span(model[0]))));
  const Store store = with_description({});
  put(store, "honest", model);
  gc(store);
  EXPECT_EQ(model_in(store.get("honest")), model);
}

TEST_F(ForgedStore, ANewerFormatIsNotTakenForDamage) {
  for (const std::string& key : {std::string("firkin-store"), record_key(1)}) {
    ByteWriter block;
    block.put(as_bytes({"\2\0\0", 3}));
    block.fixed(checksum(block.bytes()));
    storage->disk->seen = {{key, block.release()}};
    EXPECT_THROW(store_on(storage).list(), IncompatibleError);
  }
}

TEST_F(ForgedStore, ChangedRecordsRaiseOnlyFirkinsErrors) {
  const auto start = used_disk();
  const std::vector<std::string> keys = start->keys("log");
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must be repeatable.
  std::mt19937 random(1);
  for (int round = std::getenv("FIRKIN_FULL") != nullptr ? 20'000 : 300; round > 0; --round) {
    const auto disk = start->copy();
    std::string& record = disk->seen[keys[random() % keys.size()]];
    ByteReader in(as_bytes(record), "a record");
    std::string content = read_block(in);
    char& byte = content[random() % content.size()];
    byte = static_cast<char>(random() % 2 == 0 ? random() : byte ^ (1 << random() % 8));
    record = encode_block(content) + std::string(4, '\0');
    const Store store = store_on(disk);
    EXPECT_NO_THROW(store.check());
    try {
      put(store, "a", model_of(1));
      gc(store, true, true);
    } catch (const Error&) {
      continue;
    }
    EXPECT_EQ(model_in(store.get("a")), model_of(1));
  }
}

}  // namespace
}  // namespace firkin::test
