#include <map>

#include "store/draft.h"
#include "store/forms.h"

// A chunk of trees or small arrays, of which the store has some: slices of the chunks that hold
// those, and of one new chunk with the rest.

namespace firkin::stores {

void Draft::want_sources(StoreHandle& handle) {
  std::map<ChunkId, std::vector<Piece*>> holders;
  for (Piece& piece : pieces_) {
    if (!piece.fingerprint) continue;
    const auto hint = handle.known([&](Index& index) { return index.hinted(*piece.fingerprint); });
    if (!hint) continue;
    holders[hint->first].push_back(&piece);
    piece.source_offset = hint->second;
  }
  std::vector<std::pair<std::uint64_t, ChunkId>> largest;
  for (const auto& [id, held] : holders) {
    std::uint64_t bytes = 0;
    for (const Piece* piece : held) bytes += piece->size;
    largest.emplace_back(bytes, id);
  }
  std::ranges::sort(largest, std::greater());
  largest.resize(std::min(largest.size(), kMostNeeds - 1));
  for (const auto& [bytes, id] : largest) {
    for (Piece* piece : holders[id]) piece->source = wanted_.size();
    wanted_.push_back({id, usual_work(job_.size), options_.max_chain});
  }
}

std::optional<Offer> Draft::joined(std::span<const RecipePtr> recipes) const {
  Offer offer;
  Copy copy;
  std::uint64_t work = 2 * work_of(job_.size);
  std::vector<std::optional<Slice>> slices(pieces_.size());
  for (std::size_t source = 0; source + (base_ == Base::None ? 0 : 1) < recipes.size(); ++source) {
    const RecipePtr& recipe = recipes[source];
    if (!recipe || recipe->copy().size > kLargestDerived) continue;
    if (work + recipe->work > usual_work(job_.size)) continue;
    const std::optional<Memory> held = decode_verified(recipe);
    if (!held) continue;
    bool used = false;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const Piece& piece = pieces_[i];
      if (piece.source != source || piece.source_offset > held->bytes.size()) continue;
      // The padding after a piece is taken too if it can be, so that neighbours become one slice.
      const auto theirs = as_text(held->bytes).substr(piece.source_offset);
      const auto ours = as_text(bytes_.bytes).substr(piece.offset, aligned(piece.size));
      if (!theirs.starts_with(ours.substr(0, piece.size))) continue;
      slices[i] = {piece.offset, copy.needs.size(), piece.source_offset,
                   theirs.starts_with(ours) ? ours.size() : piece.size};
      used = true;
    }
    if (!used) continue;
    work += recipe->work;
    copy.depth = std::max(copy.depth, recipe->copy().depth);
    copy.needs.push_back(recipe->copy().id);
    offer.shared.push_back(recipe);
  }
  if (copy.needs.empty()) return std::nullopt;

  std::vector<std::size_t> rest;
  std::vector<Slice> merged;
  std::uint64_t rest_size = 0;
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    const Piece& piece = pieces_[i];
    const Slice slice =
        slices[i].value_or(Slice{piece.offset, copy.needs.size(), aligned(rest_size), piece.size});
    if (!slices[i]) {
      rest.push_back(i);
      rest_size = slice.from + slice.size;
    }
    Slice* last = merged.empty() ? nullptr : &merged.back();
    const bool follows = last != nullptr && last->need == slice.need &&
                         slice.at - last->at == slice.from - last->from &&
                         (!slices[i] || last->at + last->size == slice.at);
    if (follows) {
      last->size = slice.at + slice.size - last->at;
    } else {
      merged.push_back(slice);
    }
  }
  if (!rest.empty()) {
    offer.copies.push_back(remainder(rest));
    copy.needs.push_back(offer.copies[0].copy.id);
  }
  const std::string stored = encode_slices(merged);
  if (stored.size() >= job_.size) return std::nullopt;
  copy.id = ref_.id;
  copy.form = Form::Joined;
  copy.size = job_.size;
  ++copy.depth;
  offer.copies.push_back(with_stored(std::move(copy), {Codec::Raw, as_bytes(stored)}));
  return offer;
}

NewCopy Draft::remainder(const std::vector<std::size_t>& numbers) const {
  const Memory room = Memory::zeroed(job_.size);
  std::vector<Hint> hints;
  std::uint64_t size = 0;
  for (const std::size_t number : numbers) {
    const Piece& piece = pieces_[number];
    const std::uint64_t offset = aligned(size);
    std::ranges::copy(bytes_.bytes.subspan(piece.offset, piece.size), room.bytes.data() + offset);
    if (piece.fingerprint) hints.push_back({*piece.fingerprint, offset});
    size = offset + piece.size;
  }
  const Memory bytes = room.slice(0, size);
  NewCopy made = whole_copy(digest(bytes.bytes), bytes, job_.section->pieces.encoder_for(numbers),
                            options_.write.compression);
  made.copy.hints = std::move(hints);
  return made;
}

}  // namespace firkin::stores
