#pragma once
#include <string>
#include <string_view>

#include "firkin/error.h"

namespace firkin {

/// The file was never one of firkin's, as opposed to one that has been damaged.
class ForeignFileError : public CorruptFileError {
 public:
  using CorruptFileError::CorruptFileError;
};

/// Says what a file is that does not begin as firkin's do, and what to do about it. `start` is its
/// first few hundred bytes, and `ends_well` whether it has firkin's end marker.
std::string explain_foreign_file(std::string_view start, bool ends_well);

/// The same for what a compressed file holds in place of a pickle.
std::string explain_compressed_file(std::string_view compression, std::string_view start);

}  // namespace firkin
