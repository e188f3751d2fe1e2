#include "pickle/libraries/libraries.h"

namespace firkin::pickle {
namespace {

std::vector<std::string_view> words_or_any(std::string_view words) {
  return words.empty() ? std::vector{words} : split_words(words);
}

const Table& library_table() {
  static const Table table = [] {
    Table all;
    for (const auto add :
         {add_stdlib, add_exceptions, add_time_zones, add_pandas_frames, add_pandas_indexes,
          add_pandas_arrays, add_pandas_scalars, add_pyarrow, add_scipy, add_scipy_stats,
          add_scipy_interpolate, add_sklearn, add_xgboost, add_lightgbm, add_torch}) {
      add(all);
    }
    return all;
  }();
  return table;
}

}  // namespace

void Table::add(std::string_view modules, std::string_view names, Rewrite rewrite) {
  for (const std::string_view module : words_or_any(modules)) {
    for (const std::string_view name : words_or_any(names))
      rules.push_back({module, name, rewrite});
  }
}

void Table::move(std::string_view old_modules, std::string_view names, std::string_view module,
                 std::string_view name) {
  for (const std::string_view old_module : split_words(old_modules)) {
    for (const std::string_view old_name : words_or_any(names)) {
      moves.push_back({old_module, old_name, module, name});
    }
  }
}

bool Table::attempt(void (*rewrite)(const Form&), const Form& object) {
  try {
    rewrite(object);
    return true;
  } catch (const UncheckedModel&) {
    return false;
  } catch (const InvalidModel& why) {
    throw_bad_pickle(why.what());
  }
}

std::span<const Rule> library_rules() { return library_table().rules; }
std::span<const Move> library_moves() { return library_table().moves; }

}  // namespace firkin::pickle
