#pragma once
#include "format/layout.h"
#include "store/handle.h"

namespace firkin::stores {

/// What a put is to store.
struct Content {
  std::vector<PlannedSection> sections;
  std::string metadata;
  /// The one section is the bytes of a file.
  bool verbatim = false;
};

VersionInfo put(StoreHandle& handle, std::string_view name, const Content& content,
                const PutOptions& options);

/// As Store::put and Store::put_file say.
VersionInfo put_graph(StoreHandle& handle, std::string_view name, const Graph& graph,
                      std::string_view description, const PutOptions& options);
VersionInfo put_file(StoreHandle& handle, std::string_view name,
                     const std::shared_ptr<Source>& source, std::string_view metadata,
                     const PutOptions& options, const Limits& limits);

}  // namespace firkin::stores
