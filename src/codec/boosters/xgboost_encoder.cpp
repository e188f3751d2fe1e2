#include <algorithm>
#include <array>

#include "codec/boosters/boosters.h"
#include "codec/boosters/streams.h"
#include "codec/boosters/xgboost_format.h"

// The snapshot is searched for typed arrays and not parsed, since a chunk may start anywhere in it.
// An array's key only suggests a rule, which is used if it gives the array back.

namespace firkin {
namespace boosters {
namespace {

/// "[$", the type, and "#L", which the 64-bit count follows.
constexpr std::size_t kArrayMarkers = 5;

ElementLayout layout_of(std::size_t column) {
  using Family = ElementLayout::Family;
  if (column == kScript) return {};
  if (column < kCounts) return {Family::Integer, 1, 0};
  return {column < kFloats ? Family::Integer : Family::Float, 4, 0};
}

class XgboostEncoder {
 public:
  std::string run(std::string_view chunk) {
    std::size_t copied = 0;
    for (std::size_t at = 0; (at = chunk.find("[$", at)) != std::string_view::npos;) {
      const std::size_t start = at + kArrayMarkers + 8;
      if (start > chunk.size()) break;
      const char type = chunk[at + 2];
      const std::size_t width = type == 'U' ? 1 : 4;
      const std::byte* const array = as_bytes(chunk).data() + start;
      const std::uint64_t count = __builtin_bswap64(load<std::uint64_t>(array - 8));
      if ((type != 'U' && type != 'l' && type != 'd') || chunk.substr(at + 3, 2) != "#L" ||
          count == 0 || count > (chunk.size() - start) / width) {
        ++at;
        continue;
      }
      put_literal(columns_[kScript], chunk.substr(copied, at + kArrayMarkers - copied));
      const Rule rule = add_array(chunk.substr(0, at), type, {array, count * width});
      columns_[kScript].fixed(static_cast<std::uint8_t>(rule));
      if (rule < Rule::Rights) put(kCounts, count);
      at = copied = start + count * width;
    }
    put_literal(columns_[kScript], chunk.substr(copied));
    number_thresholds();

    ByteWriter out;
    for (std::size_t column = 0; column < kColumnCount; ++column)
      write_stream(out, columns_[column].bytes(), layout_of(column));
    return out.release();
  }

 private:
  using Array = std::span<const std::byte>;

  /// `before` ends with the array's key.
  Rule add_array(std::string_view before, char type, Array array) {
    if (type == 'U') {
      columns_[kBytes].put(array);
      return Rule::Bytes;
    }
    if (before.ends_with("base_weights")) {
      weights_ = array;
      copy(kWeights, array);
      return Rule::Weights;
    }
    if (before.ends_with("left_children") && add_shape(array)) return Rule::Lefts;
    if (before.ends_with("leaf_weights") && add_leaf_weights(array)) return Rule::LeafWeights;
    if (array.size() == 4 * shape_.size()) {
      if (const auto rule = add_by_shape(before, array)) return *rule;
    }
    copy(type == 'd' ? kFloats : kIntegers, array);
    return type == 'd' ? Rule::Floats : Rule::Integers;
  }

  /// Vector leaves repeat their rows of the weights. They come before the shape that says which.
  bool add_leaf_weights(Array array) {
    // At least half of all nodes are leaves, and the test keeps the search linear.
    if (weights_.size() > 2 * array.size()) return false;
    std::string is_split(weights_.size() / 4, 1);
    std::size_t found = 0;
    for (std::size_t from = 0; from < is_split.size() && found < array.size() / 4; ++from) {
      if (word_at(weights_.data(), from) != word_at(array.data(), found)) continue;
      is_split[from] = 0;
      ++found;
    }
    if (found < array.size() / 4) return false;
    columns_[kIsSplit].put(as_bytes(is_split));
    return true;
  }

