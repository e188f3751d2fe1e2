#include "firkin/inspect.h"

namespace firkin {

Inspection inspect(const File& file, const Signers& signers, const OutlineOptions& options) {
  std::optional<Inspection> found;
  const Signature signature = Signature::of(
      file, signers, [&](const File& authentic) { found.emplace(authentic, options); });
  Inspection inspection = found ? *std::move(found) : Inspection(file, options);
  inspection.signature = signature;
  return inspection;
}

SignedPlan audit_signed(const File& file, const Trust& trust, const Signers& signers,
                        MigrateOptions migration, bool may_vouch) {
  migration.will_replay = file.has_sample();
  Signature signature = Signature::claimed_by(file, signers);
  if (signature.status != Signature::Status::Unsigned) {
    try {
      const Vouched vouched = may_vouch && signature.grants() ? Vouched::Yes : Vouched::No;
      return {audit(file.authenticated(signature.key), trust, migration, vouched), signature};
    } catch (const SignatureError&) {
      signature.status = Signature::Status::Broken;
    }
  }
  return {audit(file, trust, migration), signature};
}

Signature verify(const File& file, const Signers& signers) {
  const Signature signature = Signature::claimed_by(file, signers);
  const bool is_signed = signature.status != Signature::Status::Unsigned;
  const File checked = is_signed ? file.authenticated(signature.key) : file;
  const Inspection readable(checked, {0, 0});
  if (checked.has_sample()) checked.read_sample();
  checked.verify();
  return signature;
}

}  // namespace firkin
