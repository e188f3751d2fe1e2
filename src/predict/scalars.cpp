#include "predict/scalars.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "graph/named_nan.h"
#include "migrate/bytes.h"
#include "models/elements.h"
#include "models/table.h"
#include "predict/reading.h"
#include "predict/text/unicode.h"

namespace firkin::predict {
namespace {

using Visit = std::function<void(const Scalar&)>;
using Sort = Label::Kind;

Scalar integer_scalar(std::int64_t value, Sort kind = Sort::Integer) {
  return {kind, static_cast<double>(value), value};
}

/// Reads the elements of one dtype.
class ElementReader {
 public:
  ElementReader(const DTypeNode& dtype, const Value& source)
      : source_(source),
        letter_(dtype.letter()),
        size_(dtype.item_size()),
        swapped_(dtype.code()[0] == '>') {
    const bool is_whole = letter_ == 'i' || letter_ == 'u' || letter_ == 'b';
    const bool is_real = letter_ == 'f' && (size_ == 4 || size_ == 8);
    if (!(is_whole && size_ <= 8) && !is_real && letter_ != 'U' && letter_ != 'S')
      source.unexpected("numbers or text");
  }

  Scalar operator()(const std::byte* at) {
    if (letter_ == 'U' || letter_ == 'S') return text(at);
    const std::uint64_t bits = bits_at(at, size_);
    if (letter_ == 'f' && size_ == 8) return {Sort::Real, std::bit_cast<double>(bits)};
    if (letter_ == 'f') return {Sort::Real, std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
    if (letter_ == 'b') return integer_scalar(bits != 0, Sort::Bool);
    const auto unused = static_cast<int>(64 - 8 * size_);
    if (letter_ == 'i') return integer_scalar(static_cast<std::int64_t>(bits << unused) >> unused);
    if (bits > INT64_MAX) source_.unexpected("integers below 2^63");
    return integer_scalar(static_cast<std::int64_t>(bits));
  }

 private:
  std::uint64_t bits_at(const std::byte* at, std::size_t size) const {
    std::uint64_t bits = 0;
    size == 8 ? std::memcpy(&bits, at, 8) : std::memcpy(&bits, at, size);
    return swapped_ ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
  }

  Scalar text(const std::byte* at) {
    text_.assign(letter_ == 'S' ? as_text({at, size_}) : "");
    for (std::size_t i = 0; letter_ == 'U' && i + 4 <= size_; i += 4)
      append_utf8(text_, static_cast<char32_t>(bits_at(at + i, 4)));
    text_.erase(text_.find_last_not_of('\0') + 1);
    return {.kind = letter_ == 'S' ? Sort::Bytes : Sort::Text, .text = text_};
  }

  const Value& source_;
  char letter_;
  std::size_t size_;
  bool swapped_;
  std::string text_;
};

void visit_range(const Value& start, const Value& stop, const Value& step, const Visit& visit) {
  const auto read = [](const Value& it) {
    return std::clamp<std::int64_t>(it.integer(), INT32_MIN, INT32_MAX);
  };
  const std::int64_t end = read(stop), stride = read(step);
  if (stride == 0) invalid("a range has no step");
  for (std::int64_t at = read(start); stride > 0 ? at < end : at > end; at += stride) {
    start.ledger().charge(sizeof(Label));
    visit(integer_scalar(at));
  }
}

void visit_arrow_strings(const Value& strings, const Visit& visit) {
  const Elements bytes(strings["text"]);
  const auto letters = bytes.as<char>("|u1");
  const Integers lengths(strings["lengths"]);
  const auto mask = strings.find_set("missing");
  const auto missing = mask ? std::optional<Elements>(*mask) : std::nullopt;
  if (missing && missing->size() != lengths.size()) invalid("its mask is not of its length");
  std::string text;
  for (std::int64_t i = 0, at = 0; i < lengths.size(); ++i) {
    if (lengths[i] < 0 || lengths[i] > bytes.size() - at)
      invalid("its strings are longer than its text");
    for (text.clear(); std::ssize(text) < lengths[i];) text += letters[at++];
    visit(missing && missing->as<char>("|b1")[i] != 0 ? Scalar{Sort::Real, kNan}
                                                      : Scalar{.kind = Sort::Text, .text = text});
  }
}

void visit_all(const Value& value, const Visit& visit, int nesting) {
  constexpr int kDeepest = 4;
  const Graph& graph = value.graph();
  const auto visit_each = [&](std::span<const NodeId> ids) {
    if (nesting == kDeepest) value.unexpected("a flatter list");
    value.ledger().charge(ids.size() * sizeof(Label));
    for (const NodeId id : ids)
      visit_all(Value(graph, id, value.ledger(), value.name()), visit, nesting + 1);
  };
  switch (value.kind()) {
    case Kind::None:
      return visit({});
    case Kind::False:
    case Kind::True:
      return visit(integer_scalar(value.id() == kTrue, Sort::Bool));
    case Kind::Int:
      return visit(integer_scalar(value.integer()));
    case Kind::Float:
      return visit({Sort::Real, graph.real(value.id())});
    case Kind::Global:
      if (!is_named_nan(graph, value.id())) break;
      return visit({Sort::Real, kNan});
    case Kind::Str:
      return visit({.kind = Sort::Text, .text = value.text()});
    case Kind::Bytes:
      return visit({.kind = Sort::Bytes, .text = value.text()});
    case Kind::Scalar: {
      const DTypeNode dtype(graph, graph.child(value.id(), 0));
      ElementReader read(dtype, value);
      const Value bytes(graph, graph.child(value.id(), 1), value.ledger());
      if (bytes.text().size() != dtype.item_size()) value.unexpected("a whole scalar");
      return visit(read(as_bytes(bytes.text()).data()));
    }
    case Kind::Array: {
      const Elements elements(value);
      value.ledger().charge(static_cast<std::uint64_t>(elements.size()) * sizeof(double));
      ElementReader read(elements.dtype(), value);
      for (std::int64_t i = 0; i < elements.size(); ++i) visit(read(elements.address(i)));
      return;
    }
    case Kind::ObjectArray:
      if (ArrayNode(graph, value.id()).dtype().is_structured()) break;
      return visit_each(ArrayNode(graph, value.id()).items());
    case Kind::List:
    case Kind::Tuple:
    case Kind::Set:
    case Kind::FrozenSet:
      return visit_each(graph.children(value.id()));
    case Kind::Object:
      if (value.class_name() == "range")
        return visit_range(value.args().item(0), value.args().item(1), value.args().item(2), visit);
      if (const std::string_view via = adapter_of(value);
          via == "pandas.index" || via == "pandas.strings" || via == "pandas.series")
        return visit_each(std::array{value["values"].id()});
      if (adapter_of(value) == "pandas.range_index")
        return visit_range(value["start"], value["stop"], value["step"], visit);
      if (adapter_of(value) == "pandas.arrow_strings") return visit_arrow_strings(value, visit);
      break;
    default:
      break;
  }
  value.unexpected("numbers or text");
}

}  // namespace

void for_each_scalar(const Value& value, const Visit& visit) { visit_all(value, visit, 0); }

Label integer_label(std::int64_t value) {
  return {Sort::Integer, std::to_string(value), static_cast<double>(value), value};
}

Label real_label(double value) { return {Sort::Real, fmt::format("{:#}", value), value}; }

Labels labels(const Value& value) {
  Labels found;
  for_each_scalar(value, [&](const Scalar& scalar) {
    value.ledger().charge(sizeof(Label) + scalar.text.size());
    Label& made = found.emplace_back(scalar.kind == Sort::Real ? real_label(scalar.number)
                                                               : integer_label(scalar.integer));
    made.kind = scalar.kind;
    if (made.has_text()) made.text = scalar.text;
    if (made.kind == Sort::Bool) made.text = scalar.integer != 0 ? "True" : "False";
    if (made.kind == Sort::None) made.text = "None";
  });
  return found;
}

Label label(const Value& value) {
  Labels found = labels(value);
  if (found.size() != 1) value.unexpected("one value");
  return std::move(found[0]);
}

std::string word(const Value& value) {
  const bool may_be = value.kind() == Kind::Str || value.kind() == Kind::Scalar;
  Label found = may_be ? label(value) : Label();
  return found.has_text() ? std::move(found.text) : "";
}

Labels counting_labels(std::size_t count) {
  Labels made;
  for (std::size_t i = 0; i < count; ++i) made.push_back(integer_label(std::int64_t(i)));
  return made;
}

Positions positions_in(const Labels& some, const Labels& all) {
  // 1, 1.0 and True are one label to Python.
  const auto key_of = [](const Label& it) {
    const bool is_whole = it.kind == Sort::Real && it.number == std::floor(it.number);
    if (is_whole || it.kind == Sort::Bool)
      return std::pair(false, fmt::format("{:.0f}", it.number + 0.0));
    return std::pair(it.has_text(), it.text);
  };
  std::map<std::pair<bool, std::string>, std::size_t> places;
  for (std::size_t i = 0; i < all.size(); ++i) places.emplace(key_of(all[i]), i);
  Positions found;
  for (const Label& each : some) {
    const auto place = places.find(key_of(each));
    if (place == places.end()) unchecked("one of its members has a class that it has not");
    found.push_back(place->second);
  }
  return found;
}

}  // namespace firkin::predict
