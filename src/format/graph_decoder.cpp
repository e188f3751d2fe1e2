#include "format/graph_coding.h"
#include "graph/byte_io.h"
#include "graph/cycles.h"
#include "graph/text.h"
#include "graph/value_limit.h"
#include "graph/well_formed.h"

namespace firkin {
namespace {

class Decoder {
 public:
  Decoder(const std::array<std::span<const std::byte>, kStreamCount>& streams,
          const std::vector<std::shared_ptr<Buffer>>& buffers, const Limits& limits)
      : tags_(streams[kTags], "the graph"),
        sizes_(streams[kSizes], "the graph"),
        references_(streams[kReferences], "the graph"),
        ints_(streams[kInts], "the graph"),
        floats_(streams[kFloats], "the graph"),
        text_(streams[kText], "the graph"),
        buffers_(buffers),
        limits_(limits),
        most_nodes_(most_values(limits)) {}

  Graph run() && {
    // A node has one tag or two, so the count is bounded before anything is allocated.
    if (tags_.remaining() / 2 > most_nodes_) throw_too_many_values(limits_);
    graph_.reserve(tags_.remaining(), tags_.remaining(), text_.remaining());
    unclaimed_ = tags_.remaining();
    graph_.set_root(read());
    while (!open_.empty()) {
      Frame& frame = open_.back();
      if (frame.next == frame.count) {
        if (frame.shared != kNotShared) unfinished_[frame.shared] = false;
        open_.pop_back();
        continue;
      }
      const NodeId parent = frame.id;
      const std::uint32_t index = frame.next++;
      graph_.set_child(parent, index, read());
    }
    for (const ByteReader* stream : {&tags_, &sizes_, &references_, &ints_, &floats_, &text_}) {
      stream->expect_end();
    }
    if (buffers_used_ != buffers_.size()) throw_malformed("it holds a buffer that nothing uses");
    check_well_formed(graph_);
    if (cyclic_ && find_unbuildable_cycle(graph_)) {
      throw_malformed("a value is among the parts from which it must be made");
    }
    return std::move(graph_);
  }

 private:
  static constexpr std::uint32_t kNotShared = UINT32_MAX;

  struct Frame {
    NodeId id;
    std::uint32_t next;
    std::uint32_t count;
    std::uint32_t shared;
  };

  NodeId read() {
    if (++nodes_ > most_nodes_) throw_too_many_values(limits_);
    const auto tag = tags_.fixed<std::uint8_t>();
    if (tag == kReferenceTag) return follow_reference();
    const auto kind = static_cast<Kind>(tag & kKindBits);
    const bool shared = (tag & kSharedFlag) != 0;
    const bool in_buffer = (tag & kInBufferFlag) != 0;
    if (kind > Kind::Code) {
      throw IncompatibleError(
          "the file holds a kind of value that this firkin does not know. "
          "Upgrade firkin.");
    }
    if ((in_buffer && !has_text(kind)) || (shared && kind <= Kind::Int)) {
      throw_malformed("a value has flags that do not fit its kind");
    }
    const NodeId id = has_children(kind) ? open(kind, shared) : read_leaf(kind, in_buffer);
    if (shared) {
      shared_.push_back(id);
      unfinished_.push_back(has_children(kind));
    }
    return id;
  }

  NodeId follow_reference() {
    const std::uint64_t number = references_.varint();
    if (number >= shared_.size()) throw_malformed("a reference leads nowhere");
    cyclic_ |= unfinished_[number];
    return shared_[number];
  }

  NodeId open(Kind kind, bool shared) {
    const std::uint8_t tag = kind >= Kind::Global ? tags_.fixed<std::uint8_t>() : 0;
    const std::uint64_t count = sizes_.varint();
    // Each child needs a tag of its own, so all the counts together cannot exceed the tags.
    if (count > unclaimed_) throw_malformed("a container has more items than the graph has values");
    unclaimed_ -= count;
    if (open_.size() >= limits_.max_depth) {
      throw_over_limit("the model is nested too deeply", "max_depth", limits_.max_depth);
    }
    const NodeId id = graph_.add_placeholder();
    graph_.define(id, kind, count, tag);
    open_.push_back({id, 0, static_cast<std::uint32_t>(count),
                     shared ? static_cast<std::uint32_t>(shared_.size()) : kNotShared});
    return id;
  }

  NodeId read_leaf(Kind kind, bool in_buffer) {
    if (kind <= Kind::True) return static_cast<NodeId>(kind);
    if (kind == Kind::Int) return graph_.add_int(unzigzag(ints_.varint()));
    if (kind == Kind::Float) return graph_.add_float(floats_.fixed<double>());
    const NodeId id = in_buffer || kind == Kind::Buffer ? next_buffer(kind) : short_text(kind);
    if (kind == Kind::BigInt) {
      if (graph_.text_size(id) > limits_.max_int_bytes) {
        throw_over_limit("the model holds too large an integer", "max_int_bytes",
                         limits_.max_int_bytes);
      }
      if (graph_.text_size(id) <= 8) throw_malformed("a big integer is not big");
    }
    return id;
  }

  NodeId short_text(Kind kind) {
    const std::string_view text = as_text(text_.take(sizes_.varint()));
    if (text.size() >= Graph::kLongText) throw_malformed("long text is not in a buffer");
    if (kind == Kind::Str && !is_utf8(text)) throw_malformed("a string is not UTF-8");
    return graph_.add_text(kind, text);
  }

  NodeId next_buffer(Kind kind) {
    if (buffers_used_ == buffers_.size()) throw_malformed("a buffer is missing");
    const auto& buffer = buffers_[buffers_used_++];
    if (has_text(kind) && buffer->size() < Graph::kLongText) {
      throw_malformed("short text is in a buffer");
    }
    return graph_.add_buffer(kind, buffer);
  }

  ByteReader tags_, sizes_, references_, ints_, floats_, text_;
  const std::vector<std::shared_ptr<Buffer>>& buffers_;
  const Limits& limits_;
  std::uint64_t most_nodes_;
  Graph graph_;
  std::vector<Frame> open_;
  std::vector<NodeId> shared_;
  std::vector<bool> unfinished_;
  std::size_t buffers_used_ = 0;
  std::uint64_t nodes_ = 0;
  std::uint64_t unclaimed_ = 0;
  bool cyclic_ = false;
};

}  // namespace

Graph decode_graph(const std::array<std::span<const std::byte>, kStreamCount>& streams,
                   const std::vector<std::shared_ptr<Buffer>>& buffers, const Limits& limits) {
  return Decoder(streams, buffers, limits).run();
}

}  // namespace firkin
