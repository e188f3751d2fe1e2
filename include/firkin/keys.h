#pragma once
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct evp_pkey_st;

// Ed25519 keys, and the folder where a user keeps them. Members throw Error and IoError.

namespace firkin {

using SignatureBytes = std::array<std::byte, 64>;

struct PublicKey {
  static constexpr std::string_view kPrefix = "ed25519:";

  /// Reads what `text` writes, in either case.
  static PublicKey parse(std::string_view text);
  /// The prefix and 64 hexadecimal digits.
  std::string text() const;
  bool verifies(std::span<const std::byte> message, const SignatureBytes& signature) const;
  bool operator==(const PublicKey&) const = default;

  std::array<std::byte, 32> bytes{};
};

/// Copies share the secret. Safe to use from several threads.
class PrivateKey {
 public:
  static PrivateKey generate();
  /// Reads unencrypted PKCS #8, as `openssl genpkey -algorithm ed25519` writes it.
  static PrivateKey from_pem(std::string_view text);
  static PrivateKey read(const std::string& path);

  /// Writes a new file that only its owner can read. Returns false, and changes nothing, if `path`
  /// exists.
  bool write_new(const std::string& path) const;

  const PublicKey& public_key() const { return public_key_; }
  /// The same message always gets the same signature.
  SignatureBytes sign(std::span<const std::byte> message) const;

 private:
  explicit PrivateKey(evp_pkey_st* owned);

  std::shared_ptr<evp_pkey_st> key_;
  PublicKey public_key_;
};

struct TrustedKey {
  PublicKey key;
  std::string name;  ///< Whose it is; may be empty.
};

/// A user's own key, and the keys that they trust. Each call reads the folder anew.
class Keyring {
 public:
  explicit Keyring(std::string folder) : folder_(std::move(folder)) {}
  /// `$XDG_CONFIG_HOME/firkin` or `$HOME/.config/firkin`. A relative path does not count, since
  /// trust must not come from the working directory.
  static std::optional<Keyring> of_user();

  std::string own_key_path() const { return folder_ + "/key.pem"; }
  std::string trusted_path() const { return folder_ + "/trusted_keys"; }

  std::optional<PrivateKey> own_key() const;
  /// Returns false if there is a key already, which is kept.
  bool make_own_key() const;

  /// Not including the user's own.
  std::vector<TrustedKey> trusted() const;
  /// Returns false if the key was trusted already; a name that is given replaces the old one.
  bool add(const TrustedKey& entry) const;
  /// Returns false if the key was not trusted.
  bool remove(const PublicKey& key) const;

 private:
  std::string folder_;
};

/// The keys in a file of one key to a line, each perhaps followed by `# a name`.
std::vector<TrustedKey> read_key_list(const std::string& path);

}  // namespace firkin
