#include "migrate/records.h"

#include <algorithm>

#include "migrate/bytes.h"

namespace firkin::migration {

Records::Records(const Part& source, std::span<const RecordField> layout, std::size_t alignment,
                 std::string_view dropped)
    : source_(source), layout_(layout), had_(layout.size()), size_(source.shape(1)[0]) {
  for (const RecordField& field : layout) {
    offsets_.push_back(std::exchange(width_, width_ + width_of(field.code)));
  }
  width_ = (width_ + alignment - 1) / alignment * alignment;
  const Elements rows(source.value());
  if (rows.fields().empty() || size_ > INT32_MAX) source.value().unexpected("records");
  source.value().ledger().charge(static_cast<std::size_t>(size_) * width_);
  memory_ = Memory::zeroed(static_cast<std::size_t>(size_) * width_);

  for (const DTypeNode::Field& old : rows.fields()) {
    if (std::ranges::count(words_of(dropped), old.name) != 0) continue;
    const auto field = std::ranges::find_if(layout, [&](const RecordField& each) {
      return each.name == old.name || (!each.old_name.empty() && each.old_name == old.name);
    });
    const std::string_view code = DTypeNode(source.value().graph(), old.dtype).code();
    if (field == layout.end() || !is_numeric(code)) source.value().unexpected("other records");
    const auto index = static_cast<std::size_t>(field - layout.begin());
    had_[index] = true;
    const bool same = code == field->code;
    for (std::int64_t row = 0; row < size_; ++row) {
      const std::byte* from = rows.address(row) + old.offset;
      if (same) {
        std::copy_n(from, width_of(code), address(row, index));
      } else if (code[1] == 'f') {
        write_number(address(row, index), field->code, read_number(from, code));
      } else {
        write_integer(address(row, index), field->code, read_integer(from, code));
      }
    }
  }
}

std::byte* Records::address(std::int64_t row, std::size_t field) const {
  if (row < 0 || row >= size_) invalid("it refers to node {}, but there are {}", row, size_);
  return memory_.bytes.data() + static_cast<std::size_t>(row) * width_ + offsets_[field];
}

std::int64_t Records::integer(std::int64_t row, std::size_t field) const {
  return read_integer(address(row, field), layout_[field].code);
}

double Records::number(std::int64_t row, std::size_t field) const {
  return read_number(address(row, field), layout_[field].code);
}

void Records::set(std::int64_t row, std::size_t field, std::int64_t value) {
  write_integer(address(row, field), layout_[field].code, value);
}

Part Records::array() const {
  const Maker make = source_.make();
  std::vector<Maker::Field> fields;
  fields.reserve(layout_.size());
  for (std::size_t i = 0; i < layout_.size(); ++i)
    fields.push_back({layout_[i].name, make.dtype(layout_[i].code), offsets_[i]});
  return make.array_over(memory_, make.record(fields, width_), {size_});
}

}  // namespace firkin::migration
