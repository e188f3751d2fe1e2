#include "models/boosters/lightgbm_parameters.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "models/boosters/common.h"

namespace firkin {
namespace {

// Every spelling of the parameters that make the library read a file or join a cluster. Those that
// only its command-line program reads, such as "data" and "output_model", do nothing from Python.
// clang-format off
constexpr std::string_view kFileParameters[] = {
    "forcedsplits_filename", "fs", "forced_splits_filename", "forced_splits_file", "forced_splits",
    "forcedbins_filename", "parser_config_file",
    "machine_list_filename", "machine_list_file", "machine_list", "mlist"};
// clang-format on
constexpr std::string_view kAddressParameters[] = {"machines", "workers", "nodes"};
constexpr std::string_view kLeafParameters[] = {"num_leaves", "num_leaf", "max_leaves", "max_leaf",
                                                "max_leaf_nodes"};

constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

}  // namespace

void check_lightgbm_parameter(std::string_view name, std::string_view value) {
  // Parameters reach LightGBM as one string of "name=value" words, with no escaping. A null
  // ends that string early, and a name on its own resets a parameter that sizes buffers.
  const auto holds = [value](std::string_view text) { return value.find(text) != value.npos; };
  if (!consists_of(name, kNameLetters) || holds("=") || holds({"\0", 1}) ||
      std::ranges::any_of(kLeafParameters, holds)) {
    unchecked("the parameter {} with value {} could set other parameters", excerpt(name),
              excerpt(value));
  }
  if (is_among(name, kFileParameters) && !value.empty()) {
    unchecked("the parameter {} names a file, {}", name, excerpt(value));
  }
  if (is_among(name, kAddressParameters) && !value.empty()) {
    unchecked("the parameter {} names network addresses, {}", name, excerpt(value));
  }
}

std::size_t lightgbm_leaf_limit(std::span<const LightgbmField> parameters) {
  constexpr std::size_t kDefault = 31;
  std::optional<std::size_t> stated;
  std::size_t by_depth = SIZE_MAX;
  for (const auto& [name, value] : parameters) {
    if (is_among(name, kLeafParameters)) {
      const std::int32_t leaves = std::max(parse_number<std::int32_t>(value).value_or(0), 0);
      stated = std::min<std::size_t>(stated.value_or(leaves), leaves);
    } else if (name == "max_depth") {
      const std::int32_t depth = parse_number<std::int32_t>(value).value_or(1);
      if (depth > 0 && depth < 31) by_depth = std::min(by_depth, std::size_t{1} << depth);
    }
  }
  return std::min(stated.value_or(kDefault), by_depth);
}

}  // namespace firkin
