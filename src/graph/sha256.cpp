#include "graph/sha256.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include "firkin/error.h"

namespace firkin {
namespace {

void expect(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL cannot compute SHA-256. Check its configuration.");
}

/// Fetched once, because a look-up by name takes longer than hashing a short message.
const EVP_MD* algorithm() {
  static const EVP_MD* const fetched = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return fetched;
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  expect(context_ != nullptr && EVP_DigestInit_ex(context_.get(), algorithm(), nullptr) == 1);
}

void Sha256::add(std::span<const std::byte> bytes) {
  expect(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

Sha256::Digest Sha256::finish() {
  Digest digest{};
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  expect(EVP_DigestFinal_ex(context_.get(), out, nullptr) == 1 &&
         EVP_DigestInit_ex(context_.get(), algorithm(), nullptr) == 1);
  return digest;
}

std::string to_hex(std::span<const std::byte> bytes) {
  const std::span digits(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return fmt::format("{:02x}", fmt::join(digits, ""));
}

}  // namespace firkin
