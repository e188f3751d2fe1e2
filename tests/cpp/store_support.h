#pragma once
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "firkin/store.h"
#include "format/text_sink.h"

namespace firkin::test {

using Objects = std::map<std::string, std::string>;

/// Objects in memory, which last through a crash only once their folder has been synced.
struct Disk {
  enum class Crash : std::uint8_t { LosesAll, LosesCreations, LosesRemovals, LosesNothing };
  /// What is left if the power fails now.
  std::shared_ptr<Disk> after(Crash crash) const;
  std::shared_ptr<Disk> copy() const { return after(Crash::LosesNothing); }
  std::uint64_t size(std::string_view prefix = "") const;
  std::vector<std::string> keys(std::string_view prefix) const;

  Objects seen;
  Objects synced;
  std::mutex mutex;
};

/// One user's connection to a disk.
class FakeStorage final : public Storage {
 public:
  explicit FakeStorage(std::shared_ptr<Disk> objects, bool slow = false)
      : disk(std::move(objects)), remote(slow) {}

  std::string location() const override { return "fake"; }
  bool is_remote() const override { return remote; }
  std::vector<std::optional<std::string>> read(const std::vector<std::string>& keys) override;
  std::vector<std::size_t> read_ranges(const std::vector<Range>& ranges) override;
  std::unique_ptr<Upload> create(const std::string& key) override;
  std::vector<Entry> list(const std::string& folder) override;
  void remove(const std::vector<std::string>& keys) override;

  void step(std::string_view what);

  std::shared_ptr<Disk> disk;
  bool remote;
  /// Called before each "read", "list", "write", "link", "sync" and "remove".
  std::function<void(std::string_view)> before;
  /// Each commit succeeds and then says that the key was taken.
  bool loses_replies = false;
  std::uint64_t requests = 0;
  std::uint64_t bytes_read = 0;

 private:
  std::thread::id caller_ = std::this_thread::get_id();
};

/// A folder that is removed with all in it.
struct Folder {
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string path;
};

/// A store that keeps its index in memory.
Store store_on(std::shared_ptr<Storage> storage);
Store store_on(std::shared_ptr<Disk> disk);

/// A list of arrays of float32.
struct Model : std::vector<std::vector<float>> {
  using vector::vector;
  /// Bit for bit.
  bool operator==(const Model& other) const;
};
// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(const Model& model, std::ostream* out) { *out << model.size() << " arrays"; }

std::vector<float> weights(std::uint32_t seed, std::size_t count);
/// Moves each number by a little, as a step of training does.
void train(std::vector<float>& numbers, std::uint32_t seed);
/// Three arrays that have chunks to themselves, and six that share one.
Model model_of(std::uint32_t seed);
/// The same after `steps` steps of training of one large and one small array.
Model trained(Model model, std::uint32_t steps);

Graph graph_of(const Model& model);
std::string description_of(std::string_view metadata = "{}");
std::string file_of(const Model& model, const WriteOptions& options = {});
Model model_in(const File& file);

VersionInfo put(const Store& store, std::string_view name, const Model& model,
                std::string_view metadata = "{}", const PutOptions& options = {});
std::string exported(const Store& store, std::string_view name,
                     Compression compression = Compression::Auto);
GcReport gc(const Store& store, bool thorough = true, bool drop_damaged = false);
testing::AssertionResult is_clean(const Store& store);

using Versions = std::map<std::pair<std::string, std::uint64_t>, Model>;
/// All that a store lists.
Versions contents_of(const Store& store);
/// Versions of "a" and "b" in every form, some of them removed, and a pack that no record names.
std::shared_ptr<Disk> used_disk();

}  // namespace firkin::test
