#pragma once
#include <array>
#include <optional>
#include <vector>

#include "codec/claims.h"

// The lossless codecs for scikit-learn's trees. docs/codec-forest.md specifies what they store.
//
// An encoder takes a chunk that holds the arrays of the trees that it is told of. Its result is in
// the scratch. It returns nothing unless that is smaller and decodes to those very bytes.
// A decoder fills `out` or throws CorruptFileError.

namespace firkin {

/// A `Tree`, which is an array of node records followed by one of values.
struct TreeShape {
  static constexpr std::uint64_t kShortRecord = 56;  ///< Before trees took missing values.
  static constexpr std::uint64_t kWideRecord = 96;   ///< Since they take categories.
  /// In the order in which a chunk numbers them.
  static constexpr std::array<std::uint64_t, 3> kRecordSizes{64, kShortRecord, kWideRecord};

  std::uint64_t nodes;
  std::uint64_t outputs;
  std::uint64_t classes;  ///< The most that any output has; 1 in a regression tree.
  std::uint64_t record_size;
};

std::optional<std::span<const std::byte>> encode_trees(std::span<const std::byte> chunk,
                                                       std::span<const TreeShape> trees,
                                                       Scratch& scratch);
void decode_trees(std::span<const std::byte> stored, std::span<std::byte> out);

/// A `TreePredictor`, which is one array of node records.
struct HistogramTreeShape {
  static constexpr std::uint64_t kRecordSize = 56;

  std::uint64_t nodes;
  /// What the values of its leaves were multiplied by. A wrong one costs only space.
  double learning_rate;
};

std::optional<std::span<const std::byte>> encode_histogram_trees(
    std::span<const std::byte> chunk, std::span<const HistogramTreeShape> trees, Scratch& scratch);
void decode_histogram_trees(std::span<const std::byte> stored, std::span<std::byte> out);

/// Claims the arrays of both kinds of tree, in groups that depend only on the trees before them.
std::vector<Claim> claim_forests(const Graph& graph, const std::vector<NodeId>& buffers);

}  // namespace firkin
