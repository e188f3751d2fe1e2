#include <ranges>

#include "codec/forest/chunk.h"
#include "codec/forest/forest.h"
#include "codec/forest/links.h"

// A node's value v is the mean of its children's, l and r, weighted by their sums of hessians.
// Those sums are not stored, but a split's gain gives its own away: gain = hessians (l - v) (v -
// r). So of a split's value and gain, one is predicted for each child whose hessians are known.

namespace firkin {
namespace forest {
namespace {

/// Where the fields of a node record are.
enum Field : std::uint8_t {
  kValue = 0,
  kSamples = 8,
  kFeature = 12,
  kThreshold = 20,
  kMissingGoLeft = 28,
  kLeftChild = 29,
  kRightChild = 33,
  kGain = 37,
  kDepth = 45,
  kIsLeaf = 49,
  kBin = 50,
  kIsCategorical = 51,
  kBitset = 52,
};

/// Each is the first of as many contexts as come before the next.
enum : Context {
  kShapeContext = kFirstModelContext,
  kFeatureContext = 5,
  kBinContext = 6,
  kCategoricalContext = 7,
  kBitsetContext = 8,
  kThresholdContext = 9,
  kMissingContext = 11,
  kSamplesContext = 12,
  kValueContext = 17,
  kGainContext = 21,
};

struct Step {
  double value;     ///< Without the learning rate.
  double hessians;  ///< Not positive if unknown.
};

double mean_of(const Step& left, const Step& right) {
  return (left.hessians * left.value + right.hessians * right.value) /
         (left.hessians + right.hessians);
}

template <class Channel>
class HistogramTrees {
 public:
  explicit HistogramTrees(Channel& channel) : channel_(channel), arrays_(channel) {}

  bool fills_chunk() const { return arrays_.fill_chunk(); }

  [[gnu::flatten]] void code(const HistogramTreeShape& written) {
    const std::uint64_t count = channel_.number(kShapeContext, written.nodes);
    records_.first = arrays_.add({count, records_.size});
    const std::uint64_t change = bits_of(written.learning_rate) ^ bits_of(rate_);
    rate_ = std::bit_cast<double>(bits_of(rate_) ^ channel_.number(kShapeContext + 1, change));
    const bool unit = Channel::kWriting && has_unit_hessians(count);
    unit_hessians_ = channel_.token(kShapeContext + 2, unit ? 1 : 0) != 0;

    links_.code(channel_, *this, count);
    steps_.resize(count);
    for (const std::uint32_t node : links_.leaves()) code_leaf(node);
    bitsets_ = 0;
    records_.put(0, kDepth, std::uint32_t{0});
    for (const Split& split : std::views::reverse(links_.splits())) code_test(split);
    for (const Split& split : links_.splits()) code_statistics(split);
  }

  bool is_leaf(std::size_t node) const { return get<std::uint8_t>(node, kIsLeaf) != 0; }
  std::uint64_t left_child(std::size_t node) const { return get<std::uint32_t>(node, kLeftChild); }

 private:
  static constexpr std::size_t kRememberedFeatures = 256;

  template <class T>
  T get(std::size_t node, Field field) const {
    return records_.template get<T>(node, field);
  }
  std::uint32_t known(std::size_t node, Field field) const {
    return records_.template known<std::uint32_t>(node, field);
  }

  void code_leaf(std::size_t node) {
    records_.put(node, kValue, std::array<std::byte, HistogramTreeShape::kRecordSize>{});
    records_.put(node, kIsLeaf, std::uint8_t{1});
    const auto samples = static_cast<std::uint32_t>(channel_.number(
        kSamplesContext + links_.neighbours(node), get<std::uint32_t>(node, kSamples)));
    records_.put(node, kSamples, samples);
    const double value = channel_.listed(kValues, get<double>(node, kValue));
    records_.put(node, kValue, value);
    // The gain is that of the best split that was not made, or -1 if there was none.
    code_real(channel_, kGainContext + 3, kScores, -1.0, records_.at(node, kGain));
    steps_[node] = {value / rate_, unit_hessians_ ? static_cast<double>(samples) : 0.0};
  }

