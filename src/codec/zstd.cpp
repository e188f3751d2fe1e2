#include "codec/zstd.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "graph/byte_io.h"

namespace firkin {
namespace {

// A context costs more to make than a small chunk does to code, so each thread keeps its own.
template <auto Create, auto Free>
auto& own_context() {
  using Context = std::remove_pointer_t<decltype(Create())>;
  thread_local std::unique_ptr<Context, decltype(Free)> context(nullptr, Free);
  if (!context) context.reset(Create());
  if (!context) throw std::bad_alloc();
  return context;
}

}  // namespace

std::optional<std::size_t> zstd_compress(std::span<const std::byte> input, int level,
                                         std::span<std::byte> out) {
  constexpr std::size_t kLargestKeptContext = 8 << 20;
  auto& context = own_context<ZSTD_createCCtx, ZSTD_freeCCtx>();
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), out.data(), out.size(), input.data(), input.size(), level);
  if (ZSTD_sizeof_CCtx(context.get()) > kLargestKeptContext) context.reset();
  if (ZSTD_isError(size) == 0) return size;
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  return std::nullopt;
}

std::optional<std::size_t> zstd_compress_after(std::span<const std::byte> prefix,
                                               std::span<const std::byte> input,
                                               std::span<std::byte> out) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  // The matches that matter lie a whole prefix back, beyond what the usual settings find.
  const auto window = static_cast<int>(std::bit_width(prefix.size() + input.size()));
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, std::clamp(window, 10, 27));
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  ZSTD_CCtx_refPrefix(context.get(), prefix.data(), prefix.size());
  const std::size_t size =
      ZSTD_compress2(context.get(), out.data(), out.size(), input.data(), input.size());
  return ZSTD_isError(size) == 0 ? std::optional(size) : std::nullopt;
}

void zstd_decompress(std::span<const std::byte> frame, std::span<std::byte> out) {
  zstd_decompress_after({}, frame, out);
}

void zstd_decompress_after(std::span<const std::byte> prefix, std::span<const std::byte> frame,
                           std::span<std::byte> out) {
  ZSTD_DCtx* context = own_context<ZSTD_createDCtx, ZSTD_freeDCtx>().get();
  // Decoding straight into `out` needs no window, whatever size the frame asks for.
  const bool whole =
      frame.size() >= 4 && load<std::uint32_t>(frame.data()) == ZSTD_MAGICNUMBER &&
      ZSTD_findFrameCompressedSize(frame.data(), frame.size()) == frame.size() &&
      // A prefix lasts for one frame, whether or not that decodes.
      (prefix.empty() ||
       ZSTD_isError(ZSTD_DCtx_refPrefix(context, prefix.data(), prefix.size())) == 0) &&
      ZSTD_decompressDCtx(context, out.data(), out.size(), frame.data(), frame.size()) ==
          out.size();
  if (!whole) throw_malformed("a compressed chunk does not decode to its stated size");
}

}  // namespace firkin
