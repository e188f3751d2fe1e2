#include "format/signature_section.h"

#include <algorithm>

#include "firkin/file.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

constexpr std::uint8_t kEd25519OverSha256 = 1;
/// So that nothing else that the key has signed can pass for a model.
constexpr std::string_view kPurpose = "firkin signature";
constexpr std::size_t kBeforeDigests = 1 + sizeof(PublicKey::bytes);

/// `listing` is the signature's section up to the signature itself.
std::string message_for(const std::vector<Section>& sections, std::span<const std::byte> listing) {
  return std::string(kPurpose) + encode_header() + encode_index(sections) +
         std::string(as_text(listing));
}

const Chunk* signature_chunk(const std::vector<Section>& sections) {
  if (sections.empty() || sections.back().kind != SectionKind::Signature) return nullptr;
  const std::vector<Chunk>& chunks = sections.back().chunks;
  const bool fits = chunks.size() == 1 && chunks[0].codec == Codec::Raw && chunks[0].padding == 0 &&
                    chunks[0].size >= kBeforeDigests;
  return fits ? chunks.data() : nullptr;
}

template <class Array>
Array take_array(ByteReader& reader) {
  Array bytes;
  std::ranges::copy(reader.take(bytes.size()), bytes.begin());
  return bytes;
}

}  // namespace

std::string sign_sections(const std::vector<Section>& sections, const PrivateKey& key) {
  ByteWriter out;
  out.fixed(kEd25519OverSha256);
  out.put(key.public_key().bytes);
  for (const Section& section : sections) {
    for (const Chunk& chunk : section.chunks) out.put(chunk.digest.value_or(Sha256::Digest()));
  }
  out.put(key.sign(as_bytes(message_for(sections, out.bytes()))));
  return out.release();
}

std::optional<PublicKey> read_signer(const Source& source, const std::vector<Section>& sections) {
  const Chunk* chunk = signature_chunk(sections);
  if (chunk == nullptr) return std::nullopt;
  std::array<std::byte, kBeforeDigests> start{};
  source.read(chunk->file_offset, start);
  ByteReader reader(start, "the signature");
  if (reader.fixed<std::uint8_t>() != kEd25519OverSha256) return std::nullopt;
  return PublicKey{take_array<decltype(PublicKey::bytes)>(reader)};
}

void attach_digests(const Source& source, std::vector<Section>& sections, const PublicKey& key) {
  const Chunk* last = signature_chunk(sections);
  if (last == nullptr) throw SignatureError();
  std::vector<Section> covered(sections.begin(), sections.end() - 1);
  std::size_t listed = kBeforeDigests;
  for (const Section& section : covered) listed += section.chunks.size() * sizeof(Sha256::Digest);
  // The index is signed as firkin encodes it, and every other spelling of it is longer.
  const std::uint64_t file_size = last->file_offset + last->size + encode_index(sections).size();
  if (last->size != listed + sizeof(SignatureBytes) || source.size() != file_size)
    throw SignatureError();

  const Memory stored = Memory::allocate(last->size);
  source.read(last->file_offset, stored.bytes);
  check_chunk(source, *last, stored.bytes);
  ByteReader reader(stored.bytes, "the signature");
  reader.take(kBeforeDigests);
  for (Section& section : covered) {
    for (Chunk& chunk : section.chunks) chunk.digest = take_array<Sha256::Digest>(reader);
  }
  const std::string message = message_for(covered, stored.bytes.first(listed));
  if (!key.verifies(as_bytes(message), take_array<SignatureBytes>(reader))) throw SignatureError();
  std::ranges::move(covered, sections.begin());
}

}  // namespace firkin
