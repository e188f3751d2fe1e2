#include "graph/well_formed.h"

#include <algorithm>
#include <unordered_set>

#include "firkin/code.h"
#include "firkin/nodes.h"
#include "graph/byte_io.h"
#include "graph/dtype_check.h"
#include "graph/strided.h"

namespace firkin {
namespace {

void require(bool holds, const char* why) {
  if (!holds) throw_malformed(why);
}

class Checker {
 public:
  explicit Checker(const Graph& graph) : graph_(graph), dtypes_(graph) {}

  void check(NodeId id) {
    switch (graph_.kind(id)) {
      case Kind::Dict:
        return require(graph_.children(id).size() % 2 == 0, "a dict has a key with no value");
      case Kind::Global:
        return global(id);
      case Kind::DType:
        return dtypes_.check(id);
      case Kind::Scalar:
        return scalar(id);
      case Kind::Array:
        return array(id);
      case Kind::ObjectArray:
        return object_array(id);
      case Kind::Object:
        return object(id);
      case Kind::Code:
        return code(id);
      default:
        return;
    }
  }

 private:
  bool is(NodeId id, Kind kind) const { return graph_.kind(id) == kind; }
  std::size_t count(NodeId id) const { return graph_.children(id).size(); }
  bool is_short_str(NodeId id) const { return is(id, Kind::Str) && !graph_.in_buffer(id); }

  void global(NodeId id) const {
    const auto is_name = [&](NodeId part) {
      // An empty part would make a relative import, and a colon an ambiguous catalog key.
      if (!is_short_str(part)) return false;
      const std::string_view name = graph_.text(part);
      return !name.empty() && !name.starts_with('.') && !name.ends_with('.') &&
             name.find("..") == std::string_view::npos && name.find(':') == std::string_view::npos;
    };
    require(
        count(id) == 2 && graph_.tag(id) == 0 && std::ranges::all_of(graph_.children(id), is_name),
        "a global is not a module and a name");
  }

  DTypeNode element_type(NodeId id) {
    dtypes_.check(id);
    const DTypeNode dtype(graph_, id);
    require(dtype.slot(DTypeNode::kBase) == kNone, "an array's elements are themselves arrays");
    return dtype;
  }

  void scalar(NodeId id) {
    require(count(id) == 2 && graph_.tag(id) == 0, "a scalar is not a dtype and bytes");
    const DTypeNode dtype = element_type(graph_.child(id, 0));
    const NodeId data = graph_.child(id, 1);
    require(!dtype.has(DTypeNode::kHoldsObjects), "raw bytes stand in for an object");
    require(is(data, Kind::Bytes) && graph_.text_size(data) == dtype.item_size(),
            "a scalar's bytes do not fit its dtype");
  }

  /// Checks the dtype and shape, which both kinds of array have.
  ArrayNode array_head(NodeId id) {
    require(count(id) >= ArrayNode::kFirstItem, "an array lacks a dtype or shape");
    const ArrayNode node(graph_, id);
    const DTypeNode dtype = element_type(node.slot(ArrayNode::kDType));
    require(checked_byte_count(graph_, node.slot(ArrayNode::kShape), dtype.item_size()).has_value(),
            "an array's shape is negative or too large");
    return node;
  }

  void array(NodeId id) {
    require(count(id) == ArrayNode::kSlotCount && graph_.tag(id) <= ArrayNode::kReadOnly,
            "an array has the wrong parts");
    const ArrayNode node = array_head(id);
    const NodeId strides = node.slot(ArrayNode::kStrides);
    const auto is_int = [&](NodeId part) { return is(part, Kind::Int); };
    require(is(strides, Kind::Tuple) && count(strides) == node.dimensions() &&
                std::ranges::all_of(graph_.children(strides), is_int) &&
                is_int(node.slot(ArrayNode::kOffset)),
            "an array's strides do not fit its shape");

    const Strided layout{node.shape(), node.strides(),
                         static_cast<std::int64_t>(node.dtype().item_size())};
    const auto extent = layout.extent();
    const auto offset = static_cast<std::int64_t>(node.offset());
    const std::int64_t available = storage_size(node, layout);
    require(extent && offset >= 0 && offset <= available && offset + extent->begin >= 0 &&
                extent->end <= available - offset,
            "an array reaches outside its buffer");
  }

  std::int64_t storage_size(const ArrayNode& node, const Strided& layout) {
    if (!node.dtype().has(DTypeNode::kHoldsObjects)) {
      require(is(node.storage(), Kind::Buffer), "an array has no buffer");
      return static_cast<std::int64_t>(graph_.buffer(node.storage())->size());
    }
    require(node.dtype().letter() == 'O' && is(node.storage(), Kind::ObjectArray),
            "raw bytes stand in for objects");
    const ArrayNode cells = array_head(node.storage());
    const auto whole = [&](std::int64_t bytes) { return bytes % layout.item_size == 0; };
    require(cells.dtype().letter() == 'O' && cells.dimensions() == 1 &&
                whole(static_cast<std::int64_t>(node.offset())) &&
                std::ranges::all_of(layout.strides, whole),
            "a view of objects does not line up with them");
    return cells.extent(0) * layout.item_size;
  }

