#include <filesystem>
#include <fstream>

#include "firkin/signature.h"
#include "store_support.h"

namespace firkin::test {
namespace {

using Names = std::vector<std::string>;
using Numbers = std::vector<std::uint64_t>;

class StoreTest : public testing::Test {
 protected:
  Names names(const Names& conditions, Query query = {}) const {
    for (const std::string& text : conditions) query.where.push_back(Condition::parse(text));
    Names found;
    for (const VersionInfo& info : store.list(query)) found.push_back(info.name);
    return found;
  }

  std::shared_ptr<Disk> disk = std::make_shared<Disk>();
  Store store = store_on(disk);
  const Model model = model_of(1);
  const std::uint64_t file_size = file_of(model).size();
};

TEST_F(StoreTest, NumbersVersionsAndNeverReusesANumber) {
  EXPECT_EQ(put(store, "a", model).version, 1);
  EXPECT_EQ(put(store, "a", model_of(2)).version, 2);
  EXPECT_EQ(put(store, "b", model).version, 1);
  EXPECT_EQ(model_in(store.get("a")), model_of(2));
  EXPECT_EQ(model_in(store.get("a", 1)), model);
  EXPECT_EQ(store.remove("a", {{2, 9}}), Numbers{2});
  EXPECT_EQ(store.info("a").version, 1);
  EXPECT_THROW(store.get("a", 2), NotFoundError);
  EXPECT_EQ(store.remove("a", std::nullopt), Numbers{1});
  EXPECT_THROW(store.info("a"), NotFoundError);
  gc(store);
  EXPECT_EQ(put(store_on(disk), "a", model).version, 3);
  EXPECT_TRUE(is_clean(store));
}

TEST_F(StoreTest, NamesAreTextAndNeverPaths) {
  const Folder folder;
  const std::string root = folder.path + "/deep/store";
  EXPECT_THROW(Store(Storage::folder(root), {.create = false}), NotFoundError);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path));
  store = store_on(Storage::folder(root));
  const Names given{"../../x",   "/etc/passwd",         "a", "A", "é'; --",
                    {"a\0b", 3}, std::string(1024, 'n')};
  for (const std::string& name : given) put(store, name, {{1.0F}});
  EXPECT_EQ(names({}), given);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path))
    EXPECT_TRUE(entry.is_directory() || entry.path().string().starts_with(root + "/"));
  for (const std::string& name : Names{"", "\xff", std::string(1025, 'n')})
    EXPECT_THROW(put(store, name, model), std::invalid_argument);
}

TEST_F(StoreTest, TheSameModelAgainAddsUnderTwoKilobytes) {
  const PrivateKey key = PrivateKey::generate();
  put(store, "a", model);
  for (const char* metadata : {"{}", R"({"note":"again"})"}) {
    const std::uint64_t before = disk->size();
    put(store, "other", model, metadata, {{.execution = {}, .signer = &key}});
    EXPECT_LT(disk->size() - before, 2048);
  }
}

TEST_F(StoreTest, EqualArraysAreStoredOnceWhereverTheyAre) {
  put(store, "a", model);
  Model shuffled(model.rbegin(), model.rend());
  shuffled.insert(shuffled.begin() + 2, weights(99, 333));
  shuffled.push_back(model[0]);
  EXPECT_LT(put(store, "b", shuffled).added, 333 * sizeof(float) + 1000);
  EXPECT_EQ(model_in(store.get("b")), shuffled);
  const Model twins{weights(98, 20000), weights(98, 20000)};
  EXPECT_LT(put(store, "c", twins).added, 20000 * sizeof(float));
}

