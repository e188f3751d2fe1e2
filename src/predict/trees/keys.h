#pragma once
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

// Trees compare unsigned integers, which are in the order of the values that they stand for. A
// feature has one column of keys for each way in which splits treat its missing values, so that a
// split needs no test for them.

namespace firkin::predict {

enum class Reading : std::uint8_t {
  MissingLeft,
  MissingRight,
  MissingAsZero,
  ZeroLeft,  ///< Zero is missing too.
  ZeroRight,
  Category,
  TruncatedCategory,  ///< What is between -1 and 0 is category 0.
};
inline constexpr std::size_t kReadings = 7;
constexpr bool is_category(Reading reading) { return reading >= Reading::Category; }

inline constexpr std::uint32_t kMissingCategory = 0;
inline constexpr std::uint32_t kStrayCategory = 1;
inline constexpr std::uint32_t kFirstCategory = 2;

struct KeyColumn {
  std::size_t feature = 0;
  Reading reading = Reading::MissingLeft;
};

/// How a library reads its input and sums its leaves.
struct TreeRules {
  bool float32_inputs = false;
  bool float32_sums = false;
  /// What a sparse row holds where it stores nothing.
  double absent = 0;
  /// Values up to this size count as zero.
  double tiny = 0;
  /// A value that is missing, besides NaN.
  double missing = std::numeric_limits<double>::quiet_NaN();

  double read(double value) const {
    if (float32_inputs) value = static_cast<float>(value);
    if (value == missing) return std::numeric_limits<double>::quiet_NaN();
    return std::abs(value) <= tiny ? 0.0 : value;
  }
};

/// For a value that is neither NaN nor -0. It is above 0 and below the greatest key.
template <class Key>
Key ordered(double value) {
  using Real = std::conditional_t<sizeof(Key) == 4, float, double>;
  using Signed = std::make_signed_t<Key>;
  constexpr int kSign = 8 * sizeof(Key) - 1;
  const auto bits = std::bit_cast<Key>(static_cast<Real>(value));
  return bits ^ (static_cast<Key>(static_cast<Signed>(bits) >> kSign) | Key{1} << kSign);
}

inline std::uint64_t threshold_key(double threshold) {
  return std::isnan(threshold) ? 0 : ordered<std::uint64_t>(threshold + 0.0);
}

/// The key that divides float32 values as a `threshold_key` does.
inline std::uint32_t narrowed(std::uint64_t key) {
  if (key == 0) return 0;
  const auto threshold = std::bit_cast<double>(key >> 63 != 0 ? key ^ (1ULL << 63) : ~key);
  const float nearest = static_cast<float>(threshold) + 0.0F;
  return ordered<std::uint32_t>(nearest) - (nearest > threshold ? 1 : 0);
}

/// Calls `store(i, key)` for `count` values that lie `stride` apart.
template <class Key, class Store>
void make_keys(const TreeRules rules, Reading reading, const double* values, std::size_t stride,
               std::size_t count, Store store) {
  if (is_category(reading)) {
    for (std::size_t i = 0; i < count; ++i) {
      const double value = rules.read(values[i * stride]);
      const bool counts =
          (reading == Reading::Category ? value >= 0 : value > -1) && value < INT32_MAX;
      store(i, counts ? kFirstCategory + static_cast<Key>(value)
                      : Key{std::isnan(value) ? kMissingCategory : kStrayCategory});
    }
    return;
  }
  const bool goes_right = reading == Reading::MissingRight || reading == Reading::ZeroRight;
  const Key zero = ordered<Key>(0);
  const Key missing = reading == Reading::MissingAsZero ? zero : goes_right ? ~Key{0} : 0;
  const Key for_zero = reading >= Reading::MissingAsZero ? missing : zero;
  for (std::size_t i = 0; i < count; ++i) {
    const double value = rules.read(values[i * stride]);
    const Key key = ordered<Key>(value);
    store(i, std::isnan(value) ? missing : key == zero ? for_zero : key);
  }
}

}  // namespace firkin::predict