  void object_array(NodeId id) {
    const ArrayNode node = array_head(id);
    const DTypeNode dtype = node.dtype();
    require(graph_.tag(id) <= (ArrayNode::kReadOnly | ArrayNode::kFortran) &&
                dtype.has(DTypeNode::kHoldsObjects),
            "an array of objects has the wrong dtype or flags");
    if (!dtype.is_structured()) {
      return require(node.items().size() == node.size(), "an array's items do not fill its shape");
    }
    const auto fields = dtype.fields();
    require(node.items().size() == fields.size(), "a record array lacks a field");
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const NodeId item = node.items()[i];
      require(is(item, Kind::Array) || is(item, Kind::ObjectArray), "a field is not an array");
      const ArrayNode column = array_head(item);
      const DTypeNode type(graph_, fields[i].dtype);
      auto shape = node.shape();
      for (const NodeId extent : graph_.children(type.slot(DTypeNode::kShape))) {
        shape.push_back(graph_.integer(extent));
      }
      const NodeId base = type.slot(DTypeNode::kBase);
      require(column.shape() == shape && column.dtype().id() == (base == kNone ? type.id() : base),
              "a field does not fit its record array");
    }
  }

  void object(NodeId id) {
    require(count(id) == ObjectNode::kSlotCount &&
                graph_.tag(id) <= static_cast<std::uint8_t>(How::Adapted),
            "an object has the wrong parts");
    const ObjectNode node(graph_, id);
    const auto is_named = [&](NodeId part) {
      return is(part, Kind::Global) || is(part, Kind::Code);
    };
    const auto is_callable = [&](NodeId part) { return is_named(part) || is(part, Kind::Object); };
    require(node.how == How::Call || node.how == How::Method ? is_callable(node.callee)
                                                             : is_named(node.callee),
            "an object has no type");
    require(node.setter == kNone || is_callable(node.setter), "a state setter is not callable");
    for (const NodeId part : {node.args, node.keywords, node.items, node.entries}) {
      require(part == kNone || is(part, Kind::Tuple), "an object's arguments are not a tuple");
    }
    require(count(node.entries) % 2 == 0 && count(node.keywords) % 2 == 0,
            "an object has a key with no value");
    named_values(node.keywords);
    const bool adapted = node.how == How::Adapted;
    const bool one_argument = node.how == How::View || node.how == How::Method;
    const bool method_by_name =
        node.how == How::Method && is_short_str(node.via) && is_named(node.callee);
    require((adapted ? is_short_str(node.via) && node.args == kNone
                     : node.via == kNone || method_by_name) &&
                (node.keywords == kNone || adapted || node.how == How::New) &&
                (!one_argument || count(node.args) == 1),
            "an object's arguments do not fit how it is made");
  }

  void code(NodeId id) {
    using Form = CodeNode::Form;
    require(count(id) == CodeNode::kSlotCount &&
                is_short_str(graph_.child(id, CodeNode::kModule)) &&
                is_short_str(graph_.child(id, CodeNode::kName)),
            "stored code has the wrong parts");
    const CodeNode node(graph_, id);
    const bool has_source = is(node.source, node.form == Form::Bytecode ? Kind::Bytes : Kind::Str);
    require(
        node.form <= Form::Opaque && (has_source || (node.source == kNone && !node.is_function())),
        "stored code does not fit its form");
    for (const NodeId part : {node.recipe, node.members, node.values}) named_values(part);
    require(
        node.is_stored() || (node.recipe == kNone && node.members == kNone && node.values == kNone),
        "code that is only named has contents");
  }

  void named_values(NodeId pairs) {
    require((pairs == kNone || is(pairs, Kind::Tuple)) && count(pairs) % 2 == 0,
            "a name has no value");
    if (!keywords_.insert(pairs).second) return;
    for (std::size_t i = 0; i < count(pairs); i += 2) {
      require(is_short_str(graph_.child(pairs, i)), "a keyword is not a name");
    }
  }

  const Graph& graph_;
  DTypeChecker dtypes_;
  std::unordered_set<NodeId> keywords_;
};

}  // namespace

void check_well_formed(const Graph& graph) {
  Checker checker(graph);
  require(graph.kind(graph.root()) != Kind::Buffer, "the model is a bare buffer");
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!has_children(graph.kind(id))) continue;
    checker.check(id);
    if (graph.kind(id) == Kind::Array) continue;
    for (const NodeId child : graph.children(id)) {
      require(graph.kind(child) != Kind::Buffer, "a buffer stands outside an array");
    }
  }
}

}  // namespace firkin
