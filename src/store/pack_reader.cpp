#include <algorithm>
#include <numeric>

#include "format/container.h"
#include "store/pack.h"

namespace firkin::stores {
namespace {

/// Unwanted bytes that cost less than another request.
constexpr std::uint64_t kLargestGap = 16 << 10;
constexpr std::uint64_t kLargestRequest = 8 << 20;

struct Request {
  PackName pack{};
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  Memory memory = {};
};

bool is_same_table(const Pack& first, const Pack& second) {
  ByteWriter one;
  ByteWriter other;
  write_copies(one, first.copies, false);
  write_copies(other, second.copies, false);
  return one.release() == other.release();
}

}  // namespace

std::vector<std::optional<Memory>> read_stored(Storage& storage,
                                               std::span<const Placed* const> copies) {
  if (copies.empty()) return {};
  std::vector<std::size_t> order(copies.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t i) { return place_of(*copies[i]); });

  std::vector<Request> requests;
  std::vector<std::size_t> request_of(copies.size());
  for (const std::size_t i : order) {
    const auto& [pack, start] = place_of(*copies[i]);
    const bool joins = !requests.empty() && requests.back().pack == pack &&
                       start <= requests.back().end + kLargestGap &&
                       requests.back().end - requests.back().start < kLargestRequest;
    if (!joins) requests.push_back({pack, start, start});
    requests.back().end = std::max(requests.back().end, start + copies[i]->copy.stored_size);
    request_of[i] = requests.size() - 1;
  }
  std::vector<Storage::Range> ranges;
  ranges.reserve(requests.size());
  for (Request& request : requests) {
    request.memory = Memory::allocate(request.end - request.start);
    ranges.push_back({pack_key(request.pack), request.start, request.memory.bytes});
  }
  const std::vector<std::size_t> counts = storage.read_ranges(ranges);

  std::vector<std::optional<Memory>> found(copies.size());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const Copy& copy = copies[i]->copy;
    const Request& request = requests[request_of[i]];
    const std::uint64_t within = copy.offset - request.start;
    if (counts.at(request_of[i]) < within + copy.stored_size) continue;
    Memory stored = request.memory.slice(within, copy.stored_size);
    if (checksum(stored.bytes) == copy.checksum) found[i] = std::move(stored);
  }
  return found;
}

void visit_stored(Storage& storage, std::span<const Placed> copies,
                  const std::function<void(const Placed&, const std::optional<Memory>&)>& visit) {
  constexpr std::uint64_t kBatchBytes = 32 << 20;
  constexpr std::size_t kBatchCopies = 1024;
  while (!copies.empty()) {
    std::vector<const Placed*> batch;
    std::uint64_t bytes = 0;
    for (; !copies.empty() && bytes < kBatchBytes && batch.size() < kBatchCopies;
         copies = copies.subspan(1)) {
      batch.push_back(copies.data());
      bytes += copies[0].copy.stored_size;
    }
    const auto stored = read_stored(storage, batch);
    for (std::size_t i = 0; i < batch.size(); ++i) visit(*batch[i], stored[i]);
  }
}

std::set<PackName> flawed_packs(Storage& storage, std::span<const Pack> packs,
                                const std::set<Place>& skipped) {
  std::vector<ListedPack> listed;
  std::vector<Placed> copies;
  for (const Pack& pack : packs) {
    listed.push_back({pack.name, pack.size});
    for (const Copy& copy : pack.copies) {
      if (!skipped.contains({pack.name, copy.offset})) copies.push_back({copy, pack.name});
    }
  }
  std::set<PackName> flawed;
  const auto tables = read_pack_tables(storage, listed);
  for (std::size_t i = 0; i < packs.size(); ++i) {
    const std::optional<Pack>& table = tables[i];
    if (!table || !is_same_table(*table, packs[i])) flawed.insert(packs[i].name);
  }
  visit_stored(storage, copies, [&](const Placed& placed, const std::optional<Memory>& stored) {
    if (!stored) flawed.insert(placed.pack);
  });
  return flawed;
}

}  // namespace firkin::stores
