#include "pickle/decoders.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <new>

namespace firkin::pickle {
namespace {

using In = std::span<const std::byte>;
using Out = std::span<std::byte>;

/// zlib, bzip2 and liblzma name these four members alike.
template <class State, class Call>
auto step(State& state, In& in, Out& out, Call call) {
  state.next_in = reinterpret_cast<decltype(state.next_in)>(const_cast<std::byte*>(in.data()));
  state.avail_in = static_cast<decltype(state.avail_in)>(in.size());
  state.next_out = reinterpret_cast<decltype(state.next_out)>(out.data());
  state.avail_out = static_cast<decltype(state.avail_out)>(out.size());
  const auto result = call();
  in = in.last(state.avail_in);
  out = out.last(state.avail_out);
  return result;
}

class Zlib final : public Decoder {
 public:
  explicit Zlib(bool gzip) {
    if (inflateInit2(&state_, MAX_WBITS + (gzip ? 16 : 0)) != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override { inflateEnd(&state_); }

  Step decode(In& in, Out& out) override {
    const int result = step(state_, in, out, [&] { return inflate(&state_, Z_NO_FLUSH); });
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result == Z_STREAM_END) return Step::End;
    return result == Z_OK || result == Z_BUF_ERROR ? Step::More : Step::Damaged;
  }

 private:
  z_stream state_{};
};

class Bzip2 final : public Decoder {
 public:
  Bzip2() {
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() override { BZ2_bzDecompressEnd(&state_); }

  Step decode(In& in, Out& out) override {
    const int result = step(state_, in, out, [&] { return BZ2_bzDecompress(&state_); });
    if (result == BZ_MEM_ERROR) throw std::bad_alloc();
    if (result == BZ_STREAM_END) return Step::End;
    return result == BZ_OK ? Step::More : Step::Damaged;
  }

 private:
  bz_stream state_{};
};

class Lzma final : public Decoder {
 public:
  Lzma(bool xz, std::size_t max_memory) {
    const lzma_ret result =
        xz ? lzma_stream_decoder(&state_, max_memory, 0) : lzma_alone_decoder(&state_, max_memory);
    if (result != LZMA_OK) throw std::bad_alloc();
  }
  ~Lzma() override { lzma_end(&state_); }

  Step decode(In& in, Out& out) override {
    const lzma_ret result = step(state_, in, out, [&] { return lzma_code(&state_, LZMA_RUN); });
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (result == LZMA_MEMLIMIT_ERROR) return Step::TooLarge;
    if (result == LZMA_STREAM_END) return Step::End;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? Step::More : Step::Damaged;
  }

 private:
  lzma_stream state_{};
};

class Lz4 final : public Decoder {
 public:
  Lz4() {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&state_, LZ4F_VERSION)) != 0) {
      throw std::bad_alloc();
    }
  }
  ~Lz4() override { LZ4F_freeDecompressionContext(state_); }

  Step decode(In& in, Out& out) override {
    std::size_t read = in.size();
    std::size_t written = out.size();
    const std::size_t hint =
        LZ4F_decompress(state_, out.data(), &written, in.data(), &read, nullptr);
    if (LZ4F_isError(hint) != 0) return Step::Damaged;
    in = in.subspan(read);
    out = out.subspan(written);
    return hint == 0 ? Step::End : Step::More;
  }

 private:
  LZ4F_dctx* state_ = nullptr;
};

class Zstd final : public Decoder {
 public:
  explicit Zstd(std::size_t max_memory) {
    if (state_ == nullptr) throw std::bad_alloc();
    const ZSTD_bounds bounds = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax);
    const int bits = static_cast<int>(std::bit_width(max_memory)) - 1;
    ZSTD_DCtx_setParameter(state_, ZSTD_d_windowLogMax,
                           std::clamp(bits, bounds.lowerBound, bounds.upperBound));
  }
  ~Zstd() override { ZSTD_freeDCtx(state_); }

  Step decode(In& in, Out& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t hint = ZSTD_decompressStream(state_, &to, &from);
    if (ZSTD_getErrorCode(hint) == ZSTD_error_frameParameter_windowTooLarge) return Step::TooLarge;
    if (ZSTD_isError(hint) != 0) return Step::Damaged;
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return hint == 0 ? Step::End : Step::More;
  }

 private:
  ZSTD_DCtx* state_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Decoder> Decoder::create(std::string_view compression, std::size_t max_memory) {
  if (compression == "bz2") return std::make_unique<Bzip2>();
  if (compression == "lz4") return std::make_unique<Lz4>();
  if (compression == "zstd") return std::make_unique<Zstd>(max_memory);
  if (compression == "xz" || compression == "lzma") {
    return std::make_unique<Lzma>(compression == "xz", max_memory);
  }
  return std::make_unique<Zlib>(compression == "gzip");
}

}  // namespace firkin::pickle
