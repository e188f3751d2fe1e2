#pragma once
#include "firkin/buffer.h"
#include "migrate/part.h"

namespace firkin::migration {

/// Adds new values to the model. Type strings are numpy's, little-endian: "<f8", "<i4", "|b1".
/// Classes are named as the newest release that has them does.
class Maker {
 public:
  using Attributes = std::vector<std::pair<std::string, Given>>;

  explicit Maker(Workshop& workshop) : workshop_(workshop) {}

  Part value(const Given& given) const;
  Part list(const std::vector<Given>& items = {}) const { return holder(Kind::List, items); }
  Part tuple(const std::vector<Given>& items = {}) const { return holder(Kind::Tuple, items); }
  Part set(const std::vector<Given>& items = {}) const { return holder(Kind::Set, items); }
  Part dict(const std::vector<std::pair<Given, Given>>& entries = {}) const;
  /// A class or function.
  Part global(std::string_view module, std::string_view name) const;

  struct Field {
    std::string_view name;
    Part dtype;
    std::size_t offset;
  };

  Part dtype(std::string_view code) const;
  /// The dtypes of a struct, and of a field that holds `count` numbers.
  Part record(const std::vector<Field>& fields, std::size_t width) const;
  Part subarray(std::string_view code, std::size_t count) const;
  /// One of numpy's scalars.
  Part scalar(double number, std::string_view code = "<f8") const;
  /// The elements are in C order. With no shape, the array has one dimension.
  Part array(const std::vector<double>& numbers, const std::optional<Shape>& shape = {},
             std::string_view code = "<f8") const;
  Part integers(const std::vector<std::int64_t>& numbers, const std::optional<Shape>& shape = {},
                std::string_view code = "<i8") const;
  Part objects(const std::vector<Given>& items, const std::optional<Shape>& shape = {}) const;
  Part filled(const Shape& shape, double number, std::string_view code = "<f8") const;
  /// Not cleared. It counts against the limit on bytes.
  Memory allocate(std::size_t count, std::size_t width) const;
  /// A C-contiguous array over `memory`, which must be of just its size.
  Part array_over(const Memory& memory, const Part& dtype, const Shape& shape) const;
  /// A copy of an array of any dtype, with its elements at these positions in C order.
  Part taken(const Part& array, const std::vector<std::int64_t>& positions,
             const std::optional<Shape>& shape = {}) const;
  Part reshaped(const Part& array, const Shape& shape) const;
  /// The transpose of an array of two dimensions.
  Part transposed(const Part& array) const;

  /// An instance made by `__new__`, in the layout of the release that the running step leads to.
  /// Later releases' steps apply to it.
  Part object(std::string_view module, std::string_view name, const Attributes& attributes) const;
  /// Likewise for a subclass of BaseEstimator, which also records its release.
  Part estimator(std::string_view module, std::string_view name, Attributes attributes) const;
  /// An instance made by calling its class.
  Part call(std::string_view module, std::string_view name,
            const std::vector<Given>& args = {}) const;

 private:
  Part holder(Kind kind, const std::vector<Given>& items) const;
  Part instance(How how, std::string_view module, std::string_view name, NodeId args) const;
  NodeId numbers_tuple(const Shape& numbers) const;

  Workshop& workshop_;
};

/// For passing what `Part::items` returned to a Maker.
inline std::vector<Given> givens(const std::vector<Part>& parts) {
  return {parts.begin(), parts.end()};
}

}  // namespace firkin::migration
