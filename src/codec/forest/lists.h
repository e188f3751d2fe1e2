#pragma once
#include <vector>

#include "codec/forest/numbers.h"

// The doubles that nothing predicts, such as thresholds, are set aside in lists. They repeat from
// tree to tree, so each list is stored as its distinct values in order, and a rank for each entry.

namespace firkin::forest {

/// Which list. The thresholds of the chunk's feature number `slot` are `kThresholds + slot`.
enum List : std::size_t { kValues, kWeights, kScores, kThresholds };

struct Lists {
  std::vector<std::int64_t> features;
  std::vector<std::vector<double>> entries{kThresholds};
};

void write_lists(const Lists& lists, ByteWriter& out);

/// Untrusted lists, which are handed out entry by entry.
class ListReader {
 public:
  /// Takes one block from `in`. The lists must be such as could fill `chunk_size` bytes.
  ListReader(ByteReader& in, std::size_t chunk_size);

  const std::vector<std::int64_t>& features() const { return features_; }

  /// `list` is less than `kThresholds + features().size()`.
  double next(std::size_t list) {
    Unread& unread = unread_[list];
    if (unread.next == unread.end) [[unlikely]] {
      fail("a list of a forest ends too early");
    }
    return entries_[unread.next++];
  }

  void expect_end() const;

 private:
  struct Unread {
    std::size_t next;
    std::size_t end;
  };

  std::vector<std::int64_t> features_;
  std::vector<double> entries_;
  std::vector<Unread> unread_;
};

}  // namespace firkin::forest
