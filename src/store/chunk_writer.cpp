#include "store/chunk_writer.h"

#include "format/workers.h"
#include "store/model.h"

namespace firkin::stores {

std::vector<ChunkRef> ChunkWriter::add(std::span<const ChunkJob> jobs, const Execution& execution) {
  struct Slot {
    std::optional<Draft> draft;
    std::vector<RecipePtr> recipes;
    Offer offer;
    ChunkRef ref;
  };
  std::uint64_t total = 0;
  for (const ChunkJob& job : jobs) total += job.size;
  const unsigned threads = threads_for(total, execution.threads);
  const bool remote = handle_.storage().is_remote();
  std::vector<ChunkRef> refs;
  std::uint64_t done = 0;
  while (!jobs.empty()) {
    std::size_t count = remote ? 0 : jobs.size();
    for (std::uint64_t bytes = 0; count < jobs.size() && StoredModel::has_room(count, bytes);)
      bytes += jobs[count++].size;
    std::vector<Slot> slots(count);
    // Only the caller's thread may use a remote storage, and so an index that may need it.
    if (remote) {
      run_jobs(
          count, threads, count, [&](std::size_t i) { slots[i].draft.emplace(jobs[i], options_); },
          [&](std::size_t i) { slots[i].draft->look_up(handle_); });
      std::vector<Wanted> wanted;
      for (const Slot& slot : slots)
        wanted.insert(wanted.end(), slot.draft->wanted().begin(), slot.draft->wanted().end());
      std::vector<RecipePtr> recipes = fetch(handle_, wanted, Fetch::Share);
      auto next = recipes.begin();
      for (Slot& slot : slots) {
        for (std::size_t left = slot.draft->wanted().size(); left > 0; --left)
          slot.recipes.push_back(std::move(*next++));
      }
    }
    const auto choose = [&](std::size_t i) {
      Slot& slot = slots[i];
      if (!remote) {
        slot.draft.emplace(jobs[i], options_).look_up(handle_);
        slot.recipes = fetch(handle_, slot.draft->wanted(), Fetch::Share);
      }
      slot.offer = slot.draft->choose(std::exchange(slot.recipes, {}));
      slot.ref = slot.draft->ref();
      slot.draft.reset();
    };
    const auto write = [&](std::size_t i) {
      accept(std::exchange(slots[i].offer, {}));
      refs.push_back(slots[i].ref);
      done += jobs[i].size;
      if (execution.progress) execution.progress(done, total);
    };
    run_jobs(count, threads, 2 * std::size_t{threads} - 1, choose, write);
    jobs = jobs.subspan(count);
  }
  return refs;
}

bool ChunkWriter::still_shares() {
  const auto is_there = [&](const PackName& name) {
    return handle_.known([&](Index& index) { return index.has_recorded_pack(name); });
  };
  if (std::ranges::all_of(shared_packs_, is_there)) return true;
  // gc may have moved the chunks, or have left only other copies that nobody has read.
  shared_packs_.clear();
  return std::ranges::all_of(shared_, [&](const auto& entry) {
    const RecipePtr recipe = fetch_one(handle_, entry.second, Fetch::Share);
    if (!decode_verified(recipe)) return false;
    note_packs(*recipe);
    return true;
  });
}

void ChunkWriter::accept(Offer offer) {
  for (const RecipePtr& recipe : offer.shared) {
    const Copy& copy = recipe->copy();
    const Wanted wanted{copy.id, std::max(recipe->work, usual_work(copy.size)), copy.depth};
    Wanted& noted = shared_.try_emplace(copy.id, wanted).first->second;
    noted.most_depth = std::min(noted.most_depth, wanted.most_depth);
    note_packs(*recipe);
  }
  for (auto& [copy, stored] : offer.copies) {
    const auto [entry, is_new] = written_.try_emplace(copy.id, copy.depth);
    if (!is_new && entry->second <= copy.depth) continue;
    entry->second = copy.depth;
    pack_.add(std::move(copy), stored.bytes);
  }
}

void ChunkWriter::note_packs(const Recipe& recipe) {
  recipe.for_each([&](const Recipe& part) { shared_packs_.insert(part.placed.pack); });
}

}  // namespace firkin::stores
