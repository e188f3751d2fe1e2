#include "store/recipe.h"

#include <map>
#include <set>

#include "codec/zstd.h"
#include "format/container.h"
#include "store/forms.h"
#include "store/pack.h"

namespace firkin::stores {
namespace {

class Planner {
 public:
  Planner(StoreHandle& handle, bool recorded_only)
      : handle_(handle), recorded_only_(recorded_only) {}

  RecipePtr plan(const Wanted& wanted) {
    steps_ = 0;
    return search(wanted.id, wanted.most_depth, wanted.most_work, kLargestChunk);
  }

  /// Reads what the recipes still lack. Returns false if some copy failed, which is then avoided.
  bool read(std::span<const Wanted> wanted, const std::vector<RecipePtr>& recipes) {
    std::vector<Recipe*> unread;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i].read) gather(recipes[i].get(), unread);
    }
    std::map<Place, std::size_t> numbers;
    std::vector<const Placed*> copies;
    for (const Recipe* recipe : unread) {
      const Place place = place_of(recipe->placed);
      if (!stored_.contains(place) && numbers.emplace(place, copies.size()).second)
        copies.push_back(&recipe->placed);
    }
    const auto found = read_stored(handle_.storage(), copies);
    for (const auto& [place, number] : numbers) stored_[place] = found[number].value_or(Memory());
    for (Recipe* recipe : unread) recipe->stored = stored_.at(place_of(recipe->placed));
    return std::ranges::none_of(unread, [](const Recipe* it) { return it->stored.bytes.empty(); });
  }

 private:
  static void gather(Recipe* recipe, std::vector<Recipe*>& all) {
    if (recipe == nullptr) return;
    all.push_back(recipe);
    for (const RecipePtr& need : recipe->needs) gather(need.get(), all);
  }

  bool has_failed(const Placed& placed) const {
    const auto found = stored_.find(place_of(placed));
    return found != stored_.end() && found->second.bytes.empty();
  }

  RecipePtr search(const ChunkId& id, unsigned depth, std::uint64_t work, std::uint64_t size) {
    // Copies that lead nowhere cost no work, and could be tried in endless combinations.
    constexpr std::size_t kMostSteps = 4096;
    const auto [entry, is_new] = copies_.try_emplace(id);
    if (is_new) entry->second = handle_.known([&](Index& index) { return index.copies(id); });
    for (const Placed& placed : entry->second) {
      if (++steps_ > kMostSteps) break;
      const Copy& copy = placed.copy;
      if (copy.depth > depth || copy.size > size || work_of(copy.size) > work) continue;
      if (has_failed(placed) || (recorded_only_ && placed.salvaged)) continue;
      Recipe recipe{placed, {}, work_of(copy.size), entry->second.size() > 1};
      for (const ChunkId& needed : copy.needs) {
        RecipePtr need = search(needed, copy.depth - 1U, work - recipe.work, kLargestDerived);
        if (!need) break;
        recipe.work += need->work;
        recipe.contested = recipe.contested || need->contested;
        recipe.needs.push_back(std::move(need));
      }
      if (recipe.needs.size() == copy.needs.size())
        return std::make_shared<Recipe>(std::move(recipe));
    }
    return nullptr;
  }

  StoreHandle& handle_;
  bool recorded_only_;
  std::size_t steps_ = 0;
  std::map<ChunkId, std::vector<Placed>> copies_;
  std::map<Place, Memory> stored_;  ///< Empty for a copy that failed.
};

std::vector<RecipePtr> fetch_once(StoreHandle& handle, std::span<const Wanted> wanted, Fetch how) {
  Planner planner(handle, how == Fetch::Share);
  std::vector<RecipePtr> recipes(wanted.size());
  do {
    for (std::size_t i = 0; i < wanted.size(); ++i) recipes[i] = planner.plan(wanted[i]);
  } while (!planner.read(wanted, recipes));
  return recipes;
}

}  // namespace

void Recipe::for_each(const std::function<void(const Recipe&)>& visit) const {
  visit(*this);
  for (const RecipePtr& need : needs) need->for_each(visit);
}

std::vector<RecipePtr> fetch(StoreHandle& handle, std::span<const Wanted> wanted, Fetch how) {
  for (std::optional<std::uint64_t> last_sweep;;) {
    std::vector<RecipePtr> recipes = fetch_once(handle, wanted, how);
    if (how != Fetch::Insist || std::ranges::count(recipes, nullptr) == 0) return recipes;
    // A failure is final only if no sweep came between the start of the try and its end.
    const std::uint64_t now = handle.refresh().last_sweep;
    if (std::exchange(last_sweep, now) == now) return recipes;
  }
}

void decode(const Recipe& recipe, std::span<std::byte> out) {
  const Copy& copy = recipe.copy();
  const auto stored = recipe.stored.bytes;
  if (copy.size != out.size()) throw_malformed("a chunk is not of the size that it is used as");
  switch (copy.form) {
    case Form::Whole:
      return decode_chunk(copy.codec, stored, out);
    case Form::Difference: {
      decode(*recipe.needs[0], out);
      const Memory difference = Memory::allocate(out.size());
      decode_chunk(copy.codec, stored, difference.bytes);
      return add_difference(difference.bytes, copy.layout.word, out);
    }
    case Form::Patch:
      return zstd_decompress_after(decode(*recipe.needs[0]).bytes, stored, out);
    case Form::Joined:
      return join(
          stored, recipe.needs.size(),
          [&](std::size_t need) { return decode(*recipe.needs[need]); }, out);
  }
}

Memory decode(const Recipe& recipe) {
  Memory memory = Memory::allocate(recipe.copy().size);
  decode(recipe, memory.bytes);
  return memory;
}

std::optional<Memory> decode_verified(const RecipePtr& recipe) {
  if (!recipe) return std::nullopt;
  try {
    Memory memory = decode(*recipe);
    return digest(memory.bytes) == recipe->copy().id ? std::optional(memory) : std::nullopt;
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

}  // namespace firkin::stores
