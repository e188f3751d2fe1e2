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
                        const MigrateOptions& migration) {
  Signature signature = Signature::claimed_by(file, signers);
  if (signature.status != Signature::Status::Unsigned) {
    try {
      const Vouched vouched = signature.grants() ? Vouched::Yes : Vouched::No;
      return {audit(file.authenticated(signature.key), trust, migration, vouched), signature};
    } catch (const SignatureError&) {
      signature.status = Signature::Status::Broken;
    }
  }
  return {audit(file, trust, migration), signature};
}

}  // namespace firkin
