#include <atomic>

#include "store_support.h"

// Crashes, full disks and other users, at every request that an operation makes.

namespace firkin::test {
namespace {

struct Operation {
  const char* name;
  /// Does something to the store, and then the same to what it should hold.
  void (*run)(const Store&, Versions&);
};
std::ostream& operator<<(std::ostream& out, const Operation& it) { return out << it.name; }

void put_into(const Store& store, Versions& versions, const std::string& name, const Model& model) {
  const std::uint64_t number = put(store, name, model).version;
  EXPECT_TRUE(versions.emplace(std::pair(name, number), model).second);
}

constexpr Operation kPutDifference{"PutDifference", [](const Store& store, Versions& versions) {
                                     static const Model model = trained(model_of(1), 3);
                                     put_into(store, versions, "a", model);
                                   }};
/// Its chunks are in the store, but no version needs them.
constexpr Operation kPutRemoved{"PutRemoved", [](const Store& store, Versions& versions) {
                                  static const Model model = model_of(7);
                                  put_into(store, versions, "back", model);
                                }};
constexpr Operation kRemove{"Remove", [](const Store& store, Versions& versions) {
                              store.remove("a", {{2, 3}});
                              versions.erase({"a", 2});
                              versions.erase({"a", 3});
                            }};
constexpr Operation kGc{"Gc", [](const Store& store, Versions&) { gc(store); }};
constexpr Operation kLightGc{"LightGc", [](const Store& store, Versions&) { gc(store, false); }};
constexpr Operation kGet{"Get", [](const Store& store, Versions& versions) {
                           EXPECT_EQ(model_in(store.get("b")), versions.at({"b", 1}));
                           EXPECT_EQ(model_in(store.get("a", 3)), versions.at({"a", 3}));
                         }};
constexpr Operation kCheck{"Check",
                           [](const Store& store, Versions&) { EXPECT_TRUE(is_clean(store)); }};
constexpr Operation kChurn{"Churn", [](const Store& store, Versions& versions) {
                             put_into(store, versions, "x", {{1.0F}});
                             gc(store);
                             put_into(store, versions, "x", {{2.0F}});
                             gc(store);
                           }};

class Faults : public testing::TestWithParam<Operation> {
 protected:
  void SetUp() override { GetParam().run(store_on(start->copy()), after); }

  /// The operation has happened in full or not at all, and the store goes on working.
  void expect_whole(const std::shared_ptr<Disk>& disk) const {
    const Store store = store_on(disk);
    EXPECT_TRUE(is_clean(store));
    Versions found = contents_of(store);
    EXPECT_TRUE(found == before || found == after);
    kPutRemoved.run(store, found);
    gc(store);
    EXPECT_EQ(contents_of(store_on(disk)), found);
  }

