#include "models/weights.h"

#include <algorithm>

#include "firkin/error.h"
#include "graph/describe.h"
#include "graph/paths.h"
#include "models/torch_tensor.h"

namespace firkin {
namespace {

constexpr std::size_t kLongestName = 4096;
constexpr std::size_t kMostRevisits = 1 << 20;
constexpr std::array kTorchHolders{"_parameters", "_buffers", "_modules"};

class Walk {
 public:
  explicit Walk(const Value& model) : graph_(model.graph()), ledger_(model.ledger()) {
    pending_.push_back({model.id(), "", 0});
  }

  std::vector<Weight> run() && {
    while (!pending_.empty()) {
      const Place place = std::move(pending_.back());
      pending_.pop_back();
      ancestors_.resize(place.depth);
      const std::size_t first = pending_.size();
      visit(place);
      std::reverse(pending_.begin() + first, pending_.end());
    }
    return std::move(found_);
  }

 private:
  struct Place {
    NodeId id;
    std::string name;
    std::size_t depth;
  };

  void visit(const Place& place) {
    const Value value(graph_, place.id, ledger_);
    if (value.is_array()) return add_array(place, value);
    const bool is_object = value.kind() == Kind::Object;
    if (is_object && graph_.is_text(ObjectNode(graph_, place.id).via, kTensorAdapter))
      return add_tensor(place, value);
    const bool is_module = is_object && value.find("_parameters") && value.find("_modules");
    // A module that is used twice has its weights under both names, as in its state_dict.
    if (!seen_.insert(place.id).second &&
        (!is_module || std::ranges::count(ancestors_, place.id) != 0))
      return;
    ancestors_.push_back(place.id);
    is_module ? add_torch_members(place, value) : add_members(place, place.id, {});
  }

  void add_array(const Place& place, const Value& array) {
    const bool is_plain = !ArrayNode(graph_, place.id).dtype().has(DTypeNode::kHoldsObjects);
    found_.push_back({place.name, is_plain ? std::optional(array) : std::nullopt, ""});
  }

  void add_tensor(const Place& place, const Value& tensor) {
    const auto data = tensor.find("data"), dtype = tensor.find("dtype");
    const auto has = [&](const char* field) { return tensor.find_set(field).has_value(); };
    const bool is_plain = data && data->kind() == Kind::Array && dtype &&
                          dtype->kind() == Kind::Str &&
                          !ArrayNode(graph_, data->id()).dtype().has(DTypeNode::kHoldsObjects) &&
                          std::ranges::none_of(std::array{"layout", "conj", "neg", "scale"}, has);
    found_.push_back({place.name, is_plain ? data : std::nullopt, is_plain ? dtype->text() : ""});
  }

  void add_torch_members(const Place& place, const Value& module) {
    if (++modules_ > graph_.size() + kMostRevisits)
      throw LimitError("the model repeats its modules too often for their weights to be listed.");
    std::unordered_set<std::string_view> unsaved;
    if (const auto names = module.find("_non_persistent_buffers_set")) {
      for (const NodeId name : graph_.children(names->id())) {
        if (graph_.kind(name) == Kind::Str) unsaved.insert(graph_.text(name));
      }
    }
    for (const char* holder : kTorchHolders) {
      if (const auto members = module.find(holder)) add_members(place, members->id(), unsaved);
    }
  }

  void add_members(const Place& place, NodeId holder,
                   const std::unordered_set<std::string_view>& skipped) {
    using Role = Member::Role;
    for (const Member& member : members_of(graph_, holder)) {
      ledger_.charge(sizeof(Member));
      const Kind kind = graph_.kind(member.value);
      if (!has_children(kind) || kind == Kind::Code || kind == Kind::Global ||
          kind == Kind::DType || kind == Kind::Scalar)
        continue;
      std::string step;
      if (member.role == Role::Index || member.role == Role::Argument) {
        step = std::to_string(member.position);
      } else if (member.role == Role::Value || member.role == Role::Attribute) {
        step = graph_.kind(member.key) == Kind::Str ? std::string(graph_.text(member.key))
                                                    : describe(graph_, member.key);
      } else if (member.role != Role::State) {
        continue;
      }
      if (skipped.contains(step)) continue;
      std::string name = place.name + (place.name.empty() || step.empty() ? "" : ".") + step;
      if (name.size() > kLongestName || place.depth > kLongestName)
        throw LimitError("the model is nested too deeply for its weights to be named.");
      // Names are kept, so they count for more than bytes that are only read.
      ledger_.charge(16 * (name.size() + sizeof(Weight)));
      pending_.push_back({member.value, std::move(name), place.depth + 1});
    }
  }

  const Graph& graph_;
  Ledger& ledger_;
  std::vector<Place> pending_;
  std::vector<NodeId> ancestors_;
  std::unordered_set<NodeId> seen_;
  std::size_t modules_ = 0;
  std::vector<Weight> found_;
};

}  // namespace

std::vector<Weight> list_weights(const Value& model) { return Walk(model).run(); }

}  // namespace firkin
