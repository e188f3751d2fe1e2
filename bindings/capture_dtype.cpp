#include "capture.h"
#include "firkin/error.h"
#include "numpy_api.h"

namespace firkin {
namespace {

/// The parts of `size` bytes that none of `used` covers.
std::vector<ByteRange> complement(std::vector<ByteRange> used, std::int64_t size) {
  std::ranges::sort(used);
  used.push_back({size, size});
  std::vector<ByteRange> gaps;
  std::int64_t end = 0;
  for (const ByteRange& range : used) {
    if (range.begin > end) gaps.push_back({end, range.begin});
    end = std::max(end, range.end);
  }
  return gaps;
}

bool is_long_double(const PyArray_Descr* descr) {
  return (descr->type_num == NPY_LONGDOUBLE || descr->type_num == NPY_CLONGDOUBLE) &&
         sizeof(long double) > sizeof(double);
}

/// An x87 number fills ten bytes of its sixteen, and the rest is whatever was there before.
std::vector<ByteRange> long_double_padding(const PyArray_Descr* descr) {
  std::vector<ByteRange> padding;
  if (!is_long_double(descr) || kLongDoubleDigits != 64) return padding;
  for (std::int64_t start = 0; start < PyDataType_ELSIZE(descr); start += 16) {
    padding.push_back(descr->byteorder == '>' ? ByteRange{start, start + 6}
                                              : ByteRange{start + 10, start + 16});
  }
  return padding;
}

bool is_record(const PyArray_Descr* descr) {
  return descr->type_num == NPY_VOID && descr->typeobj != &PyVoidArrType_Type &&
         nb::handle(descr->typeobj).is(nb::module_::import_("numpy").attr("record"));
}

std::uint8_t flags_of(PyArray_Descr* descr) {
  const bool long_long = descr->type_num == NPY_LONGLONG || descr->type_num == NPY_ULONGLONG;
  return (PyDataType_REFCHK(descr) ? DTypeNode::kHoldsObjects : 0) |
         (PyDataType_FLAGCHK(descr, NPY_ALIGNED_STRUCT) ? DTypeNode::kAligned : 0) |
         (is_record(descr) ? DTypeNode::kRecord : 0) | (long_long ? DTypeNode::kLongLong : 0);
}

std::string code_of(nb::handle dtype) {
  const PyArray_Descr* descr = as_descr(dtype);
  if (descr->type_num == NPY_VSTRING) return "|T";
  if (PyTypeNum_ISUSERDEF(descr->type_num)) return "|V" + std::to_string(PyDataType_ELSIZE(descr));
  if (descr->type_num < 0 || descr->type_num >= NPY_NTYPES_LEGACY) {
    throw UnsavableError(
        "its dtype is of a kind that firkin does not know; view it as a standard dtype");
  }
  return from_str(dtype.attr("str"));
}

}  // namespace

const Capture::KnownDType& Capture::add_dtype(nb::handle dtype) {
  if (const auto known = dtypes_.find(dtype.ptr()); known != dtypes_.end()) return known->second;
  PyArray_Descr* descr = as_descr(dtype);
  const std::int64_t size = PyDataType_ELSIZE(descr);
  std::vector<ByteRange> padding = long_double_padding(descr);
  std::array<NodeId, DTypeNode::kSlotCount> slots{};
  slots[DTypeNode::kCode] = add_short_text(Kind::Str, code_of(dtype));
  slots[DTypeNode::kItemSize] = graph_.add_int(size);
  slots[DTypeNode::kOptions] = add_dtype_options(dtype);
  if (PyDataType_HASFIELDS(descr)) slots[DTypeNode::kFields] = add_dtype_fields(dtype, padding);
  if (PyDataType_HASSUBARRAY(descr)) {
    const KnownDType& base = add_dtype(dtype.attr("base"));
    slots[DTypeNode::kBase] = base.id;
    slots[DTypeNode::kShape] = graph_.add_placeholder();
    describe_sequence(nb::object(dtype.attr("shape")).ptr(), slots[DTypeNode::kShape], Kind::Tuple);
    const std::int64_t step = PyDataType_ELSIZE(as_descr(base.dtype));
    for (std::int64_t start = 0; start < size && !base.padding.empty(); start += step) {
      for (const ByteRange& gap : base.padding)
        padding.push_back({start + gap.begin, start + gap.end});
    }
  }

  // numpy makes equal dtypes anew or shares them as it likes, which must not show in the file.
  std::vector<std::int64_t> content{flags_of(descr), slots[DTypeNode::kCode],
                                    slots[DTypeNode::kBase]};
  for (const auto slot : {DTypeNode::kFields, DTypeNode::kShape, DTypeNode::kOptions}) {
    content.push_back(std::ssize(graph_.children(slots[slot])));
    for (const NodeId id : graph_.children(slots[slot])) {
      content.push_back(graph_.kind(id) == Kind::Int ? ~graph_.integer(id) : std::int64_t{id});
    }
  }
  content.push_back(slots[DTypeNode::kFields] == kNone ? 0 : 1);
  NodeId& id = dtypes_by_content_[content];
  if (id == kNone) id = graph_.add_node(Kind::DType, slots, flags_of(descr));
  return dtypes_[dtype.ptr()] = {nb::borrow(dtype), id, std::move(padding)};
}

NodeId Capture::add_dtype_fields(nb::handle dtype, std::vector<ByteRange>& padding) {
  const nb::object fields = dtype.attr("fields");
  std::vector<NodeId> parts;
  std::vector<ByteRange> used;
  for (const nb::handle name : dtype.attr("names")) {
    const nb::object field = fields[name];
    const KnownDType& type = add_dtype(field[0]);
    const auto offset = nb::cast<std::int64_t>(field[1]);
    const NodeId title = nb::len(field) > 2 ? add(nb::object(field[2]).ptr()) : kNone;
    parts.insert(parts.end(), {add_short_text(Kind::Str, from_str(name)), type.id,
                               graph_.add_int(offset), title});
    for (const ByteRange& range :
         complement(type.padding, PyDataType_ELSIZE(as_descr(type.dtype)))) {
      used.push_back({offset + range.begin, offset + range.end});
    }
  }
  if (as_descr(dtype)->type_num == NPY_VOID)
    padding = complement(std::move(used), PyDataType_ELSIZE(as_descr(dtype)));
  return graph_.add_node(Kind::Tuple, parts);
}

NodeId Capture::add_dtype_options(nb::handle dtype) {
  const PyArray_Descr* descr = as_descr(dtype);
  std::vector<NodeId> parts;
  const auto option = [&](const char* name, nb::handle value) {
    parts.insert(parts.end(), {add_short_text(Kind::Str, name), add(value.ptr())});
  };
  if (descr->type_num == NPY_VSTRING) {
    option("coerce", nb::bool_(dtype.attr("coerce")));
    if (nb::hasattr(dtype, "na_object")) option("na_object", dtype.attr("na_object"));
  } else if (PyDataType_METADATA(descr) != nullptr) {
    option("metadata", PyDataType_METADATA(descr));
  }
  if (is_long_double(descr)) option("digits", nb::int_(kLongDoubleDigits));
  const bool own_void =
      descr->type_num == NPY_VOID && descr->typeobj != &PyVoidArrType_Type && !is_record(descr);
  if (own_void || PyTypeNum_ISUSERDEF(descr->type_num)) {
    if (descr->byteorder == '>')
      throw UnsavableError("its dtype is another package's, and is not in native byte order");
    option("type", descr->typeobj);
  }
  return parts.empty() ? kNone : graph_.add_node(Kind::Tuple, parts);
}

}  // namespace firkin
