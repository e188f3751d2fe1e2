#include "graph/live_arrays.h"

#include <cstring>
#include <mutex>

#include "firkin/nodes.h"

namespace firkin {
namespace {

using Group = std::vector<const LiveArray*>;

/// A packed copy of an array that has gaps or padding, made a piece at a time as it is saved.
class GatheredBuffer final : public Buffer {
 public:
  GatheredBuffer(const LiveArray& array, Strided ordered)
      : Buffer(static_cast<std::size_t>(ordered.count() * ordered.item_size)), array_(array) {
    array_.layout = std::move(ordered);
  }

  Memory memory() const override {
    std::call_once(gathered_, [&] {
      memory_ = Memory::allocate(size());
      read(0, memory_.bytes);
    });
    return memory_;
  }

  void read(std::size_t offset, std::span<std::byte> out) const override {
    const auto item = static_cast<std::size_t>(array_.layout.item_size);
    while (!out.empty()) {
      const std::size_t within = offset % item;
      std::size_t done = out.size() - out.size() % item;
      if (within == 0 && done > 0) {
        gather(offset / item, out.first(done));
      } else {
        std::vector<std::byte> element(item);
        gather(offset / item, element);
        done = std::min(item - within, out.size());
        std::memcpy(out.data(), element.data() + within, done);
      }
      offset += done;
      out = out.subspan(done);
    }
  }

 private:
  void gather(std::size_t first, std::span<std::byte> out) const {
    const std::int64_t item = array_.layout.item_size;
    std::byte* next = out.data();
    array_.layout.for_each_run(static_cast<std::int64_t>(first), std::ssize(out) / item,
                               [&](std::int64_t offset, std::int64_t count) {
                                 next = std::copy_n(array_.data + offset, count * item, next);
                               });
    for (const ByteRange& gap : array_.padding) {
      for (std::int64_t start = 0; start < std::ssize(out); start += item) {
        std::fill_n(out.data() + start + gap.begin, gap.size(), std::byte{0});
      }
    }
  }

  LiveArray array_;
  mutable std::once_flag gathered_;
  mutable Memory memory_;
};

/// Some zeros, and then the caller's memory.
class ShiftedBuffer final : public Buffer {
 public:
  ShiftedBuffer(std::size_t lead, std::span<const std::byte> bytes)
      : Buffer(lead + bytes.size()), lead_(lead), bytes_(bytes) {}

  Memory memory() const override {
    std::call_once(copied_, [&] {
      memory_ = Memory::allocate(size());
      read(0, memory_.bytes);
    });
    return memory_;
  }

  void read(std::size_t offset, std::span<std::byte> out) const override {
    const std::size_t zeros = std::min(out.size(), lead_ - std::min(offset, lead_));
    std::ranges::fill(out.first(zeros), std::byte{0});
    if (zeros == out.size()) return;
    std::ranges::copy(bytes_.subspan(offset + zeros - lead_, out.size() - zeros),
                      out.subspan(zeros).begin());
  }

