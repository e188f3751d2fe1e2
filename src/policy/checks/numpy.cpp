#include "graph/text.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

/// numpy reads its buffer at the stored position without looking at it first.
void check_position(const Value& position, std::int64_t end) {
  if (position.integer() < 0 || position.integer() > end) {
    invalid("{} is {}, outside its buffer of {}", position.name(), position.integer(), end);
  }
}

void check_bit_generator(const Value& generator) {
  const Value state = generator["state"];
  const Value words = state["state"];
  if (generator.class_name() == "MT19937") {
    words["key"].expect_shape({624});
    check_position(words["pos"], 624);
  } else if (generator.class_name() == "Philox") {
    words["counter"].expect_shape({4});
    words["key"].expect_shape({2});
    state["buffer"].expect_shape({4});
    check_position(state["buffer_pos"], 4);
  } else if (generator.class_name() == "SFC64") {
    words["state"].expect_shape({4});
  }
}

/// A record array's fields are its attributes, and `__array_interface__` would be an address.
void check_no_protocol_fields(const Value& records) {
  const Value array = records.args().item(0);
  if (!array.is_array()) array.unexpected("an array");
  for (const DTypeNode::Field& field : ArrayNode(array.graph(), array.id()).dtype().fields()) {
    const Value title(array.graph(), field.title, array.ledger());
    if (is_special_name(field.name) ||
        (title.kind() == Kind::Str && is_special_name(title.text()))) {
      unchecked("its field {} would act as an attribute that Python or numpy looks up",
                quoted(field.name));
    }
  }
}

}  // namespace

Checks numpy_checks() {
  return {{"bit_generator", check_bit_generator}, {"no_protocol_fields", check_no_protocol_fields}};
}

}  // namespace firkin
