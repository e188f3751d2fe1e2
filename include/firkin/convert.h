#pragma once
#include "firkin/file.h"

namespace firkin {

/// The graph that `convert` writes.
Graph converted_graph(const File& file);

/// Writes the model in a file of another format as a firkin file, and commits the sink.
/// Nothing is migrated, audited or run, so the new file loads just as the old one does.
void convert(const File& file, Sink& sink, const WriteOptions& options = {});

struct WeightsWritten {
  std::size_t count = 0;
  /// The printable names of the arrays that the format cannot hold, such as those of text.
  std::vector<std::string> left_out;
};

/// Writes the arrays and tensors of a model, or of its part at the path `only`, as a safetensors
/// file, and commits the sink. They have dotted names, as in PyTorch's `state_dict`. Runs nothing.
WeightsWritten write_safetensors(const File& file, Sink& sink, std::string_view only = "");

}  // namespace firkin
