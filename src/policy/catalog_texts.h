#pragma once
#include <span>
#include <string_view>

namespace firkin {

struct CatalogText {
  std::string_view library;
  std::string_view json;
};

/// The files in catalog/, as they were when firkin was built.
std::span<const CatalogText> catalog_texts();

}  // namespace firkin