  bool add_shape(Array array) {
    const auto is_split = [&](std::size_t node) { return word_at(array.data(), node) != kNoChild; };
    Shape shape;
    shape.sort_nodes(array.size() / 4, is_split);
    const auto lefts = shape.lefts();
    for (std::size_t k = 0; k < lefts.size(); ++k)
      lefts[k] = word_at(array.data(), shape.splits()[k]);
    if (!shape.is_sound()) return false;
    for (std::size_t node = 0; node < shape.size(); ++node)
      columns_[kIsSplit].fixed<std::uint8_t>(is_split(node) ? 1 : 0);
    for (std::uint32_t k = 0; k < lefts.size(); ++k) put(kJumps, fold(lefts[k] - (2 * k + 1)));
    shape_ = std::move(shape);
    return true;
  }

  std::optional<Rule> add_by_shape(std::string_view before, Array array) {
    if (const bool is_parents = before.ends_with("parents");
        is_parents || before.ends_with("right_children")) {
      const auto expected = scratch_.take(array.size());
      is_parents ? shape_.write_parents(expected.data())
                 : shape_.write_children(expected.data(), 1);
      if (as_text(expected) != as_text(array)) return std::nullopt;
      return is_parents ? Rule::Parents : Rule::Rights;
    }
    if (const bool is_gains = before.ends_with("loss_changes");
        is_gains || before.ends_with("split_indices")) {
      const auto is_zero = [&](std::uint32_t leaf) { return word_at(array.data(), leaf) == 0; };
      if (!std::ranges::all_of(shape_.leaves(), is_zero)) return std::nullopt;
      gather(is_gains ? kGains : kFeatures, shape_.splits(), array);
      return is_gains ? Rule::Gains : Rule::Features;
    }
    if (before.ends_with("split_conditions")) return add_conditions(array);
    if (before.ends_with("sum_hessian")) return add_hessians(array);
    return std::nullopt;
  }

  Rule add_conditions(Array array) {
    for (const std::uint32_t split : shape_.splits())
      thresholds_.push_back(word_at(array.data(), split));
    const auto is_weight = [&](std::uint32_t leaf) {
      return word_at(array.data(), leaf) == word_at(weights_.data(), leaf);
    };
    if (weights_.size() == array.size() && std::ranges::all_of(shape_.leaves(), is_weight))
      return Rule::WeightedConditions;
    gather(kFloats, shape_.leaves(), array);
    return Rule::Conditions;
  }

  Rule add_hessians(Array array) {
    gather(kLeafHessians, shape_.leaves(), array);
    for (std::size_t k = 0; const std::uint32_t left : shape_.lefts()) {
      const auto sum = predicted_sum(word_at(array.data(), left), word_at(array.data(), left + 1));
      put(kSumErrors, fold(word_at(array.data(), shape_.splits()[k++]) - sum));
    }
    return Rule::Hessians;
  }

  void number_thresholds() {
    std::vector<std::uint32_t> distinct = thresholds_;
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    columns_[kThresholds].put(std::as_bytes(std::span(distinct)));
    for (const std::uint32_t threshold : thresholds_)
      put(kThresholdIds, std::ranges::lower_bound(distinct, threshold) - distinct.begin());
  }

  void copy(Column column, Array array) {
    for (std::size_t node = 0; node < array.size() / 4; ++node)
      put(column, word_at(array.data(), node));
  }

  void gather(Column column, std::span<const std::uint32_t> nodes, Array array) {
    for (const std::uint32_t node : nodes) put(column, word_at(array.data(), node));
  }

  void put(Column column, std::uint32_t word) { columns_[column].fixed(word); }

  std::array<ByteWriter, kColumnCount> columns_;
  std::vector<std::uint32_t> thresholds_;
  Array weights_;
  Shape shape_;
  Scratch scratch_;
};

}  // namespace
}  // namespace boosters

std::optional<std::string> encode_xgboost(std::span<const std::byte> chunk) {
  if (chunk.empty() || chunk.size() > kLargestBoosterChunk) return std::nullopt;
  return boosters::XgboostEncoder().run(as_text(chunk));
}

}  // namespace firkin
