#include "graph/text.h"
#include "pickle/dtypes.h"
#include "pickle/joblib.h"
#include "pickle/literals.h"
#include "pickle/machine.h"
#include "pickle/names.h"
#include "pickle/torch/files.h"

namespace firkin::pickle {

NodeId Machine::read_global() {
  const std::string module(line());
  return global(module, line());
}

void Machine::stack_global() {
  const auto name = draft_.text(pop());
  const auto module = draft_.text(pop());
  if (!module || !name) throw_bad_pickle("a name is not a string");
  push(global(*module, *name));
}

NodeId Machine::global(std::string_view module, std::string_view name) {
  if (!is_global_name(module, name)) {
    throw_bad_pickle(quoted(std::string(module).append(".").append(name)) +
                     " is not a name that Python could import");
  }
  reading_.clues.numpy1_names |= module.starts_with("numpy.core.");
  reading_.clues.numpy2_names |= module.starts_with("numpy._core.");
  const Name present = present_name({module, name}, protocol_);
  const std::size_t known = graph_.size();
  const NodeId id = draft_.global(present.module, present.name);
  if (id >= known) reading_.actions.push_back(id);
  return id;
}

NodeId Machine::object(How how, NodeId callee, NodeId args, NodeId keywords) {
  if (!draft_.is(callee, Kind::Global) && !draft_.is(callee, Kind::Object)) {
    throw_bad_pickle("it calls something that is not a class or function");
  }
  if (args != kNone && !draft_.is(args, Kind::Tuple)) {
    throw_bad_pickle("the arguments of a call are not a tuple");
  }
  const NodeId id = draft_.object(how, callee);
  if (!graph_.children(args).empty()) graph_.set_child(id, ObjectNode::kArgs, args);
  graph_.set_child(id, ObjectNode::kKeywords, keywords);
  reading_.actions.push_back(id);
  return id;
}

/// Two calls stand in for opcodes that old protocols lack. They are interpreted at once, because
/// joblib's array wrappers and their dtypes, which may be made of them, steer the parsing.
/// A third holds pickles of its own.
void Machine::reduce() {
  const NodeId args = pop();
  const NodeId callee = pop();
  const auto given =
      draft_.is(args, Kind::Tuple) ? graph_.children(args) : std::span<const NodeId>();
  if (given.size() == 2 && draft_.is_global(callee, "_codecs", "encode") &&
      draft_.is(given[0], Kind::Str) && graph_.is_text(given[1], "latin1")) {
    reading_.budget.spend_bytes(graph_.text_size(given[0]));
    const auto bytes = to_latin1(graph_.text(given[0]));
    if (!bytes) throw_bad_pickle("a string that stands for bytes is not Latin-1");
    return push(graph_.add_text(Kind::Bytes, *bytes));
  }
  if (given.size() == 3 && draft_.is_global(callee, "copyreg", "_reconstructor") &&
      draft_.is_global(given[1], "builtins", "object") && given[2] == kNone) {
    return push(object(How::New, given[0], kNone));
  }
  if (given.size() == 1 && draft_.is_global(callee, "torch.storage", "_load_from_bytes") &&
      (draft_.is(given[0], Kind::Bytes) || draft_.is_python2_str(given[0]))) {
    return push(read_nested_torch(reading_, given[0]));
  }
  push(object(How::Call, callee, args));
}

void Machine::new_object(bool has_keywords) {
  NodeId keywords = kNone;
  if (has_keywords) {
    const NodeId given = settled(pop());
    if (!draft_.is(given, Kind::Dict)) throw_bad_pickle("the keywords of a call are not a dict");
    if (!graph_.children(given).empty()) keywords = draft_.tuple(draft_.parts(given));
  }
  const NodeId args = pop();
  push(object(How::New, pop(), args, keywords));
}

/// An instance of a classic class of Python 2 is initialised only if it has arguments.
void Machine::instantiate(NodeId type, std::size_t start) {
  const How how = start == stack_.size() ? How::New : How::Call;
  collect(Kind::Tuple, start);
  push(object(how, type, pop()));
}

void Machine::build() {
  const NodeId state = pop();
  const NodeId id = top();
  if (!draft_.is(id, Kind::Object)) {
    throw_bad_pickle("it sets the state of a class, function or plain value, as no writer does");
  }
  if (graph_.child(id, ObjectNode::kState) != kNone) {
    throw_bad_pickle("it sets the state of one object twice, as no writer does");
  }
  graph_.set_child(id, ObjectNode::kState, state);
  if (draft_.is_object(id, "numpy", "dtype")) {
    settle_state(state);
    rewrite_dtype(draft_, id);
  } else if (is_array_wrapper(draft_, id)) {
    settle_state(state);
    // joblib ends the frame here, and writes the array outside any.
    if (input_.position() == frame_end_) frame_end_ = 0;
    stack_.back() = read_wrapped_array(reading_, input_, id);
    draft_.replace(id, stack_.back());
  }
}

void Machine::settle_state(NodeId state) {
  for (const NodeId part : draft_.parts(settled(state))) settled(part);
}

/// Two honest patterns throw a call's result away. Any other stays among the actions, unreachable.
void Machine::discard() {
  if (!marks_.empty() && marks_.back() == stack_.size()) return marks_.pop_back();
  const NodeId id = pop();
  if (!draft_.is(id, Kind::Object) || reading_.actions.back() != id) return;
  const ObjectNode call(graph_, id);
  const auto args = graph_.children(call.args);

  // A reducer with a state setter: setter(object, state).
  if (call.how == How::Call && args.size() == 2 && !stack_.empty() && args[0] == stack_.back() &&
      draft_.is(args[0], Kind::Object) && graph_.child(args[0], ObjectNode::kState) == kNone &&
      args[1] != kNone) {
    graph_.set_child(args[0], ObjectNode::kState, args[1]);
    graph_.set_child(args[0], ObjectNode::kSetter, call.callee);
    return reading_.actions.pop_back();
  }
  // An object that was reached again through its own arguments is made twice. The first is kept.
  const std::string_view next = input_.peek(1);
  const auto op = static_cast<Op>(next.empty() ? 0 : next[0]);
  if (op != Op::Get && op != Op::BinGet && op != Op::LongBinGet) return;
  input_.take(1);
  step(op);
  if (draft_.is(top(), Kind::Object) && graph_.child(top(), ObjectNode::kCallee) == call.callee) {
    reading_.repeats.push_back(id);
  }
}

}  // namespace firkin::pickle
