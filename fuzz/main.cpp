// One program for all the targets, since linking under the sanitizers is slow. FIRKIN_FUZZ_TARGET
// chooses; with `--seed FOLDER FILE...` it writes that target's first inputs instead.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "format/container.h"
#include "graph/byte_io.h"
#include "targets.h"

namespace firkin::fuzz {
namespace {

Target chosen;

void write_seeds(const std::filesystem::path& folder, std::span<char*> files) {
  for (const char* path : files) {
    std::ifstream in(path, std::ios::binary);
    for (const std::string& seed : chosen.seeds({std::istreambuf_iterator(in), {}})) {
      const std::string name = fmt::format("{:016x}", checksum(as_bytes(seed)));
      std::ofstream(folder / name, std::ios::binary) << seed;
    }
  }
}

void start(std::span<char*> words) {
  std::vector<Target> targets;
  for (const auto family : {file_targets, codec_targets, store_targets, csv_targets})
    std::ranges::copy(family(), std::back_inserter(targets));
  const char* name = std::getenv("FIRKIN_FUZZ_TARGET");
  const auto found = std::ranges::find(targets, name != nullptr ? name : "", &Target::name);
  if (found == targets.end()) {
    for (const Target& target : targets) fmt::print("{}\n", target.name);
    std::exit(name == nullptr ? 0 : 2);
  }
  chosen = *found;
  if (words.size() < 3 || std::string_view(words[1]) != "--seed") return;
  write_seeds(words[2], words.subspan(3));
  std::exit(0);
}

}  // namespace
}  // namespace firkin::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer looks for these names.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  firkin::fuzz::start({*words, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  firkin::fuzz::survives([&] { firkin::fuzz::chosen.run({data, size}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)
