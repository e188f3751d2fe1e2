#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/claims.h"

// The lossless codecs for XGBoost's snapshot and LightGBM's text. docs/codec-boosters.md specifies
// what they store.
//
// An encoder takes any bytes, so a blob may be cut anywhere, and an unknown release only costs
// space. It returns nothing for a chunk that the format cannot hold. A decoder fills `out` exactly
// from untrusted bytes, or throws CorruptFileError.

namespace firkin {

/// Part of the file format. Bounds the working memory that a chunk can ask of a reader.
inline constexpr std::size_t kLargestBoosterChunk = 4 << 20;

std::optional<std::string> encode_xgboost(std::span<const std::byte> chunk);
void decode_xgboost(std::span<const std::byte> stored, std::span<std::byte> out);

std::optional<std::string> encode_lightgbm(std::span<const std::byte> chunk);
void decode_lightgbm(std::span<const std::byte> stored, std::span<std::byte> out);

/// Claims each long string of bytes or text that starts as one of these blobs does.
std::vector<Claim> claim_boosters(const Graph& graph, const std::vector<NodeId>& buffers);

}  // namespace firkin
