#pragma once
#include <cfenv>
#include <cfloat>
#include <optional>

#include "codec/codec.h"
#include "codec/forest/channel.h"

// Runs a Model over a whole chunk. `Model<Channel>(channel).code(shape)` codes the next tree, and
// `fills_chunk()` says whether that was the last.

namespace firkin::forest {

static_assert(FLT_EVAL_METHOD == 0, "predictions need every operation rounded to a double");

/// Any library in the process may have changed the rounding mode or had subnormals flushed to zero,
/// as those built with -ffast-math do. Predictions must not depend on that.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

template <template <class> class Model>
void decode_with(std::span<const std::byte> stored, std::span<std::byte> out) {
  const DefaultArithmetic arithmetic;
  ByteReader in(stored, "a forest");
  Reader reader(ListReader(in, out.size()), in, out);
  in.expect_end();
  Model<Reader> model(reader);
  while (!model.fills_chunk()) model.code({});
  reader.expect_all_read();
}

template <template <class> class Model, class Shape>
std::optional<std::span<const std::byte>> encode_with(std::span<const std::byte> chunk,
                                                      std::span<const Shape> trees,
                                                      Scratch& scratch) {
  const DefaultArithmetic arithmetic;
  try {
    std::string stored;
    {
      Writer writer(chunk);
      Model<Writer> model(writer);
      for (const Shape& tree : trees) model.code(tree);
      stored = writer.finish();
    }
    if (stored.size() >= chunk.size()) return std::nullopt;
    // The model takes for granted what holds in every grown tree, such as that a leaf has no
    // feature. Decoding finds any tree where it does not, and any fault in the codec itself.
    const auto decoded = scratch.take(chunk.size());
    decode_with<Model>(as_bytes(stored), decoded);
    if (as_text(decoded) != as_text(chunk)) return std::nullopt;
    std::ranges::copy(as_bytes(stored), decoded.begin());
    return decoded.first(stored.size());
  } catch (const CorruptFileError&) {
    return std::nullopt;  // The nodes do not form a tree in an order that the format knows.
  }
}

}  // namespace firkin::forest
