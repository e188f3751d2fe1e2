#pragma once
#include <cstddef>
#include <optional>
#include <span>

namespace firkin {

inline constexpr int kFastZstd = 3;
inline constexpr int kSlowZstd = 19;

/// Writes one zstd frame into `out` and returns its size, or nothing if it does not fit.
std::optional<std::size_t> zstd_compress(std::span<const std::byte> input, int level,
                                         std::span<std::byte> out);

/// Fills `out` exactly from one untrusted frame, or throws CorruptFileError.
void zstd_decompress(std::span<const std::byte> frame, std::span<std::byte> out);

/// Like `zstd_compress`, but the frame may repeat parts of `prefix`.
std::optional<std::size_t> zstd_compress_after(std::span<const std::byte> prefix,
                                               std::span<const std::byte> input,
                                               std::span<std::byte> out);
void zstd_decompress_after(std::span<const std::byte> prefix, std::span<const std::byte> frame,
                           std::span<std::byte> out);

}  // namespace firkin
