#include "firkin/keys.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <charconv>
#include <mutex>

#include "firkin/error.h"
#include "format/small_files.h"
#include "graph/sha256.h"
#include "graph/text.h"

namespace firkin {
namespace {

template <class T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* held) { Free(held); })>;
using Context = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;
using Stream = Owned<BIO, BIO_free_all>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

const unsigned char* digits(std::span<const std::byte> bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// Python's ssl module shares OpenSSL's queue of errors, and would report one that was left there.
void expect(bool succeeded) {
  if (succeeded) return;
  ERR_clear_error();
  throw Error("OpenSSL cannot work with Ed25519 keys. Check its configuration.");
}

bool read_hex(std::string_view text, std::span<std::byte> out) {
  if (text.size() != 2 * out.size()) return false;
  for (std::byte& each : out) {
    std::uint8_t value = 0;
    if (std::from_chars(text.begin(), text.begin() + 2, value, 16).ptr != text.begin() + 2)
      return false;
    each = std::byte{value};
    text.remove_prefix(2);
  }
  return true;
}

/// No message quotes the text, which may be a secret.
[[noreturn]] void throw_not_a_private_key(std::string_view text) {
  ERR_clear_error();
  const auto has = [text](std::string_view part) { return text.find(part) != text.npos; };
  const char* why = has(PublicKey::kPrefix) || has("PUBLIC KEY") ? "it is a public key"
                    : has("ENCRYPTED")                           ? "it needs a passphrase"
                    : has("OPENSSH") ? "it is in OpenSSH's format"
                                     : "it is not an Ed25519 private key in PEM format";
  throw Error(fmt::format("cannot sign with this key: {}. `firkin keygen` makes one.", why));
}

}  // namespace

PublicKey PublicKey::parse(std::string_view text) {
  PublicKey key;
  if (text.starts_with(kPrefix) && read_hex(text.substr(kPrefix.size()), key.bytes)) return key;
  throw Error(
      fmt::format("{} is not a public key, which is {} and 64 hexadecimal digits. Its owner "
                  "can print it with `firkin keygen`.",
                  quoted(text, 80), kPrefix));
}

std::string PublicKey::text() const { return std::string(kPrefix) + to_hex(bytes); }

bool PublicKey::verifies(std::span<const std::byte> message,
                         const SignatureBytes& signature) const {
  const Key key(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, digits(bytes), bytes.size()));
  const Context context(EVP_MD_CTX_new());
  expect(key && context &&
         EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1);
  const int verdict = EVP_DigestVerify(context.get(), digits(signature), signature.size(),
                                       digits(message), message.size());
  ERR_clear_error();
  return verdict == 1;
}

PrivateKey::PrivateKey(EVP_PKEY* owned) : key_(owned, EVP_PKEY_free) {
  std::size_t size = public_key_.bytes.size();
  auto* out = reinterpret_cast<unsigned char*>(public_key_.bytes.data());
  expect(owned != nullptr && EVP_PKEY_get_raw_public_key(owned, out, &size) == 1);
}

PrivateKey PrivateKey::generate() {
  return PrivateKey(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
}

PrivateKey PrivateKey::from_pem(std::string_view text) {
  const std::string plain = plain_text(text);
  const Stream stream(BIO_new_mem_buf(plain.c_str(), -1));
  expect(stream != nullptr);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Key key(PEM_read_bio_PrivateKey(stream.get(), nullptr, no_passphrase, nullptr));
  if (!key || EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519) throw_not_a_private_key(plain);
  return PrivateKey(key.release());
}

PrivateKey PrivateKey::read(const std::string& path) {
  // OpenSSL takes longer to parse a key than firkin takes to save a small model, so the last one is
  // kept. Nobody waits for it: a child process may have been forked while it was locked.
  static std::mutex mutex;
  static auto& last = *new std::optional<std::pair<std::string, PrivateKey>>;
  try {
    std::string text = read_small_file(path);
    const std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock) return from_pem(text);
    if (!last || last->first != text) last.emplace(text, from_pem(text));
    return last->second;
  } catch (Error& error) {
    error.set_file(printable(path, SIZE_MAX));
    throw;
  }
}

bool PrivateKey::write_new(const std::string& path) const {
  const Stream stream(BIO_new(BIO_s_secmem()));
  expect(stream && PEM_write_bio_PrivateKey(stream.get(), key_.get(), nullptr, nullptr, 0, nullptr,
                                            nullptr) == 1);
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(stream.get(), &text));
  return create_private_file(path, {text, size});
}

SignatureBytes PrivateKey::sign(std::span<const std::byte> message) const {
  SignatureBytes signature{};
  std::size_t size = signature.size();
  const Context context(EVP_MD_CTX_new());
  expect(context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
         EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                        digits(message), message.size()) == 1);
  return signature;
}

}  // namespace firkin
