#pragma once
#include <map>

#include "firkin/convert.h"
#include "models/value.h"

// safetensors: eight bytes that give the size of a JSON header, the header, and then the elements
// of each tensor, in C order and with no gaps.

namespace firkin::safetensors {

inline constexpr std::size_t kTellingBytes = 10;
/// The format's own bound.
inline constexpr std::uint64_t kLargestHeader = 100'000'000;

struct Type {
  std::string_view name;    ///< In the header.
  std::string_view number;  ///< As NumberKind has it. For an opaque code, a type of ml_dtypes.
  std::string_view code;
  std::int64_t size;
};

inline constexpr auto kTypes = std::to_array<Type>({
    {"BOOL", "bool", "|b1", 1},
    {"U8", "uint8", "|u1", 1},
    {"I8", "int8", "|i1", 1},
    {"U16", "uint16", "<u2", 2},
    {"I16", "int16", "<i2", 2},
    {"U32", "uint32", "<u4", 4},
    {"I32", "int32", "<i4", 4},
    {"U64", "uint64", "<u8", 8},
    {"I64", "int64", "<i8", 8},
    {"F16", "float16", "<f2", 2},
    {"F32", "float32", "<f4", 4},
    {"F64", "float64", "<f8", 8},
    {"C64", "complex64", "<c8", 8},
    {"BF16", "bfloat16", "|V2", 2},
    {"F8_E4M3", "float8_e4m3fn", "|V1", 1},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz", "|V1", 1},
    {"F8_E5M2", "float8_e5m2", "|V1", 1},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz", "|V1", 1},
    {"F8_E8M0", "float8_e8m0fnu", "|V1", 1},
});

/// Goes by the first `kTellingBytes`.
bool starts_like_one(std::string_view start);

/// A well-formed graph of a dict of arrays, which are read when they are used, and its description.
std::pair<Graph, std::string> read(const std::shared_ptr<Source>& source,
                                   const ReadOptions& options);

WeightsWritten write(const Value& model, std::map<std::string, std::string> metadata, Sink& sink);

}  // namespace firkin::safetensors
