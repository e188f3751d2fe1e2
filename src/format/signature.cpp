#include "firkin/signature.h"

#include <fmt/core.h>

#include <algorithm>

#include "firkin/nodes.h"
#include "graph/text.h"
#include "policy/catalog.h"

namespace firkin {
namespace {

using Status = Signature::Status;

/// A keyring that cannot be read grants nothing, and must not stop a load that can do without it.
template <class Look>
void consult(Signature& signature, Look look) {
  try {
    look();
  } catch (const Error& error) {
    signature.trouble = error.what();
  } catch (const IoError& error) {
    signature.trouble = printable(error.what(), SIZE_MAX);
  }
}

bool plainly_needs_trust(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) == Kind::Code) return true;
    if (graph.kind(id) != Kind::Global) continue;
    const GlobalNode global(graph, id);
    if (find_entry(global.module, global.name) == nullptr) return true;
  }
  return false;
}

}  // namespace

Signers Signers::of_user(const Trust& trust) {
  Signers signers{{}, Keyring::of_user()};
  for (const std::string& item : trust) {
    if (item.starts_with(PublicKey::kPrefix)) signers.keys.push_back(PublicKey::parse(item));
  }
  return signers;
}

Signature Signature::claimed_by(const File& file, const Signers& signers) {
  Signature found;
  const auto key = file.claimed_signer();
  if (!key) return found;
  found.key = *key;
  found.status = std::ranges::count(signers.keys, *key) > 0 ? Status::Trusted : Status::Stranger;
  if (!signers.keyring) return found;
  consult(found, [&] {
    const auto own = signers.keyring->own_key();
    if (own && own->public_key() == *key) found.status = Status::Own;
  });
  if (found.status == Status::Own) return found;
  consult(found, [&] {
    for (const TrustedKey& entry : signers.keyring->trusted()) {
      if (entry.key != *key) continue;
      found.status = Status::Trusted;
      found.name = entry.name;
    }
  });
  return found;
}

Signature Signature::of(const File& file, const Signers& signers,
                        const std::function<void(const File&)>& read) {
  Signature found = claimed_by(file, signers);
  try {
    if (found.status != Status::Unsigned) read(file.authenticated(found.key));
  } catch (const SignatureError&) {
    found.status = Status::Broken;
  }
  return found;
}

const char* Signature::status_name() const {
  constexpr std::array kNames{"unsigned", "broken", "stranger", "trusted", "own"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string Signature::signer() const { return status >= Status::Stranger ? key.text() : ""; }

std::string Signature::text() const {
  switch (status) {
    case Status::Unsigned:
      return "";
    case Status::Broken:
      return "The file does not match its signature: it was changed after it was signed, so the "
             "signature grants nothing. Get a fresh copy from its author.";
    case Status::Own:
      return fmt::format("Signed by your own key, {}.", key.text());
    case Status::Trusted:
      return fmt::format("Signed by {}{}, which you trust.", key.text(),
                         name.empty() ? "" : " (" + name + ")");
    case Status::Stranger:
      break;
  }
  return fmt::format(
      "Signed by {}, which you do not trust. If you get the same key from someone whose code you "
      "would run, `firkin trust add KEY` lets all their files load.{}",
      key.text(), trouble.empty() ? "" : " Not all of your keys could be read: " + trouble);
}

Admission::Admission(File file, Signers signers, Judge judge)
    : file_(std::move(file)), signers_(std::move(signers)), judge_(std::move(judge)) {
  Graph graph = file_.read_graph();
  // Relying on the signature means reading the file again, so that is best decided before its
  // arrays are read. But it also rules out mapping, which the caller's own trust may still allow.
  const bool early = !file_.maps() && file_.claimed_signer() && plainly_needs_trust(graph);
  if (early && try_signature()) return;
  plan_.emplace(judge_(file_, std::move(graph), Vouched::No));
  if (!plan_->needs().empty()) try_signature();
}

bool Admission::try_signature() {
  if (std::exchange(tried_, true)) return false;
  signature_ = Signature::claimed_by(file_, signers_);
  if (signature_.status == Status::Unsigned) return false;
  try {
    // Even a stranger's claim is checked, so that no message names a key that did not sign.
    File authentic = file_.authenticated(signature_.key);
    if (!signature_.grants()) return false;
    plan_.emplace(judge_(authentic, authentic.read_graph(), Vouched::Yes));
    file_ = std::move(authentic);
    vouched_ = true;
  } catch (const SignatureError&) {
    signature_.status = Status::Broken;
  }
  return vouched_;
}

}  // namespace firkin
