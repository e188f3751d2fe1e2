#pragma once
#include <vector>

#include "pickle/libraries/form.h"
#include "pickle/rules.h"

namespace firkin::pickle {

/// Collects the libraries' rules and moves. Lists of modules and of names are separated by spaces,
/// and must be literals. An empty list of names stands for all of a module.
class Table {
 public:
  template <void (*kRewrite)(const Form&)>
  void rule(std::string_view modules, std::string_view names) {
    add(modules, names, [](Draft& draft, NodeId id) { return attempt(kRewrite, Form(draft, id)); });
  }
  void add(std::string_view modules, std::string_view names, Rewrite rewrite);
  /// For names whose objects another rule reads or drops.
  void taken_in(std::string_view modules, std::string_view names) { add(modules, names, nullptr); }
  void move(std::string_view old_modules, std::string_view names, std::string_view module,
            std::string_view name = "");

  /// Whether `rewrite` knew the object's layout.
  static bool attempt(void (*rewrite)(const Form&), const Form& object);

  std::vector<Rule> rules;
  std::vector<Move> moves;
};

void add_stdlib(Table& table);
void add_exceptions(Table& table);
void add_time_zones(Table& table);
void add_pandas_frames(Table& table);
void add_pandas_indexes(Table& table);
void add_pandas_arrays(Table& table);
void add_pandas_scalars(Table& table);
void add_pyarrow(Table& table);
void add_scipy(Table& table);
void add_scipy_stats(Table& table);
void add_scipy_interpolate(Table& table);
void add_sklearn(Table& table);
void add_xgboost(Table& table);
void add_lightgbm(Table& table);
void add_torch(Table& table);

}  // namespace firkin::pickle
