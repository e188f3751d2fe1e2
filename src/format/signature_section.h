#pragma once
#include <optional>
#include <vector>

#include "firkin/keys.h"
#include "format/container.h"

// The last section of a signed file. docs/signing.md gives its layout.

namespace firkin {

/// The content of the section that is to follow `sections`, whose chunks all have their digests.
std::string sign_sections(const std::vector<Section>& sections, const PrivateKey& key);

/// The scheme, key and signature for the decoded bytes of `sections`, whose chunks all have their
/// content digests. It holds however the chunks are coded.
std::string sign_content(const std::vector<Section>& sections, const PrivateKey& key);
inline constexpr std::size_t kContentSignatureSize = 97;

/// The content of the section that carries what `sign_content` returned.
std::string content_signature_section(const std::vector<Section>& sections,
                                      std::string_view signature);

/// The key that the file names as its signer. Nothing is checked.
std::optional<PublicKey> read_signer(const Source& source, const std::vector<Section>& sections);

/// Gives each chunk the digest that `key` signed. Throws SignatureError unless `key` signed a file
/// with exactly this index.
void attach_digests(const Source& source, std::vector<Section>& sections, const PublicKey& key);

}  // namespace firkin
