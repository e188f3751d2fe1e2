#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "firkin/audit.h"
#include "firkin/file.h"
#include "firkin/keys.h"

namespace firkin {

/// The keys whose signature grants a file all the trust that it needs.
struct Signers {
  /// The public keys among `trust`, and the user's keyring.
  static Signers of_user(const Trust& trust = {});

  std::vector<PublicKey> keys;
  /// Its own key and its trusted keys count too. It is read only when a signature is looked at.
  std::optional<Keyring> keyring;
};

/// Who signed a file, and what they are to the caller.
struct Signature {
  enum class Status : std::uint8_t { Unsigned, Broken, Stranger, Trusted, Own };

  /// Looks up the key that `file` names, and takes the file at its word that this key signed it.
  static Signature claimed_by(const File& file, const Signers& signers);
  /// Checks the claim against the index and against whatever `read` reads from its argument.
  static Signature of(const File& file, const Signers& signers,
                      const std::function<void(const File&)>& read);

  bool grants() const { return status >= Status::Trusted; }
  /// "unsigned", "broken", "stranger", "trusted" or "own".
  const char* status_name() const;
  /// The signer's public key; empty if the file is unsigned or its signature is broken.
  std::string signer() const;
  /// Printable sentences, or nothing for an unsigned file.
  std::string text() const;

  Status status = Status::Unsigned;
  PublicKey key;
  std::string name;     ///< Of a trusted key, if the keyring has one.
  std::string trouble;  ///< Why the keyring could not be read, if it could not.
};

/// The plan for a file, in which a trusted signature grants whatever the caller's trust lacks.
/// Nothing is hashed for a model that needs no trust.
class Admission {
 public:
  /// Makes a plan from a file and its graph.
  using Judge = std::function<Plan(const File& file, Graph graph, Vouched vouched)>;

  Admission(File file, Signers signers, Judge judge);

  const Plan& plan() const { return *plan_; }
  /// The file that the plan reads from, which is authenticated if the plan is vouched for.
  const File& file() const { return file_; }
  bool is_vouched() const { return vouched_; }
  /// Whether the plan is of bytes that the keyring's own key signed.
  bool is_own() const { return vouched_ && signature_.status == Signature::Status::Own; }
  /// Says why a signature granted nothing, once it has been tried.
  const Signature& signature() const { return signature_; }

  /// Replaces the plan with one that is vouched for, if there is a trusted signature that has not
  /// been tried. For a need that shows only while the model is built.
  bool try_signature();

 private:
  File file_;
  Signers signers_;
  Judge judge_;
  std::optional<Plan> plan_;
  Signature signature_;
  bool tried_ = false;
  bool vouched_ = false;
};

}  // namespace firkin
