#include <algorithm>

#include "build.h"
#include "firkin/code.h"

namespace firkin {

/// Makes stored code in steps: an empty shell, its members, and then each captured value.
///
/// A method often refers to an instance of its own class, such as the model in a global. Making
/// that instance needs the finished class, so such values wait until no class on the cycle is open.
bool Builder::descend_code(NodeId id) {
  const CodeNode code(graph_, id);
  const bool is_class = code.form == CodeNode::Form::Class;
  Cycle& cycle = cycles_[cycle_of_[id]];
  const auto enter = [&](NodeId child) {
    if (!must_enter(child)) return false;
    stack_.push_back(child);
    return true;
  };
  const auto [known, first_visit] = code_steps_.try_emplace(id, CodeStep::Shell);
  CodeStep& step = known->second;
  if (first_visit && is_class) ++cycle.open_classes;

  if (step == CodeStep::Shell) {
    if (enter(code.recipe)) return true;
    slots_[id].object = loading_.attr("code")
                            .attr("make")(describe_code(id), to_keywords(take(code.recipe)))
                            .release()
                            .ptr();
    ++steps_;
    step = CodeStep::Members;
  }
  const nb::handle object = slots_[id].object;
  if (step == CodeStep::Members) {
    if (enter(code.members)) return true;
    loading_.attr("code").attr("set_members")(object, to_keywords(take(code.members)));
    step = CodeStep::Values;
  }
  if (step == CodeStep::Values) {
    const auto pairs = graph_.children(code.values);
    for (std::uint32_t& next = slots_[id].next; next < pairs.size(); next += 2) {
      const Binding binding{nb::borrow(object), pairs[next], pairs[next + 1]};
      if (must_wait(id, binding.value)) {
        cycle.waiting.push_back(binding);
      } else if (enter(binding.value)) {
        return true;
      } else {
        bind(binding);
      }
    }
    loading_.attr("code").attr("complete")(object);
    if (is_class) --cycle.open_classes;
    step = CodeStep::Waiting;
  }
  while (cycle.open_classes == 0 && !cycle.waiting.empty()) {
    const auto value = next_waiting(cycle);
    if (value && enter(*value)) return true;
  }
  return false;
}

bool Builder::must_wait(NodeId holder, NodeId value) const {
  const std::uint32_t cycle = cycle_of_[holder];
  if (cycle == 0 || cycle_of_[value] != cycle || cycles_[cycle].open_classes == 0) return false;
  if (slots_[value].object != nullptr) return false;
  return graph_.kind(value) != Kind::Code || CodeNode(graph_, value).form == CodeNode::Form::Class;
}

/// Binds the values that exist by now, and picks the next to make. Instances go last, because their
/// `__setstate__` may use any of the others.
std::optional<NodeId> Builder::next_waiting(Cycle& cycle) {
  std::erase_if(cycle.waiting, [&](const Binding& each) {
    if (slots_[each.value].object == nullptr) return false;
    bind(each);
    return true;
  });
  if (cycle.waiting.empty()) return std::nullopt;
  return std::ranges::min(cycle.waiting, {},
                          [&](const Binding& each) {
                            const Kind kind = graph_.kind(each.value);
                            return std::tuple(kind != Kind::Code, stages_[each.value],
                                              kind == Kind::Object);
                          })
      .value;
}

/// The tuple that lists the values is never made, so the references that it holds are not used up.
void Builder::bind(const Binding& binding) {
  ++slots_[binding.value].uses;
  loading_.attr("code").attr("set_value")(binding.holder, to_str(graph_.text(binding.name)),
                                          take(binding.value));
}

nb::object Builder::describe_code(NodeId id) {
  const CodeNode code(graph_, id);
  const Plan::Definition& definition = plan_.definitions().at(id);
  return hooks_.attr("Stored")(static_cast<int>(code.form), code.importable, to_str(code.module),
                               to_str(code.name), make_leaf(code.source), definition.by_name,
                               definition.stored, to_str(definition.digest));
}

}  // namespace firkin
