
#include <cstring>

#include "build.h"
#include "firkin/error.h"
#include "graph/strided.h"
#include "numpy_api.h"

namespace firkin {
namespace {

/// Up to this size an array gets memory of its own, and so does not keep its neighbours alive.
constexpr std::size_t kCopiedSize = 64 << 10;
/// The originals last until the load ends, so only this much is copied in all.
constexpr std::size_t kCopiedInAll = 16 << 20;

/// With no `data`, numpy allocates it.
nb::object new_array(nb::object dtype, const std::vector<std::int64_t>& shape,
                     const std::vector<std::int64_t>& strides, void* data, bool writeable) {
  static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
  return own(PyArray_NewFromDescr(
      &PyArray_Type, as_descr(dtype.release()), static_cast<int>(shape.size()),
      reinterpret_cast<const npy_intp*>(shape.data()),
      strides.empty() ? nullptr : reinterpret_cast<const npy_intp*>(strides.data()), data,
      data != nullptr && writeable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
}

void set_base(nb::handle array, nb::object base) {
  checked(PyArray_SetBaseObject(as_array(array), base.release().ptr()));
}

/// The memory as an array of bytes, from which numpy learns whether a view may be made writeable.
nb::object wrap(const Memory& memory) {
  const nb::object bytes = own(reinterpret_cast<PyObject*>(PyArray_DescrFromType(NPY_UINT8)));
  nb::object array =
      new_array(bytes, {std::ssize(memory.bytes)}, {}, memory.bytes.data(), !memory.mapped);
  set_base(array, nb::capsule(new Memory(memory), memory.mapped ? kMappingCapsule : "firkin.memory",
                              [](void* owned) noexcept { delete static_cast<Memory*>(owned); }));
  return array;
}

nb::object struct_dtype(const DTypeNode& node, nb::handle fields) {
  nb::dict spec;
  const std::array keys{"names", "formats", "offsets", "titles"};
  for (std::size_t k = 0; k < keys.size(); ++k) {
    nb::list column;
    for (std::size_t i = k; i < nb::len(fields); i += keys.size()) column.append(fields[i]);
    spec[keys[k]] = column;
  }
  spec["itemsize"] = node.item_size();
  spec["aligned"] = node.has(DTypeNode::kAligned);
  return nb::handle(&PyArrayDescr_Type)(spec);
}

nb::object plain_dtype(const DTypeNode& node, const nb::dict& options) {
  std::string code(node.code());
  if (node.has(DTypeNode::kLongLong) && (code.ends_with("i8") || code.ends_with("u8"))) {
    code = {code[0], node.letter() == 'i' ? 'q' : 'Q'};
  }
  const bool long_double = (node.letter() == 'f' && node.item_size() > 8) ||
                           (node.letter() == 'c' && node.item_size() > 16);
  if (long_double && !options.get("digits", nb::none()).equal(nb::int_(kLongDoubleDigits))) {
    throw IncompatibleError(
        "the model holds long doubles in the format of another kind of CPU. Load it on the "
        "platform "
        "that firkin.inspect shows, and convert them to float64 there.");
  }
  return nb::handle(&PyArrayDescr_Type)(to_str(code));
}

}  // namespace

/// Made through numpy's constructor, which recomputes and checks everything.
nb::object Builder::make_dtype(NodeId id) {
  require_numpy();
  const DTypeNode node(graph_, id);
  const nb::handle make(&PyArrayDescr_Type);
  nb::dict options;
  const nb::object flat = take(node.slot(DTypeNode::kOptions));
  for (std::size_t i = 0; !flat.is_none() && i < nb::len(flat); i += 2)
    options[flat[i]] = flat[i + 1];

  nb::object dtype;
  if (node.letter() == 'T') {
    dtype = nb::module_::import_("numpy.dtypes").attr("StringDType")(**options);
  } else if (node.slot(DTypeNode::kBase) != kNone) {
    dtype =
        make(nb::make_tuple(take(node.slot(DTypeNode::kBase)), take(node.slot(DTypeNode::kShape))));
  } else if (node.is_structured()) {
    dtype = struct_dtype(node, take(node.slot(DTypeNode::kFields)));
    if (node.letter() != 'V') dtype = make(nb::make_tuple(plain_dtype(node, options), dtype));
  } else {
    dtype = plain_dtype(node, options);
  }
  if (node.has(DTypeNode::kRecord))
    dtype = make(nb::make_tuple(nb::module_::import_("numpy").attr("record"), dtype));
  if (options.contains("type")) {
    const nb::object type = options["type"];
    if (!PyType_Check(type.ptr()) || PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type.ptr()),
                                                      &PyGenericArrType_Type) == 0) {
      raise_type_error("its scalar type is not one of numpy's");
    }
    dtype = node.is_structured() ? make(nb::make_tuple(type, dtype)) : make(type);
  }
  if (options.contains("metadata"))
    dtype = make(dtype, nb::arg("metadata") = nb::object(options["metadata"]));

