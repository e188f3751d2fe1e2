#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "firkin/audit.h"
#include "firkin/file.h"
#include "firkin/migrate.h"
#include "firkin/signature.h"

namespace firkin {

struct OutlineOptions {
  std::size_t depth = 6;   ///< Levels below the root.
  std::size_t width = 30;  ///< Members shown of an object or dict. A long list shows fewer.
};

/// The model as an indented tree of printable text. Reads no array data.
std::string outline(const Graph& graph, const OutlineOptions& options = {});

/// What a file says about itself. Making one reads no array data and imports nothing.
struct Inspection {
  explicit Inspection(const File& file, const OutlineOptions& options = {});

  /// A printable report for people.
  std::string text() const;
  /// All the members as one JSON object.
  std::string json() const;

  std::uint32_t format_version = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t array_bytes = 0;
  /// Valid JSON, with the objects "environment" and "metadata".
  std::string description;
  /// The dotted names of the classes and functions in the model, sorted.
  std::vector<std::string> names;
  std::string tree;
  bool has_sample = false;
  /// Set by `inspect`.
  Signature signature;
};

/// Also says who signed the file. A change to array data goes unnoticed, since none is read.
Inspection inspect(const File& file, const Signers& signers, const OutlineOptions& options = {});

/// Checks every byte of the file against its checksum, migrates the model, and judges it. The
/// description and the limits in `migration` are set from the file.
Plan audit(const File& file, const Trust& trust = {}, MigrateOptions migration = {},
           Vouched vouched = Vouched::No);

struct SignedPlan {
  Plan plan;
  Signature signature;
};

/// Like `audit`, but checks every byte against any signature too, and lets one from `signers` vouch
/// for the model if it `may_vouch`.
SignedPlan audit_signed(const File& file, const Trust& trust, const Signers& signers,
                        MigrateOptions migration = {}, bool may_vouch = true);

/// Decodes every byte of the file, holds it to its checksum and to any signature, and says who
/// signed it. Throws CorruptFileError, which is a SignatureError if only the signature is at odds.
Signature verify(const File& file, const Signers& signers);

}  // namespace firkin
