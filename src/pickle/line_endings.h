#pragma once
#include <memory>

#include "firkin/error.h"
#include "firkin/io.h"

namespace firkin::pickle {

/// The file's line feeds have been changed, as by a transfer in text mode.
class LineEndingError : public CorruptFileError {
 public:
  LineEndingError();
};

/// If no line feed in the file stands alone, the file as it would be with each CR LF, or else each
/// CR, turned back into one. Null if not, or if the file is too large to hold for a diagnosis.
std::shared_ptr<Source> with_line_feeds_restored(const Source& source);

}  // namespace firkin::pickle
