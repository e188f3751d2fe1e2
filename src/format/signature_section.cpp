#include "format/signature_section.h"

#include <algorithm>

#include "firkin/file.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

constexpr std::uint8_t kEd25519OverSha256 = 1;
constexpr std::uint8_t kEd25519OverContent = 2;
/// So that nothing else that the key has signed can pass for a model.
constexpr std::string_view kPurpose = "firkin signature";
constexpr std::size_t kBeforeDigests = 1 + sizeof(PublicKey::bytes);

/// `listing` is the signature's section up to the signature itself.
std::string message_for(const std::vector<Section>& sections, std::span<const std::byte> listing) {
  return std::string(kPurpose) + encode_header() + encode_index(sections) +
         std::string(as_text(listing));
}

/// Codecs, padding and stored sizes are left out. A header cannot be taken for " content".
std::string content_message_for(const std::vector<Section>& sections,
                                std::span<const std::byte> listing) {
  ByteWriter outline;
  outline.varint(sections.size());
  for (const Section& section : sections) {
    outline.fixed(static_cast<std::uint8_t>(section.kind));
    outline.varint(section.chunks.size());
    for (const Chunk& chunk : section.chunks) outline.varint(chunk.size);
  }
  return std::string(kPurpose) + " content" + encode_header() + outline.release() +
         std::string(as_text(listing));
}

void put_content_digests(ByteWriter& out, const std::vector<Section>& sections) {
  for (const Section& section : sections) {
    for (const Chunk& chunk : section.chunks) out.put(chunk.content_digest.value());
  }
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

std::string sign_content(const std::vector<Section>& sections, const PrivateKey& key) {
  ByteWriter out;
  out.fixed(kEd25519OverContent);
  out.put(key.public_key().bytes);
  ByteWriter listing = out;
  put_content_digests(listing, sections);
  out.put(key.sign(as_bytes(content_message_for(sections, listing.bytes()))));
  return out.release();
}

std::string content_signature_section(const std::vector<Section>& sections,
                                      std::string_view signature) {
  ByteWriter out;
  out.put(as_bytes(signature.substr(0, kBeforeDigests)));
  put_content_digests(out, sections);
  out.put(as_bytes(signature.substr(kBeforeDigests)));
  return out.release();
}

std::optional<PublicKey> read_signer(const Source& source, const std::vector<Section>& sections) {
  const Chunk* chunk = signature_chunk(sections);
  if (chunk == nullptr) return std::nullopt;
  std::array<std::byte, kBeforeDigests> start{};
  source.read(chunk->file_offset, start);
  ByteReader reader(start, "the signature");
  const auto scheme = reader.fixed<std::uint8_t>();
  if (scheme != kEd25519OverSha256 && scheme != kEd25519OverContent) return std::nullopt;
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
  const bool of_content = reader.fixed<std::uint8_t>() == kEd25519OverContent;
  reader.take(sizeof(PublicKey::bytes));
  for (Section& section : covered) {
    for (Chunk& chunk : section.chunks) {
      const bool decoded = of_content && chunk.codec != Codec::Raw;
      // A reader does not decode what it does not know, so it could not check that.
      if (decoded && section.kind >= SectionKind::Signature && section.kind != SectionKind::Sample)
        throw SignatureError();
      (decoded ? chunk.content_digest : chunk.digest) = take_array<Sha256::Digest>(reader);
    }
  }
  const std::string message =
      (of_content ? content_message_for : message_for)(covered, stored.bytes.first(listed));
  if (!key.verifies(as_bytes(message), take_array<SignatureBytes>(reader))) throw SignatureError();
  std::ranges::move(covered, sections.begin());
}

}  // namespace firkin
