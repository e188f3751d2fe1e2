#pragma once
#include <cstdint>

namespace firkin {

/// How hard a save works to make the file small. Every choice is lossless.
enum class Compression : std::uint8_t {
  None,  ///< Store every byte as it is, so that arrays can be mapped.
  Auto,  ///< As small as can be had without a wait.
  Max,   ///< Smaller still, at many times the cost to save and little more to load.
};

}  // namespace firkin
