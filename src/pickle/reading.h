#pragma once
#include <memory>
#include <string>
#include <vector>

#include "firkin/file.h"
#include "pickle/draft.h"

namespace firkin::pickle {

class ZipMember;

/// What a file shows of its origin while it is parsed.
struct Clues {
  int protocol = 0;
  std::vector<std::string_view> compressions;
  std::size_t side_files = 0;
  bool python2 = false;
  /// The module of joblib's array wrappers, if there were any.
  std::string joblib_module;
  bool joblib_inline_arrays = false;
  bool joblib_padding = false;
  /// "zip" or "legacy" for a file from torch.save.
  std::string_view torch_layout;
  bool numpy1_names = false;
  bool numpy2_names = false;
};

/// All that the pickles of one file, nested ones and side files included, have in common.
struct Reading {
  Reading(const ReadOptions& read_options, std::string file_path)
      : options(read_options), path(std::move(file_path)), budget(options.limits) {}

  const ReadOptions& options;
  /// Empty unless the file was opened by its path.
  std::string path;
  Budget budget;
  Draft draft{budget};
  Clues clues;
  /// Each name that pickle would import and each call that it would make, in order.
  std::vector<NodeId> actions;
  /// The calls among them that only make an object for a second time.
  std::vector<NodeId> repeats;
  /// The buffers that have checksums of their own, which are verified only when they are read.
  std::vector<std::shared_ptr<ZipMember>> members;
  /// How many pickles enclose the one being parsed.
  int nesting = 0;
};

}  // namespace firkin::pickle