 private:
  std::size_t lead_;
  std::span<const std::byte> bytes_;
  mutable std::once_flag copied_;
  mutable Memory memory_;
};

std::shared_ptr<Buffer> borrow(ByteRange addresses, std::int64_t lead = 0) {
  const std::span bytes(reinterpret_cast<std::byte*>(addresses.begin),
                        static_cast<std::size_t>(addresses.size()));
  if (lead == 0) return Buffer::over({bytes, nullptr});
  return std::make_shared<ShiftedBuffer>(static_cast<std::size_t>(lead), bytes);
}

bool is_solid(const LiveArray& array) { return array.padding.empty() && array.layout.is_dense(); }

/// The array's own strides, but for axes of one element, whose strides are an accident of history.
std::vector<std::int64_t> kept_strides(const Strided& layout) {
  auto strides = layout.packed_strides();
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (layout.shape[axis] > 1) strides[axis] = layout.strides[axis];
  }
  return strides;
}

/// How many bytes must come before `begin` for every array that is aligned to stay aligned.
std::int64_t alignment_lead(const Group& group, std::int64_t begin) {
  constexpr std::int64_t kLine = 64;
  // The widest elements have the most to lose. The order of the group must not show in the file.
  std::optional<std::pair<std::int64_t, std::int64_t>> asked;
  for (const LiveArray* array : group) {
    if (!array->phase) continue;
    const std::int64_t distance = reinterpret_cast<std::int64_t>(array->data) - begin;
    const std::pair wish(array->layout.item_size, (*array->phase - distance) & (kLine - 1));
    asked = std::max(asked.value_or(wish), wish);
  }
  if (asked) return asked->second;

  std::int64_t alignment = 1;
  for (const LiveArray* array : group) {
    if (reinterpret_cast<std::int64_t>(array->data) % array->alignment == 0) {
      alignment = std::max(alignment, array->alignment);
    }
  }
  return begin % alignment;
}

void copy_covered(const LiveArray& array, const std::byte* from, std::byte* to) {
  const Strided layout = array.layout.in_memory_order();
  layout.for_each_run(0, layout.count(), [&](std::int64_t offset, std::int64_t count) {
    if (array.padding.empty()) {
      std::copy_n(from + offset, count * layout.item_size, to + offset);
      return;
    }
    for (; count > 0; --count, offset += layout.item_size) {
      std::int64_t start = offset;
      for (const ByteRange& gap : array.padding) {
        std::copy(from + start, from + offset + gap.begin, to + start);
        start = offset + gap.end;
      }
      std::copy(from + start, from + offset + layout.item_size, to + start);
    }
  });
}

void attach_shared(Graph& graph, const Group& group) {
  ByteRange all = group.front()->addresses();
  std::int64_t solid_end = all.begin;
  for (const LiveArray* array : group) {
    const ByteRange range = array->addresses();
    all.end = std::max(all.end, range.end);
    if (is_solid(*array) && range.begin <= solid_end) solid_end = std::max(solid_end, range.end);
  }
  const std::int64_t origin = all.begin - alignment_lead(group, all.begin);
  const auto offset_of = [origin](const LiveArray* array) {
    return reinterpret_cast<std::int64_t>(array->data) - origin;
  };

  std::shared_ptr<Buffer> buffer;
  if (solid_end == all.end) {
    buffer = borrow(all, all.begin - origin);
  } else {
    Memory copy = Memory::zeroed(static_cast<std::size_t>(all.end - origin));
    for (const LiveArray* array : group) {
      copy_covered(*array, array->data, copy.bytes.data() + offset_of(array));
    }
    buffer = Buffer::over(std::move(copy));
  }
  const NodeId storage = graph.add_buffer(Kind::Buffer, std::move(buffer));
  for (const LiveArray* array : group) {
    place_array(graph, array->node, kept_strides(array->layout), offset_of(array), storage);
  }
}

void attach_alone(Graph& graph, const LiveArray& array) {
  const ByteRange addresses = array.addresses();
  if (addresses.size() == 0) {
    const NodeId storage = graph.add_buffer(Kind::Buffer, Buffer::over(Memory::allocate(0)));
    const std::vector<std::int64_t> strides(array.layout.shape.size());
    return place_array(graph, array.node, strides, 0, storage);
  }
  if (is_solid(array)) {
    if (array.phase.value_or(0) != 0) return attach_shared(graph, {&array});
    return place_array(graph, array.node, kept_strides(array.layout), -array.layout.extent()->begin,
                       graph.add_buffer(Kind::Buffer, borrow(addresses)));
  }
  auto packed = std::make_shared<GatheredBuffer>(array, array.layout.in_memory_order());
  // Windows that slide over one array take less room as they are than packed.
  if (static_cast<std::int64_t>(packed->size()) > addresses.size()) {
    return attach_shared(graph, {&array});
  }
  place_array(graph, array.node, array.layout.packed_strides(), 0,
              graph.add_buffer(Kind::Buffer, std::move(packed)));
}

}  // namespace

void place_array(Graph& graph, NodeId array, const std::vector<std::int64_t>& strides,
                 std::int64_t offset, NodeId storage) {
  std::vector<NodeId> parts;
  parts.reserve(strides.size());
  for (const std::int64_t stride : strides) parts.push_back(graph.add_int(stride));
  graph.set_child(array, ArrayNode::kStrides, graph.add_node(Kind::Tuple, parts));
  graph.set_child(array, ArrayNode::kOffset, graph.add_int(offset));
  graph.set_child(array, ArrayNode::kStorage, storage);
}

void attach_buffers(Graph& graph, const std::vector<LiveArray>& arrays) {
  for (const Group& group : group_by_shared_bytes(arrays)) {
    if (group.size() == 1) {
      attach_alone(graph, *group.front());
    } else {
      attach_shared(graph, group);
    }
  }
}

}  // namespace firkin
