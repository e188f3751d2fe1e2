#include <algorithm>

#include "codec/boosters/boosters.h"
#include "format/container.h"
#include "format/text_sink.h"
#include "models/boosters/lightgbm_model.h"
#include "models/boosters/old_xgboost.h"
#include "models/boosters/xgboost_model.h"
#include "models/invalid.h"
#include "targets.h"

namespace firkin::fuzz {
namespace {

/// One byte that chooses among the codecs, the decoded size, and the stored bytes.
template <Codec... kCodecs>
void run_chunk(std::string_view input) {
  constexpr std::array kChoices{kCodecs...};
  ByteReader in(as_bytes(input), "the input");
  const Codec codec = kChoices[in.fixed<std::uint8_t>() % kChoices.size()];
  const std::uint64_t size = in.varint();
  if (size == 0 || size > 1 << 20) return;
  // A vector, so that the sanitizer guards the very first byte beyond it.
  std::vector<std::byte> out(size), again(size, std::byte{0xff});
  const auto stored = in.take(in.remaining());
  decode_chunk(codec, stored, out);
  decode_chunk(codec, stored, again);
  if (out != again) fail("a decoder left bytes of its output as they were");
}

template <Codec... kCodecs>
Seeds seed_chunks(const std::string& file) {
  constexpr std::array kChoices{kCodecs...};
  Seeds seeds;
  if (!is_firkin_file(file)) return seeds;
  for (const Section& section : read_index(*source_of(file))) {
    for (const Chunk& chunk : section.chunks) {
      const auto* choice = std::ranges::find(kChoices, chunk.codec);
      if (choice == kChoices.end()) continue;
      ByteWriter out;
      out.fixed(static_cast<std::uint8_t>(choice - kChoices.begin()));
      out.varint(chunk.size);
      seeds.push_back(out.release() + file.substr(chunk.file_offset, chunk.stored_size));
    }
  }
  return seeds;
}

void view(const std::function<void()>& make) {
  try {
    make();
  } catch (const InvalidModel&) {
    return;
  } catch (const UncheckedModel&) {
    return;
  }
}

void check_lossless(std::string_view blob, const std::optional<std::string>& encoded,
                    void (*decode)(std::span<const std::byte>, std::span<std::byte>)) {
  std::vector<std::byte> out(blob.size());
  if (encoded && (!survives([&] { decode(as_bytes(*encoded), out); }) || as_text(out) != blob))
    fail("a booster's codec changed its bytes");
}

void run_blob(std::string_view blob) {
  if (blob.empty()) return;
  if (blob.starts_with("tree")) {
    view([&] { LightgbmModel{blob}; });
    return check_lossless(blob, encode_lightgbm(as_bytes(blob)), decode_lightgbm);
  }
  view([&] {
    const std::string snapshot =
        is_old_xgboost(blob) ? write_xgboost_snapshot(read_old_xgboost(blob)) : std::string(blob);
    XgboostModel{as_bytes(snapshot)};
  });
  check_lossless(blob, encode_xgboost(as_bytes(blob)), decode_xgboost);
}

Seeds seed_blobs(const std::string& bytes) {
  Seeds seeds;
  if (bytes.starts_with("blob:")) seeds.push_back(bytes.substr(5));
  return seeds;
}

}  // namespace

std::vector<Target> codec_targets() {
  using enum Codec;
  return {
      {"tensor_codec", run_chunk<Tensor, Zstd>, seed_chunks<Tensor, Zstd>},
      {"forest_codecs", run_chunk<Tree, HistogramTree>, seed_chunks<Tree, HistogramTree>},
      {"booster_codecs", run_chunk<Xgboost, Lightgbm>, seed_chunks<Xgboost, Lightgbm>},
      {"booster_blobs", run_blob, seed_blobs},
  };
}

}  // namespace firkin::fuzz
