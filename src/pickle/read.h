#pragma once
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/file.h"

namespace firkin::pickle {

class ZipMember;

struct Contents {
  Graph graph;
  std::string description;
  /// The buffers whose checksums are verified only when they are read.
  std::vector<std::shared_ptr<ZipMember>> members;
};

/// The file, or what its compression holds, is something other than a pickle.
struct NotAPickle : std::exception {
  NotAPickle(std::string_view first_bytes, std::string_view packing)
      : start(first_bytes), compression(packing) {}

  std::string start;             ///< Its first few hundred bytes.
  std::string_view compression;  ///< The innermost, or empty.
};

/// Whether a file that starts with these bytes could be a pickle, or hold one.
bool may_be_pickle(std::string_view start);

/// Reads a pickle, joblib or torch.save file into a well-formed graph. Imports and runs nothing.
/// Side files are looked for beside `path`, which may be empty. Throws NotAPickle or a firkin
/// error.
Contents read(const std::shared_ptr<Source>& source, const std::string& path,
              const ReadOptions& options);

}  // namespace firkin::pickle
