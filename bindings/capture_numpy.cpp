#include "capture.h"
#include "numpy_api.h"

namespace firkin {
namespace {

/// An array that is read-only just because it maps a file is not meant to stay so.
bool is_read_only(nb::handle array) {
  if (PyArray_ISWRITEABLE(as_array(array))) return false;
  PyObject* base = array.ptr();
  while (base != nullptr && PyArray_Check(base)) base = PyArray_BASE(as_array(base));
  return base == nullptr || (PyCapsule_IsValid(base, kMappingCapsule) == 0 &&
                             std::string_view(Py_TYPE(base)->tp_name) != "mmap.mmap");
}

/// A tensor's adapter lends its memory through an object that says how it is aligned, because
/// PyTorch's kernels may add in another order at another address.
std::optional<std::int64_t> phase_of(PyArrayObject* array) {
  const nb::handle base = PyArray_BASE(array);
  if (!base.is_valid() || std::string_view(Py_TYPE(base.ptr())->tp_name) != "LentMemory") return {};
  const nb::object phase = nb::getattr(base, "firkin_phase", nb::none());
  return phase.is_none() ? std::nullopt : std::optional(nb::cast<std::int64_t>(phase));
}

LiveArray live_array(PyArrayObject* array, NodeId id, std::vector<ByteRange> padding) {
  const int dimensions = PyArray_NDIM(array);
  return {id,
          static_cast<const std::byte*>(PyArray_DATA(array)),
          {{PyArray_DIMS(array), PyArray_DIMS(array) + dimensions},
           {PyArray_STRIDES(array), PyArray_STRIDES(array) + dimensions},
           PyArray_ITEMSIZE(array)},
          std::max<std::int64_t>(1, PyDataType_ALIGNMENT(PyArray_DESCR(array))),
          std::move(padding),
          phase_of(array)};
}

constexpr std::int64_t kCell = sizeof(PyObject*);

bool is_on_cells(const LiveArray* array) {
  const auto whole = [](std::int64_t bytes) { return bytes % kCell == 0; };
  return whole(reinterpret_cast<std::int64_t>(array->data)) &&
         std::ranges::all_of(array->layout.strides, whole);
}

}  // namespace

bool Capture::describe_numpy(nb::handle object, NodeId id) {
  if (PyArray_CheckExact(object.ptr())) {
    describe_array(object, id);
    return true;
  }
  if (PyArray_DescrCheck(object.ptr())) {
    const NodeId same = add_dtype(object).id;
    graph_.define(id, Kind::DType, DTypeNode::kSlotCount, graph_.tag(same));
    for (std::size_t i = 0; i < DTypeNode::kSlotCount; ++i)
      graph_.set_child(id, i, graph_.child(same, i));
    return true;
  }
  return PyArray_IsScalar(object.ptr(), Generic) && describe_scalar(object, id);
}

bool Capture::describe_scalar(nb::handle scalar, NodeId id) {
  const nb::object array = own(PyArray_FromScalar(scalar.ptr(), nullptr));
  PyArray_Descr* descr = as_descr(dtype_of(array));
  if (descr->typeobj != Py_TYPE(scalar.ptr()) || PyDataType_REFCHK(descr)) return false;
  const KnownDType& dtype = add_dtype(dtype_of(array));
  std::string bytes(PyArray_BYTES(as_array(array)),
                    static_cast<std::size_t>(PyDataType_ELSIZE(descr)));
  for (const ByteRange& gap : dtype.padding)
    std::fill(bytes.begin() + gap.begin, bytes.begin() + gap.end, '\0');
  graph_.define(id, Kind::Scalar, 2);
  graph_.set_child(id, 0, dtype.id);
  graph_.set_child(id, 1, graph_.add_text(Kind::Bytes, bytes));
  return true;
}

void Capture::describe_array(nb::handle array, NodeId id) {
  PyArrayObject* raw = as_array(array);
  const KnownDType& dtype = add_dtype(dtype_of(array));
  const LiveArray live = live_array(raw, id, dtype.padding);
  std::vector<NodeId> extents;
  extents.reserve(live.layout.shape.size());
  for (const std::int64_t extent : live.layout.shape) extents.push_back(graph_.add_int(extent));
  const NodeId shape = graph_.add_node(Kind::Tuple, extents);
  std::uint8_t flags = is_read_only(array) ? ArrayNode::kReadOnly : 0;

  if (PyDataType_REFCHK(PyArray_DESCR(raw))) {
    const std::vector<NodeId> items = add_array_items(array);
    if (PyArray_IS_F_CONTIGUOUS(raw) && !PyArray_IS_C_CONTIGUOUS(raw)) flags |= ArrayNode::kFortran;
    graph_.define(id, Kind::ObjectArray, ArrayNode::kFirstItem + items.size(), flags);
    for (std::size_t i = 0; i < items.size(); ++i)
      graph_.set_child(id, ArrayNode::kFirstItem + i, items[i]);
    if (PyArray_TYPE(raw) == NPY_OBJECT && is_on_cells(&live)) object_arrays_.push_back(live);
  } else {
    graph_.define(id, Kind::Array, ArrayNode::kSlotCount, flags);
    arrays_.push_back(live);
  }
  graph_.set_child(id, ArrayNode::kDType, dtype.id);
  graph_.set_child(id, ArrayNode::kShape, shape);
}

std::vector<NodeId> Capture::add_array_items(nb::handle array) {
  std::vector<NodeId> items;
  if (PyDataType_HASFIELDS(as_descr(dtype_of(array)))) {
    for (const nb::handle name : dtype_of(array).attr("names"))
      items.push_back(add(nb::object(array[name]).ptr()));
    return items;
  }
  items.reserve(static_cast<std::size_t>(PyArray_SIZE(as_array(array))));
  for_each_element(array, [&](char* address) {
    items.push_back(add(own(PyArray_GETITEM(as_array(array), address)).ptr()));
  });
  return items;
}

/// Arrays of objects that overlap become views of one list of cells. A cell that none of them
/// covers holds None.
void Capture::share_object_views() {
  for (const auto& group : group_by_shared_bytes(object_arrays_)) {
    if (group.size() == 1) continue;
    ByteRange all = group.front()->addresses();
    for (const LiveArray* array : group) all.end = std::max(all.end, array->addresses().end);
    const NodeId shape = graph_.add_node(Kind::Tuple, {graph_.add_int(all.size() / kCell)});
    const NodeId cells = graph_.add_placeholder();
    graph_.define(cells, Kind::ObjectArray,
                  ArrayNode::kFirstItem + static_cast<std::size_t>(all.size() / kCell));
    graph_.set_child(cells, ArrayNode::kDType,
                     graph_.child(group.front()->node, ArrayNode::kDType));
    graph_.set_child(cells, ArrayNode::kShape, shape);

    for (const LiveArray* array : group) {
      const std::int64_t start = reinterpret_cast<std::int64_t>(array->data) - all.begin;
      std::size_t next = ArrayNode::kFirstItem;
      array->layout.for_each_run(
          0, array->layout.count(), [&](std::int64_t offset, std::int64_t count) {
            const auto first =
                ArrayNode::kFirstItem + static_cast<std::size_t>((start + offset) / kCell);
            for (std::size_t i = 0; std::cmp_less(i, count); ++i) {
              graph_.set_child(cells, first + i, graph_.child(array->node, next++));
            }
          });
      const ArrayNode old(graph_, array->node);
      const NodeId dtype = old.slot(ArrayNode::kDType);
      const NodeId extents = old.slot(ArrayNode::kShape);
      graph_.define(array->node, Kind::Array, ArrayNode::kSlotCount,
                    graph_.tag(array->node) & ArrayNode::kReadOnly);
      graph_.set_child(array->node, ArrayNode::kDType, dtype);
      graph_.set_child(array->node, ArrayNode::kShape, extents);
      place_array(graph_, array->node, array->layout.strides, start, cells);
    }
  }
}

}  // namespace firkin
