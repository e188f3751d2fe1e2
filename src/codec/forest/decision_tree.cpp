#include "codec/forest/chunk.h"
#include "codec/forest/forest.h"
#include "codec/forest/tree_impurities.h"
#include "codec/forest/tree_values.h"

namespace firkin {
namespace forest {
namespace {

constexpr std::size_t kCategoryWords = 8;

template <class Channel>
using TestRecords = Records<Channel, TestField>;
template <class Channel>
using TreeRecords = Records<Channel, TreeField>;

template <class Channel>
void code_missing(TreeRecords<Channel> records, Context context, std::size_t node,
                  std::uint64_t predicted) {
  if (records.size == TreeShape::kShortRecord) return;
  const std::uint64_t kind_bits = records.size == TreeShape::kWideRecord ? 0xff00 : 0;
  const auto written = records.template get<std::uint64_t>(node, kMissingGoLeft) & ~kind_bits;
  Channel& channel = *records.channel;
  const std::uint64_t flips =
      channel.only_zeros(context) ? 0 : channel.number(context, written ^ predicted);
  records.put(node, kMissingGoLeft, predicted ^ flips);
}

// The loops over nodes are flattened, because g++ stops inlining long before it has done them all.

/// Codes all of the leaves' records but their impurities.
template <class Channel>
[[gnu::flatten, gnu::noinline]] void code_leaves(TestRecords<Channel> tests,
                                                 TreeRecords<Channel> records,
                                                 const TreeLinks& links) {
  Channel& channel = *records.channel;
  const bool has_repeats = !channel.only_zeros(kDrawsContext, kSizeClasses);
  for (const std::uint32_t node : links.leaves()) {
    tests.put(node, kLeftChild, std::int64_t{-1});
    tests.put(node, kRightChild, std::int64_t{-1});
    tests.put(node, kFeature, std::int64_t{-2});
    tests.put(node, kThreshold, -2.0);
    code_missing(records, kMissingContext, node, 0);
    const std::uint64_t samples =
        channel.number(kSamplesContext + links.neighbours(node),
                       records.template get<std::uint64_t>(node, kSamples));
    records.put(node, kSamples, samples);
    // A bootstrap draws some samples more than once, which makes the weight a larger whole number.
    const std::uint64_t whole = whole_number(records.template get<double>(node, kWeight));
    const std::uint64_t repeats = !has_repeats ? 0
                                               : channel.number(kDrawsContext + size_class(samples),
                                                                std::max(whole, samples) - samples);
    code_real(channel, kWeightContext, kWeights, to_real(samples + repeats),
              records.at(node, kWeight));
  }
}

/// Codes all of the splits' records but their impurities.
template <class Channel>
[[gnu::flatten, gnu::noinline]] void code_splits(TestRecords<Channel> tests,
                                                 TreeRecords<Channel> records,
                                                 const TreeLinks& links) {
  Channel& channel = *records.channel;
  for (const auto& [node, left, right] : links.splits()) {
    tests.put(node, kLeftChild, std::uint64_t{left});
    tests.put(node, kRightChild, std::uint64_t{right});
    const Feature feature =
        channel.feature(kFeatureContext, tests.template get<std::int64_t>(node, kFeature));
    tests.put(node, kFeature, feature.index);
    const auto threshold = tests.template get<double>(node, kThreshold);
    tests.put(node, kThreshold, channel.listed(kThresholds + feature.slot, threshold));

    const auto on_left = records.template known<std::uint64_t>(left, kSamples);
    const auto on_right = records.template known<std::uint64_t>(right, kSamples);
    code_missing(records, kMissingContext + 1, node, on_left > on_right ? 1 : 0);
    code_integer(channel, kSamplesContext + 4, on_left + on_right, records.at(node, kSamples));
    const double weight = records.template known<double>(left, kWeight) +
                          records.template known<double>(right, kWeight);
    code_real(channel, kWeightContext + 1, kWeights, weight, records.at(node, kWeight));
  }
}

/// Codes what only wide records have: the kind of each split, and the categories that go left.
template <class Channel>
[[gnu::flatten, gnu::noinline]] void code_categories(TestRecords<Channel> tests,
                                                     TreeRecords<Channel> records,
                                                     const TreeLinks& links, std::uint32_t nodes) {
  Channel& channel = *records.channel;
  using Words = std::array<std::uint32_t, kCategoryWords>;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const auto leaf = Context{links.is_leaf(node)};
    const std::uint64_t usual_kind = leaf * 0xffU;
    auto words = tests.template get<Words>(node, kCategories);
    const std::uint64_t flips = records.template get<std::uint8_t>(node, kSplitKind) ^ usual_kind;
    const std::uint64_t code =
        channel.only_zeros(kKindContext, 2)
            ? 0
            : channel.number(kKindContext + leaf, 2 * flips + (words != Words{} ? 1 : 0));
    records.put(node, kSplitKind, static_cast<std::uint8_t>(usual_kind ^ (code / 2)));
    for (std::size_t i = 0; code % 2 != 0 && i < words.size(); ++i) {
      words[i] = static_cast<std::uint32_t>(
          channel.number(kCategoriesContext + (i != 0 ? 1 : 0), words[i]));
    }
    tests.put(node, kCategories, words);
  }
}

template <class Channel>
class DecisionTrees {
 public:
  explicit DecisionTrees(Channel& channel) : channel_(channel), arrays_(channel) {}

