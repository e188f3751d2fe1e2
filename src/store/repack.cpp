#include "store/repack.h"

#include "store/draft.h"
#include "store/pack.h"

namespace firkin::stores {
namespace {

constexpr std::uint64_t kFullPack = 256 << 20;
/// Packs below this size are merged, once there are enough of them to matter.
constexpr std::uint64_t kSmallPack = 1 << 20;
constexpr std::size_t kWorthMerging = 16;

class Repacker {
 public:
  Repacker(StoreHandle& handle, const Marks& marks, const GcOptions& options)
      : handle_(handle), marks_(marks), options_(options), writer_(handle.storage()) {
    for (const auto& [place, placed] : marks.copies()) kept_.insert(place);
  }

  void run(const std::vector<Pack>& packs) {
    if (options_.thorough) flatten();
    std::vector<Placed> moving;
    std::uint64_t total = 0;
    for (const Pack* pack : choose(packs)) {
      result.emptied.insert(pack->name);
      for (const Copy& copy : pack->copies) {
        if (!kept_.contains({pack->name, copy.offset})) continue;
        moving.push_back({copy, pack->name, pack->salvaged});
        total += copy.stored_size;
      }
    }
    std::uint64_t done = 0;
    const auto move = [&](const Placed& placed, const std::optional<Memory>& stored) {
      if (stored) add(placed, placed.copy, stored->bytes);
      // A damaged pack stays, in case it can be restored.
      if (!stored && !placed.salvaged) result.emptied.erase(placed.pack);
      done += placed.copy.stored_size;
      if (options_.execution.progress) options_.execution.progress(done, total);
    };
    visit_stored(handle_.storage(), moving, move);
    close_pack();
  }

  Repacking result;

 private:
  /// Stores a chunk whole where that is smaller than it and the bases that only it still needs.
  void flatten() {
    std::map<Place, std::set<Place>> users;
    for (const auto& [id, recipe] : marks_.named()) {
      if (!recipe) continue;
      recipe->for_each([&](const Recipe& part) {
        for (const RecipePtr& need : part.needs)
          users[place_of(need->placed)].insert(place_of(part.placed));
      });
    }
    const auto is_only_a_base = [&](const Recipe& need) {
      return users[place_of(need.placed)].size() == 1 && !marks_.named().contains(need.copy().id) &&
             !marks_.is_in_doubt(need.copy().id);
    };
    for (const auto& [id, recipe] : marks_.named()) {
      if (!recipe || recipe->needs.empty() || marks_.is_in_doubt(id)) continue;
      std::vector<const Recipe*> freed{recipe.get()};
      std::uint64_t bytes = 0;
      for (std::size_t i = 0; i < freed.size(); ++i) {
        bytes += freed[i]->copy().stored_size;
        for (const RecipePtr& need : freed[i]->needs) {
          if (is_only_a_base(*need)) freed.push_back(need.get());
        }
      }
      if (freed.size() == 1 || !store_whole(*recipe, bytes)) continue;
      for (const Recipe* each : freed) kept_.erase(place_of(each->placed));
    }
  }

  bool store_whole(const Recipe& recipe, std::uint64_t to_beat) {
    const Copy& old = recipe.copy();
    const auto bytes = decode_verified(fetch_one(handle_, {old.id, recipe.work}, Fetch::Once));
    if (!bytes) return false;
    NewCopy made = whole_copy(old.id, *bytes, tensor_encoder(old.layout), Compression::Auto);
    if (made.copy.stored_size >= to_beat) return false;
    add(recipe.placed, std::move(made.copy), made.stored.bytes);
    return true;
  }

  std::vector<const Pack*> choose(const std::vector<Pack>& packs) const {
    const auto is_small = [](const Pack& pack) { return pack.size < kSmallPack; };
    const bool merges =
        options_.thorough &&
        std::cmp_greater_equal(std::ranges::count_if(packs, is_small), kWorthMerging);
    std::vector<const Pack*> chosen;
    std::vector<Pack> others;
    for (const Pack& pack : packs) {
      std::uint64_t used = 0;
      std::uint64_t unused = 0;
      for (const Copy& copy : pack.copies)
        (kept_.contains({pack.name, copy.offset}) ? used : unused) += copy.stored_size;
      const bool wasteful = unused >= (options_.thorough ? used / 64 + 1 : used);
      if (used == 0 || wasteful || pack.salvaged || (merges && is_small(pack))) {
        chosen.push_back(&pack);
      } else if (options_.thorough) {
        others.push_back(pack);
      }
    }
    const std::set<PackName> flawed = flawed_packs(handle_.storage(), others, kept_);
    for (const Pack& pack : packs) {
      if (flawed.contains(pack.name)) chosen.push_back(&pack);
    }
    return chosen;
  }

  void add(const Placed& old, Copy copy, std::span<const std::byte> stored) {
    result.moved.insert(place_of(old));
    writer_.add(std::move(copy), stored);
    if (writer_.size() >= kFullPack) close_pack();
  }

  void close_pack() {
    if (auto pack = writer_.finish()) result.written.push_back(*std::move(pack));
  }

  StoreHandle& handle_;
  const Marks& marks_;
  const GcOptions& options_;
  PackWriter writer_;
  std::set<Place> kept_;
};

}  // namespace

Repacking unused_packs(const std::vector<Pack>& packs, const Marks& marks) {
  Repacking result;
  for (const Pack& pack : packs) {
    const auto first = marks.copies().lower_bound({pack.name, 0});
    if (first == marks.copies().end() || first->first.first != pack.name)
      result.emptied.insert(pack.name);
  }
  return result;
}

Repacking repack(StoreHandle& handle, const std::vector<Pack>& packs, const Marks& marks,
                 const GcOptions& options) {
  Repacker repacker(handle, marks, options);
  try {
    repacker.run(packs);
  } catch (...) {
    discard(handle.storage(), repacker.result.written);
    throw;
  }
  return std::move(repacker.result);
}

void discard(Storage& storage, const std::vector<Pack>& packs) {
  std::vector<std::string> keys;
  keys.reserve(packs.size());
  for (const Pack& pack : packs) keys.push_back(pack_key(pack.name));
  if (!keys.empty()) storage.remove(keys);
}

}  // namespace firkin::stores
