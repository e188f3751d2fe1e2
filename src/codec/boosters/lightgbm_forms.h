#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "codec/boosters/lightgbm_format.h"

namespace firkin::boosters {

/// The most that writing one word touches, in the output and among the digits.
inline constexpr std::size_t kWordRoom = kLongestForm + 1;

/// The forms of one column, laid out so that a word takes one or two byte shuffles to write. No
/// number is ever formatted.
class Forms {
 public:
  static constexpr std::size_t kHalf = kWordRoom / 2;

  /// Half of a form and the space that follows it.
  struct Half {
    std::array<std::uint8_t, kHalf> letters;  ///< 0 in a hole.
    std::array<std::uint8_t, kHalf> picks;    ///< Which digit fills a hole; elsewhere 0x80.
  };

  struct Extent {
    std::uint8_t size;  ///< With the space.
    std::uint8_t holes_in_first_half;
    std::uint16_t holes;
  };

  struct Cursors {
    const std::byte* digits;
    std::byte* out;
  };

  /// `texts` is untrusted, and kWordRoom more bytes after it must be readable.
  explicit Forms(std::string_view texts);

  /// Writes a word and a space for each 16-bit id, and returns where both cursors end. They need
  /// kWordRoom bytes for each id. Throws CorruptFileError for an id that has no form.
  Cursors write(std::span<const std::byte> ids, Cursors cursors) const;

 private:
  std::vector<Extent> extents_;
  std::vector<Half> halves_;
  /// Whether each form has two halves, and not just the first.
  bool is_long_ = false;
};

}  // namespace firkin::boosters
