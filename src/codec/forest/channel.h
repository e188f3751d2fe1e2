#pragma once
#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "codec/forest/lists.h"
#include "codec/forest/numbers.h"

// Each kind of tree is described once, by a template over a channel, so that the two directions
// cannot drift apart. The description `get`s a field, passes it through the channel, and `put`s
// what comes back. A Writer has nothing to put, and a Reader has nothing to get. A field that has
// been coded is `known` to both.

namespace firkin::forest {

struct Feature {
  std::int64_t index;  ///< As the tree knows it.
  std::size_t slot;    ///< Its number among the features that this chunk uses.
};

class Writer : public NumberWriter {
 public:
  static constexpr bool kWriting = true;

  explicit Writer(std::span<const std::byte> chunk) : chunk_(chunk) { reserve(chunk.size() / 8); }

  std::size_t chunk_size() const { return chunk_.size(); }
  template <class T>
  T get(std::size_t at) const {
    return load<T>(chunk_.data() + at);
  }
  template <class T>
  T known(std::size_t at) const {
    return get<T>(at);
  }
  template <class T>
  void put(std::size_t /*at*/, T /*value*/) {}

  double listed(std::size_t list, double value) {
    lists_.entries[list].push_back(value);
    return value;
  }

  Feature feature(Context context, std::int64_t index) {
    const auto [known, is_new] = slots_.try_emplace(index, slots_.size());
    if (is_new) {
      lists_.features.push_back(index);
      lists_.entries.emplace_back();
    }
    return {index, number(context, known->second)};
  }

  std::string finish() {
    ByteWriter out;
    write_lists(lists_, out);
    NumberWriter::finish(out);
    return out.release();
  }

 private:
  std::span<const std::byte> chunk_;
  Lists lists_;
  std::unordered_map<std::int64_t, std::size_t> slots_;
};

class Reader : public NumberReader {
 public:
  static constexpr bool kWriting = false;

  Reader(ListReader lists, ByteReader& in, std::span<std::byte> chunk)
      : NumberReader(in, chunk.size()), chunk_(chunk), lists_(std::move(lists)) {}

  std::size_t chunk_size() const { return chunk_.size(); }
  template <class T>
  T get(std::size_t /*at*/) const {
    return {};
  }
  template <class T>
  T known(std::size_t at) const {
    return load<T>(chunk_.data() + at);
  }
  template <class T>
  void put(std::size_t at, T value) {
    store(chunk_.data() + at, value);
  }

  double listed(std::size_t list, double /*written*/) { return lists_.next(list); }

  Feature feature(Context context, std::int64_t /*written*/) {
    const std::uint64_t slot = number(context);
    if (slot >= lists_.features().size()) fail("a tree splits on an unlisted feature");
    return {lists_.features()[slot], slot};
  }

  void expect_all_read() const {
    expect_end();
    lists_.expect_end();
  }

 private:
  std::span<std::byte> chunk_;
  ListReader lists_;
};

/// The sign and payload of a computed NaN differ between CPUs, so none may reach the output.
inline double without_nan(double value) { return std::isnan(value) ? 0.0 : value; }

inline std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

struct Real {
  double value;
  bool listed;
};

/// A code of 1 says that a prediction is of no use. The others give how far off it is.
inline constexpr std::uint64_t kEscape = 1;
constexpr std::uint64_t code_of(std::int64_t miss) { return zigzag(miss) + (miss != 0 ? 1 : 0); }
constexpr std::int64_t miss_of(std::uint64_t code) { return unzigzag(code - (code != 0 ? 1 : 0)); }

/// Codes the double at `at` as its distance from `prediction`, or in `list` if that is far off.
template <class Channel>
Real code_real(Channel& channel, Context context, std::size_t list, double prediction,
               std::size_t at) {
  constexpr std::int64_t kFarOff = std::int64_t{1} << 40;
  Real real{without_nan(prediction), false};
  if (!channel.only_zeros(context)) {
    const auto written = channel.template get<double>(at);
    const std::uint64_t bits = bits_of(real.value);
    const auto miss = static_cast<std::int64_t>(bits_of(written) - bits);
    const bool is_near = miss > -kFarOff && miss < kFarOff;
    const std::uint64_t code = channel.number(context, is_near ? code_of(miss) : kEscape);
    real.listed = code == kEscape;
    real.value = real.listed
                     ? channel.listed(list, written)
                     : std::bit_cast<double>(bits + static_cast<std::uint64_t>(miss_of(code)));
  }
  channel.put(at, real.value);
  return real;
}

/// Codes the unsigned integer at `at` as its difference from `prediction`.
template <class T, class Channel>
T code_integer(Channel& channel, Context context, T prediction, std::size_t at) {
  const auto miss = static_cast<std::make_signed_t<T>>(channel.template get<T>(at) - prediction);
  const std::uint64_t code =
      channel.only_zeros(context) ? 0 : channel.number(context, zigzag(miss));
  const auto value = static_cast<T>(prediction + static_cast<T>(unzigzag(code)));
  channel.put(at, value);
  return value;
}

/// An array of node records in a chunk, whose fields are at the offsets that `Field` names.
template <class Channel, class Field>
struct Records {
  std::size_t at(std::size_t node, Field field) const { return first + node * size + field; }

  template <class T>
  T get(std::size_t node, Field field) const {
    return channel->template get<T>(at(node, field));
  }
  template <class T>
  T known(std::size_t node, Field field) const {
    return channel->template known<T>(at(node, field));
  }
  template <class T>
  void put(std::size_t node, Field field, T value) const {
    channel->put(at(node, field), value);
  }

  Channel* channel;
  std::size_t first;
  std::size_t size;
};

/// Places the chunk's arrays one after another, each at a multiple of 64 bytes.
template <class Channel>
class Arrays {
 public:
  explicit Arrays(Channel& channel) : channel_(channel) {}

  bool fill_chunk() const { return end_ == channel_.chunk_size(); }

  /// Returns where an array starts whose size is the product of `factors`.
  std::size_t add(std::initializer_list<std::uint64_t> factors) {
    for (; end_ % 64 != 0 && !fill_chunk(); ++end_) channel_.put(end_, std::byte{0});
    std::uint64_t size = 1;
    for (const std::uint64_t factor : factors) {
      if (factor == 0 || factor > (channel_.chunk_size() - end_) / size) {
        fail("a tree does not fit in its chunk");
      }
      size *= factor;
    }
    return std::exchange(end_, end_ + size);
  }

 private:
  Channel& channel_;
  std::size_t end_ = 0;
};

}  // namespace firkin::forest
