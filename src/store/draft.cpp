#include "store/draft.h"

#include "codec/zstd.h"
#include "store/forms.h"

namespace firkin::stores {
namespace {

/// A smaller chunk cannot save what naming its base costs.
constexpr std::uint64_t kWorthABase = 512;
/// Likewise for a fingerprint and a slice, since pieces compress well.
constexpr std::uint64_t kWorthAHint = 512;
constexpr std::uint64_t kQuickToPatch = 256 << 10;

/// A copy is described in its pack and in its record.
std::uint64_t cost_of(const Offer& offer) {
  constexpr std::uint64_t kDescriptions = 2;
  constexpr std::uint64_t kEntry = 48;
  std::uint64_t cost = 0;
  for (const auto& [copy, stored] : offer.copies)
    cost += copy.stored_size + kDescriptions * (kEntry + copy.needs.size() * sizeof(ChunkId));
  return cost;
}

/// Whatever is wrong with what the store holds, a put can do without it.
template <class Try>
auto unless_unreadable(Try attempt) -> decltype(attempt()) {
  try {
    return attempt();
  } catch (const CorruptFileError&) {
    return {};
  } catch (const IncompatibleError&) {
    return {};
  }
}

}  // namespace

NewCopy with_stored(Copy copy, const EncodedChunk& encoded) {
  copy.codec = encoded.codec;
  copy.stored_size = encoded.bytes.size();
  copy.checksum = checksum(encoded.bytes);
  return {std::move(copy), Memory::copy_of(encoded.bytes)};
}

NewCopy whole_copy(const ChunkId& id, const Memory& bytes, const ChunkEncoder& encoder,
                   Compression compression) {
  Copy copy;
  copy.id = id;
  copy.size = bytes.bytes.size();
  Scratch scratch;
  const EncodedChunk encoded = encode_chunk(bytes.bytes, encoder, compression, scratch);
  const bool shrank = encoded.bytes.size() < copy.size;
  return with_stored(std::move(copy), shrank ? encoded : EncodedChunk{Codec::Raw, bytes.bytes});
}

Draft::Draft(const ChunkJob& job, const PutOptions& options)
    : job_(job), options_(options), bytes_(Memory::allocate(job.size)) {
  job.section->read(job.offset, bytes_.bytes);
  ref_ = {digest(bytes_.bytes), job.size, checksum(bytes_.bytes)};
  if (may_derive()) find_pieces();
}

void Draft::look_up(StoreHandle& handle) {
  is_known_ = handle.known([&](Index& index) { return !index.copies(ref_.id).empty(); });
  if (is_known_) {
    wanted_.push_back({ref_.id, usual_work(job_.size), kGreatestDepth, options_.verify_shared});
    return;
  }
  want_sources(handle);
  // Whatever a patch would find among many trees, their hints find sooner.
  const bool all_hinted = !pieces_.empty() && hints().size() == pieces_.size();
  const bool may_gain = !all_hinted || job_.size <= kQuickToPatch || takes_difference(job_.size);
  if (may_gain && may_derive() && job_.size >= kWorthABase) want_base(handle);
}

void Draft::want_base(StoreHandle& handle) {
  if (!job_.predecessor || options_.max_chain == 0) return;
  const std::uint64_t work = usual_work(job_.size) - work_of(job_.size);
  RecipePtr base =
      fetch_one(handle, {.id = *job_.predecessor, .most_work = work, .read = false}, Fetch::Share);
  if (!base) return;
  const bool is_full = base->copy().depth >= options_.max_chain;
  while (is_full && base->copy().form != Form::Joined && !base->needs.empty())
    base = RecipePtr(base->needs[0]);
  if (base->copy().depth >= options_.max_chain) return;
  base_ = is_full ? Base::Ancestor : Base::Predecessor;
  wanted_.push_back({base->copy().id, work, options_.max_chain - 1});
}

bool Draft::may_derive() const {
  return options_.write.compression != Compression::None && job_.size <= kLargestDerived;
}

void Draft::find_pieces() {
  const PlannedSection& section = *job_.section;
  if (!section.pieces.encoder_for || section.cuts.size() != 1) return;
  const std::size_t each = section.pieces.buffers_each;
  for (std::size_t first = 0; first < section.parts.size(); first += each) {
    const PlannedSection::Part& last = section.parts[first + each - 1];
    const std::uint64_t offset = section.parts[first].offset;
    Piece& piece = pieces_.emplace_back(offset, last.offset + last.buffer->size() - offset);
    if (piece.size >= kWorthAHint)
      piece.fingerprint = checksum(bytes_.bytes.subspan(offset, piece.size));
  }
}

bool Draft::takes_difference(std::uint64_t base_size) const {
  const std::uint16_t word = job_.section->layout.word;
  return word != 0 && base_size == job_.size && job_.size % word == 0;
}

std::vector<Hint> Draft::hints() const {
  std::vector<Hint> hints;
  for (const Piece& piece : pieces_) {
    if (piece.fingerprint) hints.push_back({*piece.fingerprint, piece.offset});
  }
  return hints;
}

Offer Draft::choose(std::span<const RecipePtr> recipes) const {
  if (is_known_) {
    const RecipePtr& known = recipes[0];
    const auto matches = [&] { return as_text(decode(*known).bytes) == as_text(bytes_.bytes); };
    if (known && known->copy().size == job_.size &&
        (!options_.verify_shared || unless_unreadable(matches))) {
      return {{}, {known}};
    }
    // Only a whole copy can stand in for the damaged one at any depth.
    return whole();
  }
  Offer best = whole();
  const std::uint64_t half = cost_of(best) / 2;
  // Depending on other chunks slows reading, which a sliver of space is not worth.
  std::uint64_t least = largest_worthwhile(cost_of(best));
  const auto consider = [&](std::optional<Offer> offer) {
    if (!offer || cost_of(*offer) >= least) return;
    least = cost_of(*offer);
    best = *std::move(offer);
  };
  consider(unless_unreadable([&] { return joined(recipes); }));
  // An old chunk is not worth keeping for ever for a small gain.
  if (base_ == Base::Ancestor) least = std::min(least, half);
  if (base_ != Base::None && recipes.back())
    consider(unless_unreadable([&] { return derived(recipes.back()); }));
  return best;
}

Offer Draft::whole() const {
  NewCopy made = whole_copy(ref_.id, bytes_, *job_.encoder, options_.write.compression);
  made.copy.hints = hints();
  return {{std::move(made)}};
}

std::optional<Offer> Draft::derived(const RecipePtr& base) const {
  if (base->copy().size > kLargestDerived) return std::nullopt;
  // A base that is not what its id says would be replaced one day by one that is.
  const std::optional<Memory> before = decode_verified(base);
  if (!before) return std::nullopt;
  Copy copy;
  copy.id = ref_.id;
  copy.size = job_.size;
  copy.depth = static_cast<std::uint8_t>(base->copy().depth + 1);
  copy.needs = {base->copy().id};
  copy.hints = hints();
  Scratch scratch;
  EncodedChunk encoded;
  if (takes_difference(before->bytes.size())) {
    copy.form = Form::Difference;
    copy.layout = {job_.section->layout.family, job_.section->layout.word};
    take_difference(bytes_.bytes, copy.layout.word, before->bytes);
    const auto encoder = tensor_encoder({ElementLayout::Family::Integer, copy.layout.word});
    encoded = encode_chunk(before->bytes, encoder, options_.write.compression, scratch);
  } else {
    copy.form = Form::Patch;
    const auto room = scratch.take(job_.size);
    const auto size = zstd_compress_after(before->bytes, bytes_.bytes, room);
    if (!size) return std::nullopt;
    encoded = {Codec::Zstd, room.first(*size)};
  }
  return Offer{{with_stored(std::move(copy), encoded)}, {base}};
}

}  // namespace firkin::stores
