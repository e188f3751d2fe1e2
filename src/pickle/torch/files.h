#pragma once
#include <memory>
#include <optional>

#include "pickle/input.h"
#include "pickle/reading.h"

// The two layouts of a torch.save file. Each function returns the value that was saved.

namespace firkin::pickle {

/// Nothing if `source` is some other kind of zip archive. `start` is its first few hundred bytes.
std::optional<NodeId> read_torch_archive(Reading& reading, const std::shared_ptr<Source>& source,
                                         std::string_view start);

/// Whether this, the value of a file's first pickle, marks the layout that torch wrote before 1.6.
bool is_torch_magic(const Draft& draft, NodeId value);
/// Reads what follows that first pickle.
NodeId read_legacy_torch(Reading& reading, Input& input);

/// `torch.storage._load_from_bytes(bytes)`, by which a plain pickle nests that layout.
NodeId read_nested_torch(Reading& reading, NodeId bytes);

}  // namespace firkin::pickle