  // The arrays were measured against the node, so the dtype must be just what the node says.
  PyArray_Descr* descr = as_descr(dtype);
  if (std::cmp_not_equal(PyDataType_ELSIZE(descr), node.item_size()) ||
      PyDataType_REFCHK(descr) != node.has(DTypeNode::kHoldsObjects) ||
      (descr->type_num == NPY_OBJECT) != (node.letter() == 'O') ||
      (options.contains("type") &&
       (node.letter() != 'V' || PyDataType_HASFIELDS(descr) != node.is_structured()))) {
    raise_type_error("numpy lays it out differently");
  }
  return dtype;
}

nb::object Builder::make_scalar(NodeId id) {
  nb::object array = new_array(take(graph_.child(id, 0)), {}, {}, nullptr, true);
  const std::string_view bytes = graph_.text(graph_.child(id, 1));
  std::memset(PyArray_DATA(as_array(array)), 0,
              static_cast<std::size_t>(PyArray_ITEMSIZE(as_array(array))));
  std::ranges::copy(bytes, PyArray_BYTES(as_array(array)));
  return own(PyArray_Return(as_array(array.release())));
}

nb::object Builder::make_array(NodeId id) {
  const ArrayNode node(graph_, id);
  nb::object dtype = take(node.slot(ArrayNode::kDType));
  const Strided layout{node.shape(), node.strides(),
                       static_cast<std::int64_t>(node.dtype().item_size())};
  const bool read_only = node.has(ArrayNode::kReadOnly);
  const auto view_of = [&](nb::object base) {
    PyArrayObject* whole = as_array(base);
    nb::object view =
        new_array(dtype, layout.shape, layout.strides, PyArray_BYTES(whole) + node.offset(),
                  !read_only && PyArray_ISWRITEABLE(whole));
    set_base(view, std::move(base));
    return view;
  };
  const auto settled = [&](nb::object array) {
    if (read_only) PyArray_CLEARFLAGS(as_array(array), NPY_ARRAY_WRITEABLE);
    return array;
  };
  if (graph_.kind(node.storage()) != Kind::Buffer) return view_of(take(node.storage()));

  const Buffer& buffer = *graph_.buffer(node.storage());
  const bool alone = plan_.references()[node.storage()] == 1;
  if (layout.count() == 0 || layout.item_size == 0) {
    if (layout.count() == 0)
      return settled(own(PyArray_Zeros(static_cast<int>(layout.shape.size()),
                                       reinterpret_cast<const npy_intp*>(layout.shape.data()),
                                       as_descr(dtype.release()), 0)));
    // numpy widens an empty string type when it allocates, and the view must not.
    return view_of(wrap(Memory::zeroed(buffer.size() + sizeof(char32_t))));
  }
  const Memory memory = plan_.is_checked(id) ? buffer.stable_memory() : buffer.memory();
  const auto bytes = static_cast<std::size_t>(layout.count() * layout.item_size);
  if (alone && !memory.mapped && bytes == buffer.size() && bytes < kCopiedSize &&
      copied_bytes_ < kCopiedInAll && layout.strides == layout.packed_strides()) {
    nb::object array = new_array(dtype, layout.shape, layout.strides, nullptr, true);
    std::memcpy(PyArray_DATA(as_array(array)), memory.bytes.data(), bytes);
    copied_bytes_ += bytes;
    return settled(std::move(array));
  }
  if (plan_.is_unshared(id) && !alone)
    return settled(own(PyArray_NewCopy(as_array(view_of(wrap(memory))), NPY_KEEPORDER)));
  mapped_any_ |= memory.mapped;
  nb::object& base = buffers_[node.storage()];
  if (!base.is_valid()) base = wrap(memory);
  return view_of(base);
}

nb::object Builder::make_object_array(NodeId id) {
  const ArrayNode node(graph_, id);
  const auto shape = node.shape();
  nb::object dtype = take(node.slot(ArrayNode::kDType));
  // Zeros are valid for every dtype, and give a record's padding a known value.
  return own(PyArray_Zeros(static_cast<int>(shape.size()),
                           reinterpret_cast<const npy_intp*>(shape.data()),
                           as_descr(dtype.release()), node.has(ArrayNode::kFortran) ? 1 : 0));
}

void Builder::fill_object_array(NodeId id, nb::handle array) {
  const ArrayNode node(graph_, id);
  const NodeId* item = node.items().data();
  if (node.dtype().is_structured()) {
    for (const DTypeNode::Field& field : node.dtype().fields()) {
      const nb::object target = array[to_str(field.name)];
      checked(PyArray_CopyInto(as_array(target), as_array(take(*item++))));
    }
  } else if (node.dtype().letter() == 'O') {
    // Stored directly: assignment would unwrap an item that is an array of no dimensions.
    for_each_element(array, [&](char* address) {
      Py_XDECREF(
          std::exchange(*reinterpret_cast<PyObject**>(address), take(*item++).release().ptr()));
    });
  } else {
    for_each_element(array, [&](char* address) {
      checked(PyArray_SETITEM(as_array(array), address, take(*item++).ptr()));
    });
  }
  if (node.has(ArrayNode::kReadOnly)) PyArray_CLEARFLAGS(as_array(array), NPY_ARRAY_WRITEABLE);
}

}  // namespace firkin
