#include "codec/forest/lists.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace firkin::forest {
namespace {

constexpr Context kSizeContext = 0;
constexpr Context kFeatureContext = 1;

/// Maps doubles to integers one to one, so that neighbours stay neighbours.
std::uint64_t key_of(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value);
  return static_cast<std::uint64_t>(bits ^ ((bits >> 63) | INT64_MIN));
}

double from_key(std::uint64_t key) {
  const auto bits = static_cast<std::int64_t>(key);
  return std::bit_cast<double>(bits ^ ((~bits >> 63) | INT64_MIN));
}

/// The contexts of one list. All the lists of thresholds share theirs.
struct ListContexts {
  explicit ListContexts(std::size_t list)
      : gap_width(2 + 24 * static_cast<Context>(std::min<std::size_t>(list, kThresholds))),
        gap_zeros(gap_width + 1) {}

  Context step(std::size_t distinct) const {
    return gap_width + 2 + std::min(width_of(distinct), 21U);
  }

  Context gap_width;
  Context gap_zeros;
};

// Thresholds come from 32-bit floats, so the gaps between them end in many zeros. Only the bits
// between a gap's highest and lowest ones are stored.
void write_gap(NumberWriter& out, const ListContexts& contexts, std::uint64_t gap) {
  const unsigned width = out.token(contexts.gap_width, width_of(gap));
  if (width == 0) return;
  const unsigned zeros =
      out.token(contexts.gap_zeros, static_cast<unsigned>(std::countr_zero(gap)));
  out.bits(std::max(width - zeros, 2U) - 2, gap >> zeros >> 1);
}

std::uint64_t read_gap(NumberReader& in, const ListContexts& contexts) {
  const unsigned width = in.token(contexts.gap_width);
  if (width == 0) return 0;
  const unsigned zeros = in.token(contexts.gap_zeros);
  if (width > 64 || zeros >= width) fail("a list of a forest has an impossible gap");
  const std::uint64_t between = in.bits(std::max(width - zeros, 2U) - 2);
  return std::uint64_t{1} << (width - 1) | (2 * between + 1) << zeros;
}

struct Entry {
  std::uint64_t key;
  std::size_t position;
};

/// A radix sort from the top, which is several times quicker here than sorting by comparison.
/// `spare` is as long as `entries`.
[[gnu::noinline]] void sort_by_key(std::span<Entry> entries, std::span<Entry> spare) {
  constexpr std::size_t kWorthBuckets = 24;
  if (entries.size() < kWorthBuckets) {
    std::ranges::sort(entries, {}, &Entry::key);
    return;
  }
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  for (const Entry& entry : entries) {
    least = std::min(least, entry.key);
    most = std::max(most, entry.key);
  }
  if (least == most) return;
  // Each level settles at least five bits, so the recursion is shallow.
  const unsigned span = width_of(most - least);
  const unsigned shift = span - std::min({span, width_of(entries.size()), 12U});
  std::vector<std::size_t> ends(((most - least) >> shift) + 1);
  for (const Entry& entry : entries) ++ends[(entry.key - least) >> shift];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  for (const Entry& entry : entries) spare[ends[(entry.key - least) >> shift]++] = entry;
  std::ranges::copy(spare, entries.begin());
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    const std::size_t count = end - start;
    if (count > 1) sort_by_key(entries.subspan(start, count), spare.first(count));
    start = end;
  }
}

[[gnu::flatten]] void write_list(NumberWriter& out, const ListContexts& contexts,
                                 std::span<const double> list) {
  std::vector<Entry> sorted(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) sorted[i] = {key_of(list[i]), i};
  std::vector<Entry> spare(list.size());
  sort_by_key(sorted, spare);

  std::vector<std::uint64_t> keys;
  std::vector<std::size_t> ranks(list.size());
  for (const Entry& entry : sorted) {
    if (keys.empty() || keys.back() != entry.key) keys.push_back(entry.key);
    ranks[entry.position] = keys.size() - 1;
  }
  out.number(kSizeContext, list.size() - keys.size());
  std::uint64_t previous = 0;
  for (const std::uint64_t key : keys) write_gap(out, contexts, key - std::exchange(previous, key));

  // Nearby nodes have similar values, so a rank is a step from the last, the short way round.
  const auto distinct = std::ssize(keys);
  const Context context = contexts.step(keys.size());
  std::size_t last = 0;
  for (const std::size_t rank : ranks) {
    auto step = static_cast<std::int64_t>(rank - std::exchange(last, rank));
    step -= 2 * step >= distinct ? distinct : 0;
    step += 2 * step < -distinct ? distinct : 0;
    out.number(context, zigzag(step));
  }
}

[[gnu::flatten]] void read_list(NumberReader& in, const ListContexts& contexts,
                                std::span<double> list, std::vector<double>& distinct) {
  const std::uint64_t repeats = in.number(kSizeContext);
  if (repeats >= list.size()) fail("a list of a forest has no values");
  const std::size_t count = list.size() - repeats;
  distinct.resize(count);
  std::uint64_t key = 0;
  for (double& value : distinct) value = from_key(key += read_gap(in, contexts));

  const Context context = contexts.step(count);
  std::size_t rank = 0;
  for (double& entry : list) {
    const std::uint64_t step = in.number(context);
    if (step >= count) fail("a list of a forest steps too far");
    rank += static_cast<std::size_t>(unzigzag(step));
    // Of these three at most one is in range, and a negative one wraps to a large number.
    rank = std::min({rank, rank + count, rank - count});
    entry = distinct[rank];
  }
}

}  // namespace

void write_lists(const Lists& lists, ByteWriter& out) {
  NumberWriter numbers;
  numbers.number(kSizeContext, lists.features.size());
  for (const std::int64_t feature : lists.features) {
    numbers.number(kFeatureContext, static_cast<std::uint64_t>(feature));
  }
  for (const auto& list : lists.entries) numbers.number(kSizeContext, list.size());
  for (std::size_t list = 0; list < lists.entries.size(); ++list) {
    if (!lists.entries[list].empty()) write_list(numbers, ListContexts(list), lists.entries[list]);
  }
  numbers.finish(out);
}

ListReader::ListReader(ByteReader& in, std::size_t chunk_size) {
  constexpr std::size_t kLeastNodeSize = 56;
  NumberReader numbers(in, chunk_size);
  const std::uint64_t features = numbers.number(kSizeContext);
  if (features > chunk_size / kLeastNodeSize) fail("a forest has too many features");
  features_.resize(features);
  for (auto& feature : features_) {
    feature = static_cast<std::int64_t>(numbers.number(kFeatureContext));
  }

  unread_.resize(kThresholds + features);
  std::size_t total = 0;
  for (Unread& unread : unread_) {
    const std::uint64_t size = numbers.number(kSizeContext);
    if (size > chunk_size / sizeof(double) - total) fail("a forest's lists are too long");
    unread = {total, total + size};
    total += size;
  }
  entries_.resize(total);
  std::vector<double> distinct;
  for (std::size_t list = 0; list < unread_.size(); ++list) {
    const auto [first, end] = unread_[list];
    if (first == end) continue;
    read_list(numbers, ListContexts(list), std::span(entries_).subspan(first, end - first),
              distinct);
  }
  numbers.expect_end();
}

void ListReader::expect_end() const {
  if (std::ranges::any_of(unread_, [](Unread unread) { return unread.next != unread.end; })) {
    fail("a list of a forest has entries left over");
  }
}

}  // namespace firkin::forest
