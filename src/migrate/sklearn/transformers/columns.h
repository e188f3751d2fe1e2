#pragma once
#include <unordered_map>

#include "migrate/part.h"

namespace firkin::migration::transformers {

/// The columns that a ColumnTransformer was fitted on, as far as it recorded them.
class Columns {
 public:
  struct Selection {
    std::vector<std::int64_t> positions;
    bool by_name = false;
  };

  /// `names` is an array or a pandas Index, and `count` a number. Either may be None.
  Columns(const Part& names, const Part& count);

  /// False unless the names are distinct strings, since scikit-learn goes by no others.
  bool are_named() const { return !names_.empty(); }
  const std::vector<Part>& names() const { return names_; }
  std::vector<Given> names_of(const Selection& selection) const;

  /// What `key` selects: a name, a position, a list, array or Index of them, a mask, or a slice.
  /// Nothing if that cannot be told.
  std::optional<Selection> select(const Part& key) const;

 private:
  std::optional<std::int64_t> position_of(const Part& label) const;
  std::optional<Selection> select_slice(const Part& slice) const;

  std::vector<Part> names_;
  std::unordered_map<std::string, std::int64_t> positions_;
  std::optional<std::int64_t> count_;
};

}  // namespace firkin::migration::transformers
