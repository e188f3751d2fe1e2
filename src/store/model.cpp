#include "store/model.h"

#include <fmt/core.h>

#include <set>

#include "format/section_reader.h"
#include "format/workers.h"
#include "graph/text.h"
#include "models/budget.h"

namespace firkin::stores {

std::string title_of(const VersionInfo& info) {
  return fmt::format("{} version {}", firkin::quoted(info.name), info.version);
}

std::string whereabouts(const Storage& storage, const VersionInfo& info) {
  return fmt::format("{}, {}", storage.location(), title_of(info));
}

Wanted manifest_wanted(const Version& version) {
  return {version.manifest, usual_work(kLargestDerived)};
}

std::optional<Manifest> manifest_from(const Version& version, const RecipePtr& recipe) {
  if (recipe && recipe->copy().size > kLargestDerived) throw_malformed("a manifest is too large");
  const std::optional<Memory> bytes = decode_verified(recipe);
  if (!bytes) return std::nullopt;
  Manifest manifest;
  read_manifest(bytes->bytes, manifest);
  read_manifest(as_bytes(version.ending), manifest);
  return manifest;
}

StoredModel::StoredModel(std::shared_ptr<StoreHandle> handle, Version version, const Limits& limits)
    : handle_(std::move(handle)), version_(std::move(version)), limits_(limits) {
  auto manifest =
      manifest_from(version_, fetch_one(*handle_, manifest_wanted(version_), Fetch::Insist));
  if (!manifest) throw_unreadable();
  manifest_ = *std::move(manifest);
  std::uint64_t size = 0;
  for (const ManifestSection& section : manifest_) {
    chunks_.insert(chunks_.end(), section.chunks.begin(), section.chunks.end());
    size += section.size();
  }
  charged_.resize(chunks_.size());
  // Equal chunks are stored once, so here a few bytes can honestly stand for very many.
  if (limits.max_bytes == 0) {
    limits_.max_bytes = size > kUsualBytes
                            ? std::max(kUsualBytes, byte_budget(limits, stored_size()))
                            : kUsualBytes;
  }
}

bool StoredModel::has_room(std::size_t chunks, std::uint64_t bytes) {
  constexpr std::size_t kMostChunks = 256;
  constexpr std::uint64_t kMostBytes = 32 << 20;
  return chunks < kMostChunks && bytes < kMostBytes;
}

void StoredModel::prepare(std::span<const std::size_t> numbers) const {
  {
    const std::scoped_lock lock(mutex_);
    const auto is_held = [&](std::size_t number) { return prepared_.contains(number); };
    if (std::ranges::all_of(numbers, is_held)) return;
    prepared_.clear();
  }
  const std::vector<RecipePtr> recipes = recipes_for(numbers);
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < numbers.size(); ++i) prepared_[numbers[i]] = recipes[i];
}

RecipePtr StoredModel::read(std::size_t number, std::span<std::byte> out) const {
  RecipePtr recipe;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto held = prepared_.find(number); held != prepared_.end()) recipe = held->second;
  }
  if (!recipe) recipe = recipes_for({&number, 1})[0];
  decode(*recipe, out);
  if (checksum(out) != chunks_[number].checksum) throw_malformed("a chunk is not what it says");
  return recipe;
}

void StoredModel::read_each(std::span<const std::size_t> numbers, const Execution& execution,
                            const Work& work) const {
  std::uint64_t total = 0;
  for (const std::size_t number : numbers) total += chunks_[number].size;
  if (total > limits_.max_bytes)
    throw_over_limit("the model is too large once it is decompressed", "max_bytes",
                     limits_.max_bytes);
  const unsigned threads = threads_for(total, execution.threads);
  std::vector<Finish> slots(2 * std::size_t{threads} - 1);
  std::uint64_t done = 0;
  while (!numbers.empty()) {
    std::size_t count = numbers.size();
    if (is_remote()) {
      count = 0;
      for (std::uint64_t bytes = 0; count < numbers.size() && has_room(count, bytes); ++count)
        bytes += chunks_[numbers[count]].size;
      prepare(numbers.first(count));
    }
    const auto start = [&](std::size_t job) {
      const Memory bytes = Memory::allocate(chunks_[numbers[job]].size);
      const RecipePtr recipe = read(numbers[job], bytes.bytes);
      slots[job % slots.size()] = work(numbers[job], bytes, *recipe);
    };
    const auto finish = [&](std::size_t job) {
      std::exchange(slots[job % slots.size()], nullptr)();
      done += chunks_[numbers[job]].size;
      if (execution.progress) execution.progress(done, total);
    };
    run_jobs(count, threads, slots.size(), start, finish);
    numbers = numbers.subspan(count);
  }
}

std::vector<RecipePtr> StoredModel::recipes_for(std::span<const std::size_t> numbers) const {
  std::vector<Wanted> wanted;
  wanted.reserve(numbers.size());
  for (const std::size_t number : numbers)
    wanted.push_back({chunks_[number].id, greatest_work(chunks_[number].size)});
  std::vector<RecipePtr> recipes = fetch(*handle_, wanted, Fetch::Insist);
  if (std::ranges::count(recipes, nullptr) > 0) throw_unreadable();

  constexpr std::uint64_t kLeastBudget = 1 << 30;
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!charged_[numbers[i]]) work_ += recipes[i]->work;
    charged_[numbers[i]] = true;
  }
  if (work_ > usual_work(std::clamp(limits_.max_bytes, kLeastBudget, kLargestNumber >> 8)))
    throw_over_limit("the model takes too much decoding", "max_bytes", limits_.max_bytes);
  return recipes;
}

std::uint64_t StoredModel::stored_size() const {
  std::uint64_t total = 0;
  std::set<Place> counted;
  for (const ChunkRef& chunk : chunks_) {
    const Wanted wanted{.id = chunk.id, .most_work = greatest_work(chunk.size), .read = false};
    const RecipePtr recipe = fetch_one(*handle_, wanted, Fetch::Once);
    if (!recipe) continue;
    recipe->for_each([&](const Recipe& part) {
      if (counted.insert(place_of(part.placed)).second) total += part.copy().stored_size;
    });
  }
  return std::min(total, kLargestNumber >> 8);
}

void StoredModel::throw_unreadable() const {
  const VersionInfo& info = version_.info;
  if (!handle_->known([&](Index& index) { return index.find(info.name, info.version); }))
    throw NotFoundError("the version was removed while it was being read.");
  throw CorruptFileError(
      "a chunk of the version is damaged or missing. Restore the store's packs from a backup, or "
      "put the same model again; `firkin store check` lists all such versions.");
}

}  // namespace firkin::stores
