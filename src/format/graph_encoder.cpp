#include "format/graph_coding.h"
#include "graph/byte_io.h"
#include "graph/cycles.h"
#include "graph/describe.h"
#include "graph/paths.h"

namespace firkin {
namespace {

class Encoder {
 public:
  explicit Encoder(const Graph& graph) : graph_(graph), marks_(count_references(graph)) {}

  EncodedGraph run() && {
    write(graph_.root());
    while (!open_.empty()) {
      Frame& frame = open_.back();
      if (frame.next != frame.end) {
        write(*frame.next++);
      } else {
        if (frame.shared != kNotShared) unfinished_[frame.shared] = false;
        open_.pop_back();
      }
    }
    if (cyclic_) refuse_unbuildable_cycle();
    for (std::size_t i = 0; i < kStreamCount; ++i) result_.streams[i] = streams_[i].release();
    return std::move(result_);
  }

 private:
  static constexpr std::uint32_t kNotShared = UINT32_MAX;
  /// A mark is first a count of references. Once a shared node is written, it is this plus the
  /// node's number among the shared ones.
  static constexpr std::uint32_t kWritten = 1U << 31;

  struct Frame {
    const NodeId* next;
    const NodeId* end;
    std::uint32_t shared;
  };

  void write(NodeId id) {
    const Kind kind = graph_.kind(id);
    auto tag = static_cast<std::uint8_t>(kind);
    std::uint32_t shared = kNotShared;
    if (kind > Kind::Int && marks_[id] > 1) {
      if (marks_[id] >= kWritten) return refer_to(marks_[id] - kWritten);
      shared = static_cast<std::uint32_t>(unfinished_.size());
      marks_[id] = kWritten + shared;
      unfinished_.push_back(has_children(kind));
      tag |= kSharedFlag;
    }
    if (has_text(kind) && graph_.in_buffer(id)) tag |= kInBufferFlag;
    streams_[kTags].fixed(tag);

    if (kind == Kind::Int) {
      streams_[kInts].varint(zigzag(graph_.integer(id)));
    } else if (kind == Kind::Float) {
      streams_[kFloats].fixed(graph_.integer(id));
    } else if (graph_.in_buffer(id)) {
      result_.buffers.push_back(id);
    } else if (has_text(kind)) {
      streams_[kSizes].varint(graph_.text_size(id));
      streams_[kText].put(as_bytes(graph_.text(id)));
    } else if (has_children(kind)) {
      const auto children = graph_.children(id);
      if (kind >= Kind::Global) streams_[kTags].fixed(graph_.tag(id));
      streams_[kSizes].varint(children.size());
      open_.push_back({children.data(), children.data() + children.size(), shared});
    }
  }

  void refer_to(std::uint32_t shared) {
    streams_[kTags].fixed(kReferenceTag);
    streams_[kReferences].varint(shared);
    cyclic_ |= unfinished_[shared];
  }

  void refuse_unbuildable_cycle() const {
    if (const auto id = find_unbuildable_cycle(graph_)) {
      throw UnsavableError("cannot save " + Paths(graph_).to(*id) + " (" + describe(graph_, *id) +
                           "): it is among the arguments from which it must be made. Have "
                           "__reduce__ return that reference in the state, not the arguments.");
    }
  }

  const Graph& graph_;
  std::vector<std::uint32_t> marks_;
  std::vector<bool> unfinished_;
  std::vector<Frame> open_;
  bool cyclic_ = false;
  std::array<ByteWriter, kStreamCount> streams_;
  EncodedGraph result_;
};

}  // namespace

EncodedGraph encode_graph(const Graph& graph) { return Encoder(graph).run(); }

}  // namespace firkin
