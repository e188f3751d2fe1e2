#pragma once
#include <map>
#include <unordered_map>
#include <vector>

#include "pickle/input.h"
#include "pickle/opcodes.h"
#include "pickle/reading.h"

namespace firkin::pickle {

class Storages;

/// Pickle's stack machine, but where pickle imports a name or makes a call, it adds a node that
/// says so. One machine parses one pickle; a nested pickle gets its own.
class Machine {
 public:
  /// Without `storages`, persistent ids are refused.
  Machine(Reading& reading, Input& input, Storages* storages = nullptr)
      : reading_(reading),
        draft_(reading.draft),
        graph_(draft_.graph()),
        input_(input),
        storages_(storages) {}

  /// Reads up to and including STOP, and returns the pickle's value.
  NodeId run();

  /// How many opcodes were read.
  std::uint64_t steps() const { return steps_; }
  /// While `error` is being handled, throws it again, with the last opcode's place if it is damage.
  [[noreturn]] void rethrow_located(const Error& error) const;

 private:
  // machine.cpp: the stack, the memo and containers.
  void step(Op op);
  void begin_frame();
  void push(NodeId id) { stack_.push_back(id); }
  NodeId pop();
  NodeId top() const;
  /// Where the topmost `count` values start.
  std::size_t last(std::size_t count) const;
  /// Removes the last mark, and returns where the values above it start.
  std::size_t pop_mark();
  void collect(Kind kind, std::size_t start);
  void extend(Kind kind, std::size_t start);
  /// Brings a container's node up to date with what was added to it, and returns it.
  NodeId settled(NodeId id);
  void put(std::uint64_t key);
  void get(std::uint64_t key);

  // machine_values.cpp: numbers and strings.
  void step_value(Op op);
  std::string_view line();
  std::uint64_t line_number();
  std::uint64_t signed_length();
  NodeId read_text(Kind kind, std::uint64_t size);
  NodeId read_str(std::uint64_t size);
  NodeId read_python2_str(std::uint64_t size);
  NodeId python2_str(std::string_view bytes);
  NodeId from_python2(NodeId id);
  NodeId read_long(std::uint64_t size);

  // machine_objects.cpp: names, calls and state.
  NodeId read_global();
  NodeId global(std::string_view module, std::string_view name);
  void stack_global();
  NodeId object(How how, NodeId callee, NodeId args, NodeId keywords = kNone);
  void reduce();
  void new_object(bool has_keywords);
  void instantiate(NodeId type, std::size_t start);
  void build();
  void settle_state(NodeId state);
  void discard();

  Reading& reading_;
  Draft& draft_;
  Graph& graph_;
  Input& input_;
  Storages* storages_;
  std::vector<NodeId> stack_;
  std::vector<std::size_t> marks_;
  /// Writers number their entries from 0 or 1. Any others go in the map.
  std::vector<NodeId> memo_;
  std::map<std::uint64_t, NodeId> sparse_memo_;
  std::uint64_t memo_size_ = 0;
  /// What has been added to a container since its node was defined.
  std::unordered_map<NodeId, std::vector<NodeId>> added_;
  std::uint64_t frame_end_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t steps_ = 0;
  int protocol_ = 0;
};

/// Runs a machine on one of the pickles of a file that is known to hold some.
NodeId parse_pickle(Reading& reading, Input& input, Storages* storages = nullptr);

}  // namespace firkin::pickle
