#include "pickle/finish.h"

#include <xxhash.h>

#include <random>

#include "firkin/error.h"
#include "graph/cycles.h"
#include "graph/node_table.h"
#include "graph/well_formed.h"

namespace firkin::pickle {
namespace {

/// The file chooses the strings, and must not be able to choose their places in the table.
std::uint64_t seeded_hash(std::string_view text) {
  static const std::uint64_t seed =
      std::uint64_t{std::random_device()()} << 32 | std::random_device()();
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

class Copier {
 public:
  explicit Copier(Draft& draft)
      : draft_(draft), from_(draft.graph()), copies_(from_.size()), unfinished_(from_.size()) {}

  Graph run(NodeId root) && {
    to_.reserve(from_.size(), from_.size(), 0);
    to_.set_root(copy(root));
    while (!open_.empty()) {
      Frame& frame = open_.back();
      if (frame.next == from_.children(frame.from).size()) {
        unfinished_[frame.from] = false;
        open_.pop_back();
        continue;
      }
      const Frame at = frame;
      ++frame.next;
      to_.set_child(copies_[at.from], at.next, copy(from_.child(at.from, at.next)));
    }
    try {
      check_well_formed(to_);
    } catch (const CorruptFileError& error) {
      throw_bad_pickle(error);
    }
    if (cyclic_ && find_unbuildable_cycle(to_)) {
      throw_bad_pickle("a value is among the parts from which it must be made");
    }
    return std::move(to_);
  }

 private:
  struct Frame {
    NodeId from;
    std::uint32_t next;
  };

  NodeId copy(NodeId given) {
    const NodeId id = draft_.resolve(given);
    const Kind kind = from_.kind(id);
    if (kind <= Kind::True) return static_cast<NodeId>(kind);
    if (copies_[id] == kNone) return copies_[id] = has_children(kind) ? open(id) : leaf(id);
    cyclic_ |= unfinished_[id];
    return copies_[id];
  }

  NodeId leaf(NodeId id) {
    const Kind kind = from_.kind(id);
    if (kind == Kind::Int) return to_.add_int(from_.integer(id));
    if (kind == Kind::Float) return to_.add_float(from_.real(id));
    if (from_.in_buffer(id)) return to_.add_buffer(kind, from_.buffer(id));
    const std::string_view text = from_.text(id);
    if (kind != Kind::Str && kind != Kind::Bytes) return to_.add_text(kind, text);
    return texts_.find_or_add(
        seeded_hash(text),
        [&](NodeId known) { return to_.kind(known) == kind && to_.text(known) == text; },
        [&] { return to_.add_text(kind, text); });
  }

  NodeId open(NodeId id) {
    const std::uint64_t max_depth = draft_.budget().limits().max_depth;
    if (open_.size() >= max_depth)
      throw_over_limit("the model is nested too deeply", "max_depth", max_depth);
    const NodeId made = to_.add_placeholder();
    to_.define(made, from_.kind(id), from_.children(id).size(), from_.tag(id));
    open_.push_back({id, 0});
    unfinished_[id] = true;
    return made;
  }

  Draft& draft_;
  const Graph& from_;
  Graph to_;
  std::vector<NodeId> copies_;
  std::vector<bool> unfinished_;
  std::vector<Frame> open_;
  NodeTable texts_;
  bool cyclic_ = false;
};

}  // namespace

Graph finish(Draft& draft, NodeId root) { return Copier(draft).run(root); }

}  // namespace firkin::pickle