  /// Codes what a split asks of a sample. Parents come first.
  void code_test(const Split& split) {
    const auto [node, left, right] = split;
    records_.put(node, kLeftChild, left);
    records_.put(node, kRightChild, right);
    records_.put(node, kIsLeaf, std::uint8_t{0});
    records_.put(left, kDepth, known(node, kDepth) + 1);
    records_.put(right, kDepth, known(node, kDepth) + 1);

    const Feature feature = channel_.feature(kFeatureContext, get<std::int64_t>(node, kFeature));
    records_.put(node, kFeature, feature.index);
    const std::uint8_t bin = code_byte(kBinContext, node, kBin);
    const bool categorical = code_byte(kCategoricalContext, node, kIsCategorical) != 0;
    code_integer(channel_, kBitsetContext, categorical ? bitsets_++ : 0,
                 records_.at(node, kBitset));

    // A bin of a feature has the same threshold in every tree.
    const std::size_t row = feature.slot % kRememberedFeatures;
    if (row >= thresholds_.size()) thresholds_.resize(row + 1);
    double& last = thresholds_[row][bin];
    const Context context = kThresholdContext + Context{last == 0};
    last = code_real(channel_, context, kThresholds + feature.slot, last,
                     records_.at(node, kThreshold))
               .value;
  }

  /// Codes what follows from a split's children, which come first.
  void code_statistics(const Split& split) {
    const std::size_t node = split.node;
    const std::uint32_t on_left = known(split.left, kSamples);
    const std::uint32_t on_right = known(split.right, kSamples);
    code_byte(kMissingContext, node, kMissingGoLeft, on_left > on_right ? 1 : 0);
    const std::uint32_t samples = code_integer(channel_, kSamplesContext + 4, on_left + on_right,
                                               records_.at(node, kSamples));

    const Step left = steps_[split.left];
    const Step right = steps_[split.right];
    const Context weighed = Context{left.hessians > 0} + Context{right.hessians > 0};
    double value = weighed == 2 ? mean_of(left, right) : 0.0;
    const std::size_t value_at = records_.at(node, kValue);
    if (node == 0) {
      // The root's value is stored as zero, whatever it was.
      code_real(channel_, kValueContext + 3, kValues, 0.0, value_at);
    } else {
      value = code_real(channel_, kValueContext + weighed, kValues, value, value_at).value;
    }

    const double gap = left.value - right.value;
    const double above = left.value - value;
    const double below = value - right.value;
    const double predicted = left.hessians > 0    ? left.hessians * gap * above
                             : right.hessians > 0 ? right.hessians * gap * below
                                                  : 0.0;
    const double gain =
        code_real(channel_, kGainContext + weighed, kScores, predicted, records_.at(node, kGain))
            .value;
    steps_[node] = {value, unit_hessians_ ? static_cast<double>(samples) : gain / (above * below)};
  }

  std::uint8_t code_byte(Context context, std::size_t node, Field field, unsigned predicted = 0) {
    const auto byte = static_cast<std::uint8_t>(
        channel_.token(context, get<std::uint8_t>(node, field) ^ predicted) ^ predicted);
    records_.put(node, field, byte);
    return byte;
  }

  /// Whether every sample has a hessian of 1, as under squared error. One split of leaves shows it.
  bool has_unit_hessians(std::size_t count) const {
    const auto step = [this](std::size_t leaf) {
      return Step{get<double>(leaf, kValue) / rate_, static_cast<double>(known(leaf, kSamples))};
    };
    for (std::size_t node = 1; node + 2 < count; ++node) {
      if (is_leaf(node) || !is_leaf(node + 1) || !is_leaf(node + 2)) continue;
      const auto value = get<double>(node, kValue);
      return std::abs(mean_of(step(node + 1), step(node + 2)) - value) < std::abs(value) * 1e-9;
    }
    return false;
  }

  Channel& channel_;
  Arrays<Channel> arrays_;
  Records<Channel, Field> records_{&channel_, 0, HistogramTreeShape::kRecordSize};
  TreeLinks links_;
  double rate_ = 1.0;
  bool unit_hessians_ = false;
  std::uint32_t bitsets_ = 0;
  std::vector<Step> steps_;
  std::vector<std::array<double, 256>> thresholds_;
};

}  // namespace
}  // namespace forest

std::optional<std::span<const std::byte>> encode_histogram_trees(
    std::span<const std::byte> chunk, std::span<const HistogramTreeShape> trees, Scratch& scratch) {
  return forest::encode_with<forest::HistogramTrees>(chunk, trees, scratch);
}

void decode_histogram_trees(std::span<const std::byte> stored, std::span<std::byte> out) {
  forest::decode_with<forest::HistogramTrees>(stored, out);
}

}  // namespace firkin
