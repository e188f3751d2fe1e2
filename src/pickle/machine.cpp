#include "pickle/machine.h"

#include <fmt/core.h>

#include "pickle/torch/storages.h"

namespace firkin::pickle {
namespace {

constexpr NodeId kUnset = UINT32_MAX;
/// An honest file has one pickle inside another for each level of arrays of objects, and joblib
/// wraps only the outermost.
constexpr int kMaxNesting = 8;

[[noreturn]] void throw_elsewhere(std::string_view what, std::string_view how) {
  throw IncompatibleError(fmt::format(
      "the pickle refers to {}, which is not in the file. Load it {}, if you trust it, and save it "
      "with firkin.dump.",
      what, how));
}

}  // namespace

NodeId Machine::run() {
  if (++reading_.nesting > kMaxNesting) throw_bad_pickle("pickles are nested in it too deeply");
  while (true) {
    position_ = input_.position();
    const auto op = input_.fixed<Op>();
    if (op == Op::Stop) break;
    reading_.budget.spend_values(op == Op::Memoize || op == Op::BinPut || op == Op::LongBinPut ? 0
                                                                                               : 1);
    step(op);
    ++steps_;
    if (position_ < frame_end_ && input_.position() > frame_end_) {
      throw_bad_pickle("a value reaches past the end of its frame");
    }
  }
  const NodeId root = pop();
  if (!stack_.empty() || !marks_.empty()) throw_bad_pickle("it stops with values left over");
  if (input_.position() < frame_end_) throw_bad_pickle("it stops before the end of its frame");
  while (!added_.empty()) settled(added_.begin()->first);
  --reading_.nesting;
  return root;
}

void Machine::rethrow_located(const Error& error) const {
  constexpr std::string_view kDamaged = "the pickle is damaged";
  const std::string_view message = error.what();
  if (!message.starts_with(kDamaged) || !message.substr(kDamaged.size()).starts_with(':')) throw;
  throw CorruptFileError(
      fmt::format("{} at byte {}{}", kDamaged, position_, message.substr(kDamaged.size())));
}

NodeId parse_pickle(Reading& reading, Input& input, Storages* storages) {
  Machine machine(reading, input, storages);
  try {
    return machine.run();
  } catch (const Error& error) {
    machine.rethrow_located(error);
  }
}

void Machine::step(Op op) {
  switch (op) {
    case Op::Proto:
      protocol_ = input_.fixed<std::uint8_t>();
      if (protocol_ > kHighestProtocol) {
        throw IncompatibleError(fmt::format(
            "the pickle has protocol {}, and this firkin reads up to {}. Upgrade firkin; or the "
            "file is damaged.",
            protocol_, kHighestProtocol));
      }
      if (reading_.nesting == 1) reading_.clues.protocol = protocol_;
      return;
    case Op::Frame:
      return begin_frame();
    case Op::Mark:
      return marks_.push_back(stack_.size());
    case Op::Pop:
      return discard();
    case Op::PopMark:
      return stack_.resize(pop_mark());
    case Op::Dup:
      return push(top());

    case Op::Put:
      return put(line_number());
    case Op::BinPut:
      if (reading_.nesting == 1 && protocol_ == 0) reading_.clues.protocol = 1;
      return put(input_.fixed<std::uint8_t>());
    case Op::LongBinPut:
      return put(input_.fixed<std::uint32_t>());
    case Op::Memoize:
      return put(memo_size_);
    case Op::Get:
      return get(line_number());
    case Op::BinGet:
      return get(input_.fixed<std::uint8_t>());
    case Op::LongBinGet:
      return get(input_.fixed<std::uint32_t>());

    case Op::EmptyTuple:
      return collect(Kind::Tuple, stack_.size());
    case Op::Tuple1:
      return collect(Kind::Tuple, last(1));
    case Op::Tuple2:
      return collect(Kind::Tuple, last(2));
    case Op::Tuple3:
      return collect(Kind::Tuple, last(3));
    case Op::Tuple:
      return collect(Kind::Tuple, pop_mark());
    case Op::EmptyList:
      return collect(Kind::List, stack_.size());
    case Op::List:
      return collect(Kind::List, pop_mark());
    case Op::EmptyDict:
      return collect(Kind::Dict, stack_.size());
    case Op::Dict:
      return collect(Kind::Dict, pop_mark());
    case Op::EmptySet:
      return collect(Kind::Set, stack_.size());
    case Op::FrozenSet:
      return collect(Kind::FrozenSet, pop_mark());
    case Op::Append:
      return extend(Kind::List, last(1));
    case Op::Appends:
      return extend(Kind::List, pop_mark());
    case Op::SetItem:
      return extend(Kind::Dict, last(2));
    case Op::SetItems:
      return extend(Kind::Dict, pop_mark());
    case Op::AddItems:
      return extend(Kind::Set, pop_mark());

    case Op::Global:
      return push(read_global());
    case Op::StackGlobal:
      return stack_global();
    case Op::Reduce:
      return reduce();
    case Op::NewObj:
      return new_object(false);
    case Op::NewObjEx:
      return new_object(true);
    case Op::Build:
      return build();
    case Op::Inst: {
      const NodeId type = read_global();
      return instantiate(type, pop_mark());
    }
    case Op::Obj: {
      const std::size_t start = pop_mark();
      if (start == stack_.size()) throw_bad_pickle("an instance has no class");
      const NodeId type = stack_[start];
      stack_.erase(stack_.begin() + static_cast<std::ptrdiff_t>(start));
      return instantiate(type, start);
    }

    case Op::Ext1:
    case Op::Ext2:
    case Op::Ext4:
      throw_elsewhere("a name by its number in copyreg's table of extensions",
                      "with pickle in a program that registers them");
    case Op::BinPersId:
      if (storages_ != nullptr) return push(storages_->resolve(pop()));
      [[fallthrough]];
    case Op::PersId:
      throw_elsewhere("an object by a persistent id", "with the library that wrote it");
    case Op::NextBuffer:
    case Op::ReadOnlyBuffer:
      throw_elsewhere("an out-of-band buffer", "with pickle.load(file, buffers=...)");
    default:
      return step_value(op);
  }
}

void Machine::begin_frame() {
  const auto size = input_.fixed<std::uint64_t>();
  if (position_ < frame_end_) throw_bad_pickle("a frame starts inside another");
  if (size > UINT64_MAX / 2) throw_bad_pickle("a frame has an impossible size");
  frame_end_ = input_.position() + size;
}

std::size_t Machine::last(std::size_t count) const {
  if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count) {
    throw_bad_pickle("an opcode lacks the values that it works on");
  }
  return stack_.size() - count;
}

