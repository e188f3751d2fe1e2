#include "cli/places.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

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

const Urls* current_urls = nullptr;

const Urls& urls() {
  if (current_urls == nullptr) throw Error("this takes a path, and not a URL.");
  return *current_urls;
}

}  // namespace

void use_urls(const Urls* urls) { current_urls = urls; }

bool is_url(const std::string& place) { return !local_path(place); }

std::string shown_place(const std::string& place) {
  return is_url(place) ? without_credentials(place) : printable(place, SIZE_MAX);
}

std::shared_ptr<Source> open_source(const std::string& place) {
  if (place == "-") return Source::from_descriptor(STDIN_FILENO, 0, place);
  const auto path = local_path(place);
  return path ? Source::open(*path) : urls().open(place);
}

std::unique_ptr<Sink> create_sink(const std::string& place) {
  if (place == "-") return std::make_unique<StandardOutput>();
  const auto path = local_path(place);
  return path ? Sink::create(*path) : urls().create(place);
}

std::shared_ptr<Storage> open_storage(const std::string& place) {
  const auto path = local_path(place);
  return path ? Storage::folder(*path) : urls().storage(place);
}

std::string explain_remote(const std::exception& error) {
  return current_urls != nullptr ? current_urls->explain(error) : "";
}

}  // namespace firkin::cli