  std::shared_ptr<Disk> start = used_disk();
  Versions before = contents_of(store_on(start));
  Versions after = before;
};

TEST_P(Faults, ACrashAtAnyStepLosesNothing) {
  using enum Disk::Crash;
  const auto storage = std::make_shared<FakeStorage>(start);
  std::map<Objects, std::shared_ptr<Disk>> outcomes;
  storage->before = [&](std::string_view) {
    for (const Disk::Crash crash : {LosesAll, LosesCreations, LosesRemovals, LosesNothing}) {
      const auto left = start->after(crash);
      outcomes.emplace(left->seen, left);
    }
  };
  Versions acknowledged = before;
  GetParam().run(store_on(storage), acknowledged);
  for (const Disk::Crash crash : {LosesAll, LosesCreations, LosesRemovals})
    EXPECT_EQ(contents_of(store_on(start->after(crash))), acknowledged);
  EXPECT_GT(outcomes.size(), 1);
  for (const auto& [objects, disk] : outcomes) expect_whole(disk);
}

TEST_P(Faults, AFailureAtAnyStepLosesNothing) {
  for (const int error : {ENOSPC, EIO}) {
    std::map<std::vector<std::size_t>, std::shared_ptr<Disk>> outcomes;
    for (int step = 0, steps = 1; step < steps; ++step) {
      const auto storage = std::make_shared<FakeStorage>(start->copy());
      const Store store = store_on(storage);
      steps = 0;
      // A full disk stays full. Any other failure comes once.
      storage->before = [&](std::string_view what) {
        const bool needs_room = what == "write" || what == "link" || what == "sync";
        if (error == ENOSPC ? needs_room && steps++ >= step : steps++ == step)
          throw IoError(error, "fake");
      };
      Versions acknowledged = before;
      try {
        GetParam().run(store, acknowledged);
        EXPECT_EQ(contents_of(store_on(storage->disk->after(Disk::Crash::LosesAll))), after);
      } catch (const IoError&) {
        steps = step + 2;
      }
      storage->before = nullptr;
      const Disk& disk = *storage->disk;
      EXPECT_EQ(store.list().size(), store_on(storage->disk).list().size());
      outcomes[{disk.keys("log").size(), disk.keys("packs").size(), disk.seen.size()}] =
          storage->disk;
    }
    for (const auto& [counts, disk] : outcomes) expect_whole(disk);
  }
}

TEST_P(Faults, ALostReplyChangesNothing) {
  const auto storage = std::make_shared<FakeStorage>(start);
  storage->loses_replies = true;
  GetParam().run(store_on(storage), before);
  EXPECT_EQ(before, after);
  EXPECT_EQ(contents_of(store_on(start)), after);
}

INSTANTIATE_TEST_SUITE_P(Store, Faults,
                         testing::Values(kPutDifference, kPutRemoved, kRemove, kGc, kLightGc),
                         testing::PrintToStringParamName());

TEST(StoreOnAFullDisk, GcMakesItsOwnRoom) {
  const auto disk = used_disk();
  const auto storage = std::make_shared<FakeStorage>(disk);
  const Store store = store_on(storage);
  const Versions versions = contents_of(store);
  put(store, "large", {weights(5, 200'000)});
  store.remove("large", std::nullopt);
  const std::uint64_t room = disk->size() + 5000;
  storage->before = [&](std::string_view what) {
    if (what != "sync" || disk->size() <= room) return;
    std::erase_if(disk->seen, [&](const auto& it) { return !disk->synced.contains(it.first); });
    throw IoError(ENOSPC, "fake");
  };
  EXPECT_GT(gc(store).packs_written, 0);
  EXPECT_EQ(contents_of(store), versions);
}

class Races : public testing::TestWithParam<std::tuple<Operation, Operation>> {};

TEST_P(Races, AnotherUserAtAnyStepLosesNothing) {
  const auto& [slow, quick] = GetParam();
  const auto start = used_disk();
  const Versions before = contents_of(store_on(start));
  for (int step = 0, steps = 1; step < steps; ++step) {
    SCOPED_TRACE(step);
    const auto disk = start->copy();
    const auto storage = std::make_shared<FakeStorage>(disk);
    const Store store = store_on(storage);
    Versions expected = before;
    steps = 0;
    storage->before = [&, run = quick.run](std::string_view) {
      if (steps++ == step) run(store_on(disk), expected);
    };
    slow.run(store, expected);
    storage->before = nullptr;
    if (step >= steps) break;
    ASSERT_EQ(contents_of(store_on(disk->after(Disk::Crash::LosesCreations))), expected);
    ASSERT_EQ(store.list().size(), expected.size());
    ASSERT_TRUE(is_clean(store));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Store, Races,
    testing::Values(std::tuple(kPutDifference, kPutDifference), std::tuple(kPutDifference, kGc),
                    std::tuple(kPutDifference, kChurn), std::tuple(kPutRemoved, kGc),
                    std::tuple(kPutRemoved, kLightGc), std::tuple(kRemove, kChurn),
                    std::tuple(kGc, kPutRemoved), std::tuple(kGc, kPutDifference),
                    std::tuple(kGc, kGc), std::tuple(kGc, kLightGc),
                    std::tuple(kLightGc, kPutRemoved), std::tuple(kGet, kGc),
                    std::tuple(kCheck, kGc)),
    [](const auto& each) {
      return std::string(std::get<0>(each.param).name) + "_" + std::get<1>(each.param).name;
    });

TEST(StoreInAFolder, ThreadsPutRemoveAndCollectAtOnce) {
  const Folder folder;
  const auto open = [&] {
    return Store(Storage::folder(folder.path + "/store"), {.cache_folder = folder.path});
  };
  std::atomic<bool> done = false;
  std::jthread collector([&] {
    for (bool thorough = false; !done; thorough = !thorough) {
      open().gc({thorough, false, std::chrono::milliseconds(50)});
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
  std::vector<Versions> kept(4);
  {
    std::vector<std::jthread> writers;
    writers.reserve(kept.size());
    for (std::uint32_t writer = 0; writer < kept.size(); ++writer) {
      writers.emplace_back([&, writer] {
        const Store store = open();
        for (std::uint32_t round = 0; round < 20; ++round) {
          const Model model{weights(round % 3, 16384), weights(writer, 500), weights(round, 500)};
          const std::uint64_t number = put(store, "m", model).version;
          EXPECT_EQ(model_in(store.get("m", number)), model);
          if (round % 4 == 0) {
            kept[writer][{"m", number}] = model;
          } else {
            EXPECT_EQ(store.remove("m", {{number}}).size(), 1);
          }
        }
      });
    }
  }
  done = true;
  collector.join();
  for (Versions& each : kept) kept[0].merge(each);
  EXPECT_EQ(kept[0].size(), 20);
  EXPECT_EQ(contents_of(open()), kept[0]);
  EXPECT_TRUE(is_clean(open()));
}

}  // namespace
}  // namespace firkin::test
