#include "pickle/decompress.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pickle/decoders.h"

namespace firkin::pickle {
namespace {

using namespace std::string_view_literals;

/// What joblib wrote before 0.10: "ZF", the length as text, and zlib.
constexpr std::string_view kZFile = "ZF";
constexpr std::size_t kZFileHeader = 21;
constexpr std::size_t kLargestStep = 16 << 20;

constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kSignatures{{
    {"\x78\x01", "zlib"},
    {"\x78\x5e", "zlib"},
    {"\x78\x9c", "zlib"},
    {"\x78\xda", "zlib"},
    {"\x1f\x8b", "gzip"},
    {"BZh", "bz2"},
    {"\xfd\x37zXZ", "xz"},
    {"\x5d\x00\x00"sv, "lzma"},
    {"\x04\x22\x4d\x18", "lz4"},
    {"\x28\xb5\x2f\xfd", "zstd"},
    {"\x50\x2a\x4d\x18", "zstd"},  // A frame to skip, with which pzstd begins.
    {"ZF0x", kZFile},
}};

class Decompressor final : public Stream {
 public:
  Decompressor(std::string_view compression, std::unique_ptr<Input> packed, Budget& budget)
      : compression_(compression), packed_(std::move(packed)), budget_(budget) {
    if (compression_ == kZFile) {
      if (packed_->peek(kZFileHeader + 1).size() <= kZFileHeader) fail_truncated();
      packed_->take(kZFileHeader);
      // Python 2 measured the field one wider, with the L of a long.
      if (packed_->peek(1).starts_with(' ')) packed_->take(1);
      compression_ = "zlib";
    }
    start();
  }

  std::size_t read(std::span<std::byte> wanted) override {
    const auto whole = wanted.first(std::min(wanted.size(), kLargestStep));
    auto out = whole;
    while (out.size() == whole.size() && (decoder_ || start_another())) {
      auto in = as_bytes(packed_->peek(1));
      const std::size_t offered = in.size();
      const Decoder::Step step = decoder_->decode(in, out);
      packed_->take(offered - in.size());
      if (step == Decoder::Step::Damaged) fail("is damaged, or fails its checksum");
      if (step == Decoder::Step::TooLarge) {
        throw_over_limit("the file's compression needs too much memory", "max_bytes", max_memory_);
      }
      if (step == Decoder::Step::End) {
        decoder_.reset();
      } else if (offered == 0 && out.size() == whole.size()) {
        fail_truncated();
      }
    }
    return whole.size() - out.size();
  }

 private:
  void start() { decoder_ = Decoder::create(compression_, max_memory_); }

  bool start_another() {
    while (packed_->peek(1).starts_with('\0')) packed_->take(1);
    if (packed_->at_end()) return false;
    if (compression_of(packed_->peek(8)) != compression_) fail("has other bytes after its end");
    budget_.spend_values(64);  // Setting a decoder up costs far more than an empty stream's bytes.
    start();
    return true;
  }

  [[noreturn]] void fail(std::string_view what) const {
    throw CompressionError(fmt::format(
        "the file's {} data {}, near byte {}. Copy or download it again, in binary mode.",
        compression_, what, packed_->position()));
  }

  [[noreturn]] void fail_truncated() const {
    throw CompressionError(fmt::format(
        "the file is truncated: its {} data ends early. Its save, copy or download did not "
        "finish; get it again.",
        compression_));
  }

  std::string_view compression_;
  std::unique_ptr<Input> packed_;
  Budget& budget_;
  /// The compressors' highest presets take a window of 128 MiB, however small the data.
  std::size_t max_memory_ = std::max<std::uint64_t>(budget_.bytes_left(), 129 << 20);
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

std::string_view compression_of(std::string_view start) {
  for (const auto& [signature, name] : kSignatures) {
    if (start.starts_with(signature)) return name;
  }
  return {};
}

std::unique_ptr<Stream> decompress(std::string_view compression, std::unique_ptr<Input> packed,
                                   Budget& budget) {
  return std::make_unique<Decompressor>(compression, std::move(packed), budget);
}

}  // namespace firkin::pickle
