#include "models/boosters/lightgbm_parameters.h"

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

constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

}  // namespace

void check_lightgbm_parameter(std::string_view name, std::string_view value) {
  // Parameters reach LightGBM as one string of "name=value" words, with no escaping.
  if (!consists_of(name, kNameLetters) || value.find('=') != std::string_view::npos) {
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

}  // namespace firkin
