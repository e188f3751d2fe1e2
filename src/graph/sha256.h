#pragma once
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace firkin {

/// SHA-256 of bytes that arrive in pieces. One object serves for any number of messages in turn.
class Sha256 {
 public:
  using Digest = std::array<std::byte, 32>;

  Sha256();

  void add(std::span<const std::byte> bytes);
  /// The digest of all that was added. The next `add` starts a new message.
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// Two lower-case digits for each byte.
std::string to_hex(std::span<const std::byte> bytes);

}  // namespace firkin
