#pragma once
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "firkin/graph.h"
#include "firkin/limits.h"

namespace firkin {

/// Each function is called at most once, and only if the model needs its answer.
struct MigrateOptions {
  /// The scikit-learn version to migrate to. Without one, the newest that firkin knows.
  std::function<std::string()> installed;
  /// The file's description, as `File::read_description` gives it.
  std::function<std::string()> description;
  /// For a class of the caller's, by dotted name, the scikit-learn class that it derives from.
  std::map<std::string, std::string, std::less<>> bases;
  /// New dotted names for the caller's classes, functions and modules. They are applied first.
  std::map<std::string, std::string, std::less<>> renames;
  /// The caller will compare the model's answers with stored ones, so a release that firkin does
  /// not know is no reason to refuse.
  bool will_replay = false;
  Limits limits;
};

/// What `migrate` did. All text is printable.
struct Migration {
  struct Note {
    std::string path;  ///< Of the first object that it is about.
    std::string text;
    std::size_t count = 0;
  };

  /// Whether the model was saved by another release, beyond a fix that changed nothing in it.
  bool happened() const { return !saved_by.empty(); }
  /// A few sentences for people. Empty unless it `happened`.
  std::string summary() const;

  std::vector<std::string> saved_by;  ///< The versions that were migrated from.
  std::string installed;
  std::size_t objects = 0;
  std::vector<Note> notes;
  /// The dotted names of the `firkin.compat` classes that the migration brought in.
  std::vector<std::string> compat;
  /// One of the releases is newer than firkin knows, so there may be changes that it did not make.
  bool beyond_known = false;
  /// Classes from outside scikit-learn whose instances may have been saved by another release. If
  /// one derives from an estimator, migrate the original graph again with that in `bases`.
  std::set<std::string> possible_subclasses;
};

/// Rewrites what the root of a well-formed graph reaches, so that it means to the installed
/// scikit-learn what it meant to the release that saved it. The graph stays well formed, and still
/// has to be audited. Imports and runs nothing. Throws IncompatibleError where firkin cannot be
/// sure, CorruptFileError and LimitError.
Migration migrate(Graph& graph, const MigrateOptions& options = {});

}  // namespace firkin
