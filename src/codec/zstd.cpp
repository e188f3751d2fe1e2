#include "codec/zstd.h"

#include <zstd.h>
#include <zstd_errors.h>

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

void zstd_decompress(std::span<const std::byte> frame, std::span<std::byte> out) {
  // Decoding straight into `out` needs no window, whatever size the frame asks for.
  const bool whole =
      frame.size() >= 4 && load<std::uint32_t>(frame.data()) == ZSTD_MAGICNUMBER &&
      ZSTD_findFrameCompressedSize(frame.data(), frame.size()) == frame.size() &&
      ZSTD_decompressDCtx(own_context<ZSTD_createDCtx, ZSTD_freeDCtx>().get(), out.data(),
                          out.size(), frame.data(), frame.size()) == out.size();
  if (!whole) throw_malformed("a compressed chunk does not decode to its stated size");
}

}  // namespace firkin
