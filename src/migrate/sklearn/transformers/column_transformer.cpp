#include "migrate/sklearn/transformers/columns.h"

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

/// Replaces one item of each (name, transformer, columns) in `transformers_`.
void rewrite_fitted(const Part& owner, std::size_t which,
                    const std::function<Given(const Part& triple)>& replacement) {
  if (!owner.has("transformers_")) return;
  std::vector<Given> triples;
  for (const Part& triple : owner["transformers_"].items()) {
    std::vector<Given> items{triple.item(0), triple.item(1), triple.item(2)};
    items[which] = replacement(triple);
    triples.emplace_back(owner.make().tuple(items));
  }
  owner.set("transformers_", owner.make().list(triples));
}

void set_remainder_columns(const Part& owner, const Part& columns) {
  const Part old = owner["_remainder"];
  owner.set("_remainder", owner.make().tuple({old.item(0), old.item(1), columns}));
  rewrite_fitted(owner, 2, [&](const Part& triple) {
    return triple.item(0).is("remainder") ? columns : triple.item(2);
  });
}

/// A member that is handed named columns, and has no record of them, warns on every call.
void tell_names(const Part& member, const std::vector<Given>& names) {
  const bool nested = member.is_a("Pipeline") && member["steps"].size() != 0;
  const Part first = nested ? member["steps"].item(0).item(1) : member;
  if (first.class_name().empty() || first.is_a("ColumnTransformer")) return;
  if (first.get("n_features_in_").is(names.size())) {
    first.set_default("feature_names_in_", first.make().objects(names));
  }
}

/// From 1.0, a transformer that knows the names of its columns finds them all by name. It is told
/// them only where that picks what it used to, whatever order a frame's columns come in.
void record_columns(const Part& owner) {
  const Maker make = owner.make();
  const Part frame = owner.get("_df_columns");
  const Columns columns(frame.is_none() ? owner.get("_feature_names_in") : frame,
                        owner.get("_n_features"));
  const auto rest = columns.select(owner["_remainder"].item(2));
  Entries indexes{};
  bool known = true;
  bool by_name = false;
  bool by_position = false;
  for (const Part& triple : owner["transformers_"].items()) {
    if (triple.item(0).is("remainder")) continue;
    const auto selected = columns.select(triple.item(2));
    known &= selected.has_value();
    if (!selected) continue;
    const auto& positions = selected->positions;
    indexes.emplace_back(triple.item(0), make.list({positions.begin(), positions.end()}));
    by_name |= selected->by_name;
    by_position |= !selected->by_name && !positions.empty();
  }
  if (!rest) return;
  const auto& remaining = rest->positions;
  if (!known) {
    if (columns.are_named() && !remaining.empty()) {
      set_remainder_columns(owner, make.list(columns.names_of(*rest)));
    }
    return;
  }
  indexes.emplace_back("remainder", make.list({remaining.begin(), remaining.end()}));
  owner.set("_transformer_to_input_indices", make.dict(indexes));

  const bool order_was_checked =
      owner.saved_by() >= Release{0, 24} || (by_name && !remaining.empty());
  if (!columns.are_named() || !(order_was_checked || (by_name && !by_position))) return;
  owner.set("feature_names_in_", make.objects(givens(columns.names())));
  for (const Part& triple : owner["transformers_"].items()) {
    if (const auto selected = columns.select(triple.item(2))) {
      tell_names(triple.item(1), columns.names_of(*selected));
    }
  }
}

void record_inputs(const Part& owner) {
  if (!owner.has("transformers_")) return;
  if (owner["_remainder"].item(2).is_none()) set_remainder_columns(owner, owner.make().list());
  record_columns(owner);
  copying("_n_features", "n_features_in_")(owner);
}

/// From 1.4 `transformers_` holds a fitted identity in place of "passthrough".
Given fitted_passthrough(const Part& owner, const Part& triple) {
  if (!triple.item(1).is("passthrough")) return triple.item(1);
  const Maker make = owner.make();
  const Columns columns(owner.get("feature_names_in_"), owner.get("n_features_in_"));
  const auto selected = columns.select(triple.item(2));
  if (selected && selected->positions.empty()) return triple.item(1);
  const Part identity =
      make.estimator("sklearn.preprocessing._function_transformer", "FunctionTransformer",
                     {{"func", none},
                      {"inverse_func", none},
                      {"validate", false},
                      {"accept_sparse", true},
                      {"check_inverse", false},
                      {"feature_names_out", selected ? Given("one-to-one") : Given(none)},
                      {"kw_args", none},
                      {"inv_kw_args", none}});
  if (selected) identity.set("n_features_in_", selected->positions.size());
  if (selected && columns.are_named()) {
    identity.set("feature_names_in_", make.objects(columns.names_of(*selected)));
  }
  if (const auto output = owner.get("_sklearn_output_config").find("transform")) {
    identity.set("_sklearn_output_config", make.dict({{"transform", *output}}));
  }
  return identity;
}

/// 1.5 and 1.6 wrap the remainder's columns in a list that warns when it is read.
void unwrap_remainder(const Part& owner) {
  const auto plain = [](const Part& columns) {
    return columns.is_a("_RemainderColsList") ? columns["data"] : columns;
  };
  if (owner.has("_remainder")) set_remainder_columns(owner, plain(owner["_remainder"].item(2)));
}

}  // namespace

void column_transformer_steps(Steps& steps) {
  const auto at = [&](Release release) -> Step& { return steps.at(release, "ColumnTransformer"); };
  at({0, 21}).adds_for_fit("verbose", false);
  at({1, 0})
      .adds("verbose_feature_names_out", true)
      .up(record_inputs)
      .drops("_df_columns _feature_names_in _has_str_cols");
  at({1, 2}).up([](const Part& owner) {
    if (owner.has("transformers_")) owner.set("_name_to_fitted_passthrough", owner.make().dict());
  });
  at({1, 4})
      .up([](const Part& owner) {
        rewrite_fitted(owner, 1, std::bind_front(fitted_passthrough, owner));
      })
      .drops("_name_to_fitted_passthrough _n_features")
      .down(copying("n_features_in_", "_n_features"))
      .down([](const Part& owner) {
        if (!owner.has("transformers_")) return;
        owner.set("_name_to_fitted_passthrough", owner.make().dict());
      });
  at({1, 5})
      .adds_for_fit("force_int_remainder_cols", true)
      .down([](const Part& owner) { owner.drop("force_int_remainder_cols"); })
      .down(unwrap_remainder);
  at({1, 6}).down([](const Part& owner) {
    if (!owner["verbose_feature_names_out"].is_number()) {
      owner.refuse("it has its own way of naming features, which that release does not allow");
    }
  });
  at({1, 7})
      .up(unwrap_remainder)
      .retires("force_int_remainder_cols", true, "deprecated")
      .respells("force_int_remainder_cols", false, "deprecated");
  at({1, 9})
      .removes("force_int_remainder_cols", "deprecated")
      .drops_going_down("_transformers_feature_names_out");
}

}  // namespace firkin::migration
