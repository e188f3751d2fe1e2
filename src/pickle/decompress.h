#pragma once
#include <memory>
#include <string_view>

#include "pickle/input.h"

namespace firkin::pickle {

/// The name of the compression that a stream with this start has, such as "gzip"; else empty.
std::string_view compression_of(std::string_view start);

/// The bytes that `packed` holds in the named compression. Their checksum is verified when the end
/// is reached. Streams that follow each other, as parallel compressors write them, are joined.
std::unique_ptr<Stream> decompress(std::string_view compression, std::unique_ptr<Input> packed,
                                   Budget& budget);

/// A compressed stream is cut short, breaks its format or fails its checksum.
class CompressionError : public CorruptFileError {
 public:
  using CorruptFileError::CorruptFileError;
};

}  // namespace firkin::pickle