TEST_F(StoreTest, AChangedArrayIsADifferenceInABoundedChain) {
  Model changing{weights(1, 300'000)};
  const std::uint64_t whole = put(store, "a", changing).added;
  for (std::uint32_t step = 1; step <= 6; ++step) {
    train(changing[0], step);
    const std::uint64_t added =
        put(store, "a", changing, "{}", {.write = {}, .max_chain = 2}).added;
    EXPECT_EQ(added < whole * 2 / 3, step % 3 != 0) << step;
    EXPECT_EQ(model_in(store.get("a")), changing);
  }
  EXPECT_LT(put(store, "a", {weights(2, 300'000)}).added, whole + whole / 100);
}

TEST_F(StoreTest, AFewChangedNumbersStayCheapWhenTheChainIsFull) {
  Model changing{weights(1, 100'000)};
  put(store, "a", changing);
  for (std::size_t step = 0; step < 12; ++step) {
    changing[0][step * 1000] += 1;
    EXPECT_LT(put(store, "a", changing).added, 2000);
  }
  const auto storage = std::make_shared<FakeStorage>(disk);
  const File file = store_on(storage).get("a");
  storage->requests = 0;
  EXPECT_EQ(model_in(file), changing);
  EXPECT_EQ(storage->requests, 7) << "the graph, the description, one whole copy, four differences";
}

TEST_F(StoreTest, DifferencesKeepEveryBitPattern) {
  using Limit = std::numeric_limits<float>;
  Model odd = model;
  const std::vector<float> values{Limit::quiet_NaN(),
                                  -Limit::infinity(),
                                  -0.0F,
                                  Limit::denorm_min(),
                                  std::bit_cast<float>(0xffffffff),
                                  -model[0][5]};
  std::ranges::copy(values, odd[0].begin());
  odd[2].resize(20000, 0.5F);
  put(store, "a", model);
  EXPECT_LT(put(store, "a", odd).added, 3000);
  EXPECT_EQ(model_in(store.get("a")), odd);
}

TEST_F(StoreTest, ExportGivesTheFileThatASaveWould) {
  for (const Compression stored : {Compression::None, Compression::Auto}) {
    put(store, "a", model, "{}", {{stored, {}}});
    put(store, "a", trained(model, 1), "{}", {{stored, {}}});
    for (const Compression wanted : {Compression::None, Compression::Auto})
      EXPECT_TRUE(exported(store, "a", wanted) == file_of(trained(model, 1), {wanted, {}}));
  }
}

TEST_F(StoreTest, ASignatureHoldsThroughDifferencesAndExport) {
  const PrivateKey key = PrivateKey::generate();
  const WriteOptions signing{.execution = {}, .signer = &key};
  put(store, "a", model);
  put(store, "a", trained(model, 1), "{}", {signing});
  EXPECT_FALSE(store.get("a", 1).claimed_signer());
  EXPECT_EQ(model_in(store.get("a").authenticated(key.public_key())), trained(model, 1));
  EXPECT_THROW(store.get("a").authenticated(PrivateKey::generate().public_key()), SignatureError);
  for (const Compression compression : {Compression::None, Compression::Auto}) {
    const File file(source_of(exported(store, "a", compression)));
    EXPECT_EQ(model_in(file.authenticated(key.public_key())), trained(model, 1));
  }
}

TEST_F(StoreTest, PuttingAFileVouchesForNothingNew) {
  const PrivateKey own = PrivateKey::generate();
  const PrivateKey other = PrivateKey::generate();
  const PutOptions options{{.execution = {}, .signer = &own}};
  store.put_file("plain", source_of(file_of(model)), R"({"n":1})", options);
  EXPECT_FALSE(store.get("plain").claimed_signer());
  EXPECT_EQ(store.get("plain").read_description(), description_of(R"({"n":1})"));

  EXPECT_LT(store.put_file("own", source_of(file_of(model, options.write)), "", options).added,
            500);
  EXPECT_EQ(model_in(store.get("own").authenticated(own.public_key())), model);

  const std::string theirs = file_of(model, {Compression::None, {}, &other});
  EXPECT_EQ(store.put_file("theirs", source_of(theirs), R"({"n":2})", options).metadata,
            R"({"n":2})");
  EXPECT_TRUE(exported(store, "theirs") == theirs);
  const Store remote = store_on(std::make_shared<FakeStorage>(disk, true));
  EXPECT_EQ(model_in(remote.get("theirs").authenticated(other.public_key())), model);
  EXPECT_TRUE(is_clean(store));
}

TEST_F(StoreTest, APickleIsStoredAsItsGraph) {
  const std::string pickle = "cos\nsystem\n(Vexit 1\ntR.";
  store.put_file("p", source_of(pickle));
  EXPECT_EQ(store.get("p").read_graph().size(), File(source_of(pickle)).read_graph().size());
  EXPECT_EQ(store.get("p").format_version(), 1);
  EXPECT_THROW(store.put_file("q", source_of("no model")), CorruptFileError);
  EXPECT_THROW(store.put_file("q", source_of(pickle), "[1]"), std::invalid_argument);
  EXPECT_EQ(names({}), Names{"p"});
}

TEST_F(StoreTest, ListFiltersAndSorts) {
  put(store, "a", {}, R"({"m":{"auc":0.5},"by":"ann","ok":true})");
  put(store, "b", {}, R"({"m":{"auc":"nan"},"by":"bob"})");
  put(store, "c", {}, R"({"m":{"auc":1},"by":"ann","id":9007199254740993})");
  put(store, "d", {}, R"({"by":null})");
  put(store, "e", {}, R"({"m":{"auc":0.5},"by":"7"})");
  EXPECT_EQ(names({"m.auc>=0.5"}), (Names{"a", "c", "e"}));
  EXPECT_EQ(names({"m.auc>0.1", "m.auc<1", "by=ann"}), Names{"a"});
  EXPECT_EQ(names({"by!=ann"}), (Names{"b", "d", "e"}));
  EXPECT_EQ(names({"m.auc=1.0"}), Names{"c"});
  EXPECT_EQ(names({"by=7"}), Names{});
  EXPECT_EQ(names({"by=\"7\""}), Names{"e"});
  EXPECT_EQ(names({"ok=1"}), Names{});
  EXPECT_EQ(names({"id=9007199254740992"}), Names{});
  EXPECT_EQ(names({}, {.order_by = "m.auc"}), (Names{"a", "e", "c", "b", "d"}));
  EXPECT_EQ(names({}, {.order_by = "m.auc", .descending = true}), (Names{"c", "a", "e", "b", "d"}));
  EXPECT_EQ(names({"by=ann"}, {.order_by = "m.auc", .descending = true, .limit = 1}), Names{"c"});
  EXPECT_EQ(names({}, {.descending = true, .limit = 2}), (Names{"e", "d"}));
  EXPECT_EQ(names({"by=ann"}, {.name = "c"}), Names{"c"});
  EXPECT_THROW(Condition::parse("auc"), std::invalid_argument);
}

TEST_F(StoreTest, ALimitGivesTheStartOfTheWholeList) {
  for (int i = 0; i < 120; ++i) {
    const std::string score = i % 9 == 0 ? "\"nan\"" : std::to_string(i * 37 % 50);
    const std::string start = i % 7 == 0 ? "{" : R"({"s":)" + score + ",";
    put(store, "m" + std::to_string(i), {}, start + R"("i":)" + std::to_string(i) + "}");
  }
  for (const Names& where : std::vector<Names>{{"i>3"}, {"i>110"}, {"s>9", "i<99"}, {"s!=3"}}) {
    for (const char* order_by : {"", "s", "absent"}) {
      for (const bool descending : {false, true}) {
        const Names all = names(where, {.order_by = order_by, .descending = descending});
        ASSERT_GT(all.size(), 5);
        for (const std::size_t limit : {0, 5, 70}) {
          EXPECT_EQ(names(where, {.order_by = order_by, .descending = descending, .limit = limit}),
                    Names(all.begin(), all.begin() + std::min(limit, all.size())));
        }
      }
    }
  }
}

TEST_F(StoreTest, TheIndexIsOnlyACache) {
  namespace fs = std::filesystem;
  const Folder cache;
  const auto storage = std::make_shared<FakeStorage>(disk);
  const auto open = [&] { return Store(storage, {.cache_folder = cache.path}); };
  store = open();
  for (int i = 0; i < 300; ++i) put(store, "m", {}, R"({"i":)" + std::to_string(i) + "}");
  store.remove("m", {{300}});
  const auto requests_to_list = [&] {
    storage->requests = 0;
    store = open();
    EXPECT_EQ(names({"i>=290"}).size(), 9);
    return storage->requests;
  };
  EXPECT_LT(requests_to_list(), 10);
  fs::remove_all(cache.path);
  EXPECT_GT(requests_to_list(), 40);
  EXPECT_LT(requests_to_list(), 10);
  for (const auto& entry : fs::directory_iterator(cache.path)) {
    std::fstream file(entry.path(), std::ios::in | std::ios::out | std::ios::binary);
    for (std::uint64_t at = 6000; at < entry.file_size(); at += 4096)
      file.seekp(static_cast<std::streamoff>(at)) << "damage";
  }
  EXPECT_GT(requests_to_list(), 40);

  // Another store in the same place owes nothing to the first.
  disk->seen.clear();
  put(open(), "new", {});
  EXPECT_EQ(names({}), Names{"new"});
}

TEST_F(StoreTest, GcFreesWhatOnlyRemovedVersionsNeed) {
  for (std::uint32_t step = 0; step < 4; ++step) put(store, "a", trained(model, step));
  put(store, "b", model_of(2));
  const File opened = store.get("a");
  const File doomed = store.get("b");
  store.remove("a", {{1, 2, 3}});
  store.remove("b", std::nullopt);
  const std::uint64_t before = disk->size("packs");
  const GcReport light = gc(store, false);
  EXPECT_EQ(disk->size("packs"), before - light.bytes_removed + light.bytes_written);
  EXPECT_GT(light.bytes_removed, file_size);
  gc(store);
  EXPECT_LT(disk->size(), file_size + file_size / 20);
  EXPECT_EQ(model_in(opened), trained(model, 3));
  EXPECT_THROW(model_in(doomed), NotFoundError);
  EXPECT_TRUE(is_clean(store));
  const Objects settled = disk->seen;
  gc(store);
  EXPECT_TRUE(disk->seen == settled);
}

TEST_F(StoreTest, ARunThatKeepsItsLastVersionStaysSmall) {
  Model changing = model;
  for (std::uint32_t step = 1; step <= 60; ++step) {
    train(changing[1], step);
    put(store, "a", changing);
    store.remove("a", {{step - 1}});
    gc(store, false);
    ASSERT_LT(disk->size("packs"), 3 * file_size);
    ASSERT_LT(disk->seen.size(), 64);
  }
  EXPECT_EQ(model_in(store_on(disk).get("a")), changing);
}

TEST_F(StoreTest, ARemoteStoreIsReadInFewRequestsAndOnlyWhereNeeded) {
  const auto storage = std::make_shared<FakeStorage>(disk, true);
  store = store_on(storage);
  Model large{weights(1, 1'000'000), weights(2, 1'000'000)};
  const PutOptions threaded{{.execution = {4, {}}}};
  put(store, "a", large, "{}", threaded);
  train(large[1], 1);
  put(store, "a", large, "{}", threaded);
  storage->requests = storage->bytes_read = 0;
  const File file = store.get("a", std::nullopt, {{}, {4, {}}});
  static_cast<void>(file.read_graph());
  EXPECT_LT(storage->bytes_read, 2000);
  EXPECT_EQ(model_in(file), large);
  EXPECT_LT(storage->requests, 16);
  EXPECT_TRUE(exported(store, "a") == file_of(large));
  store.remove("a", {{1}});
  gc(store);
  EXPECT_TRUE(store.check({{}, {4, {}}}).ok());
}

}  // namespace
}  // namespace firkin::test
