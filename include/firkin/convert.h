#pragma once
#include "firkin/file.h"

namespace firkin {

/// The graph that `convert` writes.
Graph converted_graph(const File& file);

/// Writes the model in a pickle, joblib or torch.save file as a firkin file, and commits the sink.
/// Nothing is migrated, audited or run, so the new file loads just as the old one does.
void convert(const File& file, Sink& sink, const WriteOptions& options = {});

}  // namespace firkin