  bool fills_chunk() const { return arrays_.fill_chunk(); }

  void code(const TreeShape& written) {
    TreeShape shape{};
    shape.nodes = channel_.number(kShapeContext, written.nodes);
    shape.outputs = channel_.number(kShapeContext + 1, written.outputs);
    shape.classes = channel_.number(kShapeContext + 2, written.classes);
    shape.record_size = code_record_size(written.record_size);
    const bool is_wide = shape.record_size == TreeShape::kWideRecord;
    tests_ = {&channel_, arrays_.add({shape.nodes, shape.record_size}), shape.record_size};
    const std::size_t categories = is_wide ? kCategoryWords * sizeof(std::uint32_t) : 0;
    records_ = {&channel_, tests_.at(0, kCategories) + categories, shape.record_size};
    const std::size_t values =
        arrays_.add({shape.nodes, shape.outputs, shape.classes, sizeof(double)});
    sums_.resize(std::max(sums_.size(), shape.nodes * shape.outputs * shape.classes));
    squares_.resize(shape.nodes);

    const Meaning guess = Channel::kWriting ? guess_meaning(shape, values) : Meaning{};
    const unsigned criterion =
        channel_.token(kShapeContext + 4, static_cast<unsigned>(guess.criterion));
    if (criterion > static_cast<unsigned>(Criterion::Entropy)) {
      fail("a tree has an unknown criterion");
    }
    const Meaning meaning{static_cast<Criterion>(criterion),
                          channel_.token(kShapeContext + 5, guess.fractions ? 0 : 1) == 0};

    links_.code(channel_, *this, shape.nodes);
    code_leaves(tests_, records_, links_);
    code_splits(tests_, records_, links_);
    if (is_wide) code_categories(tests_, records_, links_, static_cast<std::uint32_t>(shape.nodes));
    if (shape.outputs == 1 && shape.classes == 1) return code_statistics<1>(shape, values, meaning);
    if (shape.outputs == 1 && shape.classes == 2) return code_statistics<2>(shape, values, meaning);
    code_statistics<0>(shape, values, meaning);
  }

  bool is_leaf(std::size_t node) const {
    return tests_.template get<std::int64_t>(node, kLeftChild) < 0;
  }
  std::uint64_t left_child(std::size_t node) const {
    return tests_.template get<std::uint64_t>(node, kLeftChild);
  }

 private:
  struct Meaning {
    Criterion criterion;
    bool fractions;
  };

  std::uint64_t code_record_size(std::uint64_t written) {
    const auto& sizes = TreeShape::kRecordSizes;
    const unsigned layout =
        channel_.token(kShapeContext + 3,
                       static_cast<unsigned>(std::ranges::find(sizes, written) - sizes.begin()));
    if (layout >= sizes.size()) fail("a tree's nodes have an unknown layout");
    return sizes[layout];
  }

  /// A tree does not record how it was grown, but its root shows it.
  Meaning guess_meaning(const TreeShape& shape, std::size_t values) {
    if (shape.classes == 1) return {Criterion::Variance, true};
    const auto root = std::span(sums_).first(shape.outputs * shape.classes);
    const double outputs = to_real(shape.outputs);
    double total = 0;
    for (std::size_t i = 0; i < root.size(); ++i) {
      root[i] = channel_.template get<double>(values + i * sizeof(double));
      total += root[i] / outputs;
    }
    const double impurity = records_.template get<double>(0, kImpurity) * outputs;
    const bool is_entropy = std::abs(total_entropy(root, total) - impurity) <
                            std::abs(total_gini(root, shape.classes, total) - impurity);
    const auto weight = records_.template get<double>(0, kWeight);
    // Where the weights sum to one, as in AdaBoost, both would fit.
    const bool is_counts = std::abs(total - weight) + 1e-9 < std::abs(total - 1);
    return {is_entropy ? Criterion::Entropy : Criterion::Gini, !is_counts};
  }

  template <std::size_t kClasses>
  [[gnu::flatten, gnu::noinline]] void code_statistics(const TreeShape& shape, std::size_t values,
                                                       Meaning meaning) {
    const Tree<Channel, kClasses> tree{records_,         values,       shape.outputs,
                                       shape.classes,    sums_.data(), meaning.criterion,
                                       meaning.fractions};
    if (meaning.criterion == Criterion::Variance) {
      code_means(tree, links_);
    } else {
      ClassValues(tree).code(links_);
    }
    TreeImpurities(tree, squares_).code(links_);
  }

  Channel& channel_;
  Arrays<Channel> arrays_;
  TestRecords<Channel> tests_{};
  TreeRecords<Channel> records_{};
  TreeLinks links_;
  std::vector<double> sums_;
  std::vector<double> squares_;
};

}  // namespace
}  // namespace forest

std::optional<std::span<const std::byte>> encode_trees(std::span<const std::byte> chunk,
                                                       std::span<const TreeShape> trees,
                                                       Scratch& scratch) {
  return forest::encode_with<forest::DecisionTrees>(chunk, trees, scratch);
}

void decode_trees(std::span<const std::byte> stored, std::span<std::byte> out) {
  forest::decode_with<forest::DecisionTrees>(stored, out);
}

}  // namespace firkin
