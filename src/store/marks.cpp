#include "store/marks.h"

#include "store/model.h"

namespace firkin::stores {
namespace {

void drop_bytes(Recipe& recipe) {
  recipe.stored = {};
  for (const RecipePtr& need : recipe.needs) drop_bytes(*need);
}

}  // namespace

std::vector<VersionInfo> Marks::add(std::span<const Version> versions) {
  constexpr std::size_t kBatch = 256;
  std::vector<VersionInfo> unreadable;
  while (!versions.empty()) {
    const auto batch = versions.first(std::min(kBatch, versions.size()));
    versions = versions.subspan(batch.size());
    std::vector<Wanted> wanted;
    for (const Version& version : batch) wanted.push_back(manifest_wanted(version));
    const std::vector<RecipePtr> recipes = fetch(handle_, wanted, Fetch::Once);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::optional<Manifest> manifest;
      try {
        manifest = manifest_from(batch[i], recipes[i]);
      } catch (const CorruptFileError&) {
        manifest.reset();
      }
      if (!manifest) {
        unreadable.push_back(batch[i].info);
        continue;
      }
      add_chunk(wanted[i]);
      for (const ManifestSection& section : *manifest) {
        for (const ChunkRef& chunk : section.chunks)
          add_chunk({chunk.id, greatest_work(chunk.size)});
      }
    }
  }
  return unreadable;
}

void Marks::add_chunk(Wanted wanted) {
  const auto [entry, is_new] = named_.try_emplace(wanted.id);
  if (!is_new) return;
  wanted.read = false;
  RecipePtr recipe = fetch_one(handle_, wanted, Fetch::Once);
  if (recipe && recipe->contested) {
    wanted.read = true;
    recipe = fetch_one(handle_, wanted, Fetch::Once);
    if (!decode_verified(recipe)) recipe.reset();
  }
  if (!recipe) return add_every_copy(wanted.id);
  drop_bytes(*recipe);
  recipe->for_each(
      [&](const Recipe& part) { copies_.try_emplace(place_of(part.placed), part.placed); });
  entry->second = std::move(recipe);
}

/// What is damaged may yet be restored, and will then need the rest.
void Marks::add_every_copy(const ChunkId& id) {
  for (std::vector<ChunkId> pending{id}; !pending.empty();) {
    const ChunkId next = pending.back();
    pending.pop_back();
    if (!kept_in_doubt_.insert(next).second) continue;
    for (const Placed& placed : handle_.known([&](Index& index) { return index.copies(next); })) {
      copies_.try_emplace(place_of(placed), placed);
      pending.insert(pending.end(), placed.copy.needs.begin(), placed.copy.needs.end());
    }
  }
}

}  // namespace firkin::stores
