#include "cli/places.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "firkin/error.h"
#include "format/url.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

class StandardOutput final : public Sink {
 public:
  void write(std::span<const std::byte> bytes) override {
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size())
      throw IoError(errno, "standard output");
  }
};

const Host* current_host = nullptr;

bool is_same_file(const std::string& output, const std::string& input) {
  if (output == "-" || is_url(output) || is_url(input)) return output != "-" && output == input;
  std::error_code ignored;
  return std::filesystem::is_regular_file(*local_path(output), ignored) &&
         std::filesystem::equivalent(*local_path(output),
                                     input == "-" ? "/dev/stdin" : *local_path(input), ignored);
}

}  // namespace

void use_host(const Host* host) { current_host = host; }

const Host& host() {
  if (current_host == nullptr) throw Error("this takes a path, and not a URL.");
  return *current_host;
}

bool is_url(const std::string& place) { return !local_path(place); }

std::string shown_place(const std::string& place) {
  return is_url(place) ? without_credentials(place) : printable(place, SIZE_MAX);
}

std::shared_ptr<Source> open_source(const std::string& place) {
  if (place == "-") return Source::from_descriptor(STDIN_FILENO, 0, place);
  const auto path = local_path(place);
  return path ? Source::open(*path) : host().open(place);
}

std::unique_ptr<Sink> create_sink(const std::string& place) {
  if (place == "-") return std::make_unique<StandardOutput>();
  const auto path = local_path(place);
  return path ? Sink::create(*path) : host().create(place);
}

std::shared_ptr<Storage> open_storage(const std::string& place) {
  const auto path = local_path(place);
  return path ? Storage::folder(*path) : host().storage(place);
}

void refuse_to_replace(const std::string& input, const std::string& output) {
  if (is_same_file(output, input))
    throw Error(shown_place(output) +
                " is one of the inputs, and would be lost. Name another output.");
}

std::string explain_remote(const std::exception& error) {
  return current_host != nullptr ? current_host->explain(error) : "";
}

}  // namespace firkin::cli