NodeId Machine::top() const { return stack_[last(1)]; }

NodeId Machine::pop() {
  const NodeId id = top();
  stack_.pop_back();
  return id;
}

std::size_t Machine::pop_mark() {
  if (marks_.empty()) throw_bad_pickle("a group of values has no start");
  const std::size_t start = marks_.back();
  marks_.pop_back();
  return start;
}

void Machine::collect(Kind kind, std::size_t start) {
  const auto items = std::span(stack_).subspan(start);
  if (kind == Kind::Dict && items.size() % 2 != 0) throw_bad_pickle("a key has no value");
  const NodeId id = graph_.add_node(kind, items);
  stack_.resize(start);
  push(id);
}

void Machine::extend(Kind kind, std::size_t start) {
  NodeId target = stack_[last(stack_.size() - start + 1)];
  const auto items = std::span(stack_).subspan(start);
  if (kind == Kind::Dict && items.size() % 2 != 0) throw_bad_pickle("a key has no value");
  if (draft_.is(target, Kind::Object) && kind != Kind::Set) {
    if (items.empty()) return;
    const auto slot = kind == Kind::List ? ObjectNode::kItems : ObjectNode::kEntries;
    if (graph_.child(target, slot) == kNone) graph_.set_child(target, slot, draft_.tuple({}));
    target = graph_.child(target, slot);
  } else if (!draft_.is(target, kind)) {
    throw_bad_pickle("it adds items to something that is not a container for them");
  }
  if (graph_.children(target).empty()) {
    graph_.define(target, graph_.kind(target), items.size());
    for (std::size_t i = 0; i < items.size(); ++i) graph_.set_child(target, i, items[i]);
  } else {
    std::vector<NodeId>& added = added_[target];
    added.insert(added.end(), items.begin(), items.end());
  }
  stack_.resize(start);
}

NodeId Machine::settled(NodeId id) {
  const auto added = added_.find(id);
  if (added == added_.end()) return id;
  std::vector<NodeId> all = draft_.parts(id);
  all.insert(all.end(), added->second.begin(), added->second.end());
  added_.erase(added);
  graph_.define(id, graph_.kind(id), all.size());
  for (std::size_t i = 0; i < all.size(); ++i) graph_.set_child(id, i, all[i]);
  return id;
}

void Machine::put(std::uint64_t key) {
  const NodeId id = top();
  if (key >= memo_.size() && key < 2 * memo_size_ + 256 && sparse_memo_.empty()) {
    memo_.resize(2 * key + 1, kUnset);
  }
  NodeId& entry =
      key < memo_.size() ? memo_[key] : sparse_memo_.try_emplace(key, kUnset).first->second;
  if (std::exchange(entry, id) == kUnset && ++memo_size_ > reading_.options.limits.max_nodes) {
    reading_.budget.spend_values(memo_size_);
  }
}

void Machine::get(std::uint64_t key) {
  if (key < memo_.size() && memo_[key] != kUnset) return push(draft_.resolve(memo_[key]));
  const auto found = sparse_memo_.find(key);
  if (found == sparse_memo_.end()) throw_bad_pickle("it refers to a value that it never gave");
  push(draft_.resolve(found->second));
}

}  // namespace firkin::pickle
