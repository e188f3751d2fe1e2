#include <algorithm>
#include <array>

#include "codec/boosters/boosters.h"
#include "codec/boosters/streams.h"
#include "codec/boosters/xgboost_format.h"

namespace firkin {
namespace boosters {
namespace {

/// Little-endian words in a column.
struct Words {
  std::uint32_t operator[](std::size_t index) const {
    return load<std::uint32_t>(data + 4 * index);
  }

  const std::byte* data;
};

class XgboostDecoder {
 public:
  XgboostDecoder(std::span<const std::byte> stored, std::span<std::byte> out) : out_(out) {
    ByteReader in(stored, kSubject);
    std::size_t budget = stream_budget(out.size());
    columns_.reserve(kColumnCount);
    for (Memory& stream : streams_) {
      stream = read_stream(in, budget);
      columns_.emplace_back(stream.bytes, kSubject);
    }
    in.expect_end();
    threshold_count_ = columns_[kThresholds].remaining() / 4;
    thresholds_ = words(kThresholds, threshold_count_);
  }

  void run() {
    ByteReader& script = columns_[kScript];
    while (out_.copy_literal(script)) write_array(static_cast<Rule>(script.fixed<std::uint8_t>()));
    out_.expect_full();
    for (const ByteReader& column : columns_) column.expect_end();
  }

 private:
  void write_array(Rule rule) {
    const std::size_t count = rule < Rule::Rights ? words(kCounts, 1)[0] : shape_.size();
    if (count == 0) throw_malformed("a booster has an array with no length");
    store(out_.take(8), __builtin_bswap64(count));
    std::byte* const array = out_.take(rule == Rule::Bytes ? count : 4 * count);
    switch (rule) {
      case Rule::Bytes:
        std::memcpy(array, columns_[kBytes].take(count).data(), count);
        return;
      case Rule::Integers:
        return copy(kIntegers, count, array);
      case Rule::Floats:
        return copy(kFloats, count, array);
      case Rule::Weights:
        weights_ = {array, 4 * count};
        return copy(kWeights, count, array);
      case Rule::LeafWeights:
        return pick_weights(count, array);
      case Rule::Lefts:
        read_shape(count);
        return shape_.write_children(array, 0);
      case Rule::Rights:
        return shape_.write_children(array, 1);
      case Rule::Parents:
        return shape_.write_parents(array);
      case Rule::Gains:
      case Rule::Features:
        std::memset(array, 0, 4 * count);
        return scatter(rule == Rule::Gains ? kGains : kFeatures, shape_.splits(), array);
      case Rule::Conditions:
        scatter(kFloats, shape_.leaves(), array);
        return write_thresholds(array);
      case Rule::WeightedConditions:
        if (weights_.size() != 4 * count) throw_malformed("a booster's tree lacks its weights");
        std::memcpy(array, weights_.data(), weights_.size());
        return write_thresholds(array);
      case Rule::Hessians:
        scatter(kLeafHessians, shape_.leaves(), array);
        return write_sums(array);
    }
    throw_malformed("a booster has an array of an unknown kind");
  }

  void pick_weights(std::size_t count, std::byte* array) {
    const auto is_split = columns_[kIsSplit].take(weights_.size() / 4);
    if (static_cast<std::size_t>(std::ranges::count(is_split, std::byte{0})) != count)
      throw_malformed("a booster's tree has the wrong number of leaf weights");
    for (std::size_t from = 0, to = 0; to < count; ++from) {
      set_word(array, to, word_at(weights_.data(), from));
      to += is_split[from] == std::byte{0} ? 1 : 0;
    }
  }

  void read_shape(std::size_t count) {
    const auto is_split = columns_[kIsSplit].take(count);
    shape_.sort_nodes(count, [&](std::size_t node) { return is_split[node] != std::byte{0}; });
    const auto lefts = shape_.lefts();
    const Words jumps = words(kJumps, lefts.size());
    for (std::uint32_t k = 0; k < lefts.size(); ++k) lefts[k] = 2 * k + 1 + unfold(jumps[k]);
    if (!shape_.is_sound()) throw_malformed("a booster's tree has an impossible child");
  }

  void write_thresholds(std::byte* array) {
    const Words ids = words(kThresholdIds, shape_.splits().size());
    for (std::size_t k = 0; const std::uint32_t split : shape_.splits()) {
      const std::uint32_t id = ids[k++];
      if (id >= threshold_count_) throw_malformed("a booster's tree has an unknown threshold");
      set_word(array, split, thresholds_[id]);
    }
  }

  void write_sums(std::byte* array) {
    const auto splits = shape_.splits();
    const auto lefts = shape_.lefts();
    const Words errors = words(kSumErrors, splits.size());
    for (std::size_t k = splits.size(); k-- > 0;) {
      const auto sum = predicted_sum(word_at(array, lefts[k]), word_at(array, lefts[k] + 1));
      set_word(array, splits[k], sum + unfold(errors[k]));
    }
  }

  void copy(Column column, std::size_t count, std::byte* array) {
    const Words values = words(column, count);
    for (std::size_t node = 0; node < count; ++node) set_word(array, node, values[node]);
  }

  void scatter(Column column, std::span<const std::uint32_t> nodes, std::byte* array) {
    const Words values = words(column, nodes.size());
    for (std::size_t k = 0; k < nodes.size(); ++k) set_word(array, nodes[k], values[k]);
  }

  Words words(Column column, std::size_t count) {
    return {columns_[column].take(4 * count).data()};
  }

  Output out_;
  std::array<Memory, kColumnCount> streams_;
  std::vector<ByteReader> columns_;
  Words thresholds_{};
  std::size_t threshold_count_ = 0;
  std::span<const std::byte> weights_;
  Shape shape_;
};

}  // namespace
}  // namespace boosters

void decode_xgboost(std::span<const std::byte> stored, std::span<std::byte> out) {
  boosters::XgboostDecoder(stored, out).run();
}

}  // namespace firkin
