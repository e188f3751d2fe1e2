#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/tree.h"
#include "page/boosters.h"
#include "page/names.h"
#include "page/tree_drawing.h"
#include "predict/reading.h"

namespace firkin::page {
namespace {

constexpr std::size_t kTreesShown = 3;

std::string question(const Part& part, std::size_t feature, bool is_categorical, const char* test,
                     double threshold) {
  return is_categorical ? part.feature(feature) + " in a set of categories"
                        : fmt::format("{} {} {:.6g}", part.feature(feature), test, threshold);
}

/// The first is open.
Html first_trees(std::size_t count, const std::function<Html(std::size_t)>& draw) {
  if (count == 1) return draw(0);
  Html all;
  for (std::size_t i = 0; i < std::min(count, kTreesShown); ++i) {
    all += html("<details{}><summary>Tree {} of {}</summary>{}</details>", i == 0 ? " open" : "",
                i + 1, count, draw(i));
  }
  return all;
}

Html sklearn_tree(const Part& part, const Value& tree, const std::vector<std::string>& classes) {
  const TreeView view(tree);
  const Elements& nodes = view.nodes();
  const auto left = nodes.field<std::int64_t>("left_child", "<i8");
  const auto right = nodes.field<std::int64_t>("right_child", "<i8");
  const auto feature = nodes.field<std::int64_t>("feature", "<i8");
  const auto threshold = nodes.field<double>("threshold", "<f8");
  const auto rows = nodes.field<std::int64_t>("n_node_samples", "<i8");
  const Elements values(tree["values"]);
  const auto value = values.as<double>("<f8");
  // Of a tree with several outputs, the first is shown.
  const std::int64_t per_node = values.size() / nodes.size();
  const std::int64_t width = std::min(view.signature().classes.at(0), per_node);
  if (width < 1) tree.unexpected("a tree with values");
  return draw_tree(0, [&](std::int64_t at) {
    tree.ledger().charge(width * sizeof(double));
    DrawnNode node{fmt::format("{:.6g}", value[at * per_node])};
    if (width > 1 || classes.size() == 1) {
      for (std::int64_t i = 0; i < width; ++i) node.shares.push_back(value[at * per_node + i]);
      const double total = std::accumulate(node.shares.begin(), node.shares.end(), 0.0);
      for (double& share : node.shares) share /= total;
      const std::size_t best = std::ranges::max_element(node.shares) - node.shares.begin();
      node.title = fmt::format(
          "{} ({:.0f}%)", best < classes.size() ? classes[best] : fmt::format("class {}", best),
          100 * node.shares[best]);
      node.shares.resize(std::min<std::size_t>(node.shares.size(), 200));
    }
    node.detail = fmt::format("{} row{}", rows[at], rows[at] == 1 ? "" : "s");
    if (left[at] == TreeView::kLeaf) return node;
    // A split on categories has no threshold.
    node.title = question(part, feature[at], threshold[at] == -HUGE_VAL, "≤", threshold[at]);
    node.children = {left[at], right[at]};
    return node;
  });
}

Html sklearn_trees(Part part) {
  const bool is_boosted = part.value.class_name().find("GradientBoosting") != std::string::npos;
  const auto classes = is_boosted ? std::vector<std::string>() : names_in(part.value, "classes_");
  const auto held = part.value.find_set("estimators_");
  const std::vector<Value> members = held ? held->items() : std::vector{part.value};
  if (members.empty() || !members[0].find_set("tree_")) return {};
  // A bagging ensemble gives each tree its own choice and order of the columns.
  const auto subsets = part.value.find_set("estimators_features_");
  Html all = class_key(classes);
  return all += first_trees(members.size(), [&](std::size_t i) {
           Part member = part;
           if (subsets) {
             member.features.clear();
             for (const std::size_t column : predict::positions(subsets->item(i), INT32_MAX))
               member.features.push_back(part.feature(column));
           }
           const Value tree = members[i]["tree_"];
           const bool has_all = TreeView::Signature(tree).classes.at(0) == std::ssize(classes);
           return sklearn_tree(member, tree, has_all ? classes : std::vector<std::string>());
         });
}

Html histogram_trees(const Part& given, const Value& rounds) {
  Part part = given;
  // Its encoder moves the categorical columns to the front.
  if (given.value.find_set("_preprocessor")) {
    const predict::Numbers flags = predict::numbers(given.value["is_categorical_"]);
    part.features.clear();
    for (const bool categorical : {true, false}) {
      for (std::size_t i = 0; i < flags.size(); ++i) {
        if ((flags[i] != 0) == categorical) part.features.push_back(given.feature(i));
      }
    }
  }
  const std::size_t per_round = rounds.item_count() == 0 ? 0 : rounds.item(0).item_count();
  return first_trees(rounds.item_count() * per_round, [&](std::size_t i) {
    const HistogramTreeView view(rounds.item(i / per_round).item(i % per_round));
    const Elements& nodes = view.nodes();
    const auto value = nodes.field<double>("value", "<f8");
    const auto rows = nodes.field<std::uint32_t>("count", "<u4");
    const auto threshold = nodes.field<double>("num_threshold", "<f8");
    const auto left = nodes.field<std::uint32_t>("left", "<u4");
    const auto right = nodes.field<std::uint32_t>("right", "<u4");
    const auto is_leaf = nodes.field<std::uint8_t>("is_leaf", "|u1");
    const auto is_categorical = nodes.field<std::uint8_t>("is_categorical", "|u1");
    return draw_tree(0, [&](std::int64_t at) -> DrawnNode {
      const std::string detail = fmt::format("{} rows", rows[at]);
      if (is_leaf[at] != 0) return {fmt::format("{:.6g}", value[at]), detail};
      return {question(part, view.feature(at), is_categorical[at] != 0, "≤", threshold[at]), detail,
              std::pair<std::int64_t, std::int64_t>(left[at], right[at])};
    });
  });
}

Html xgboost_trees(const Part& part, const XgboostModel& model) {
  return first_trees(model.trees().size(), [&](std::size_t i) {
    const XgboostTree& tree = model.trees()[i];
    return draw_tree(0, [&](std::int64_t at) -> DrawnNode {
      const std::string detail =
          tree.sum_hessian.empty() ? "" : fmt::format("cover {:.4g}", tree.sum_hessian[at]);
      if (tree.is_leaf(at)) {
        return {tree.leaf_size == 1 ? fmt::format("{:.6g}", tree.split_conditions[at])
                                    : fmt::format("{} values", tree.leaf_size),
                detail};
      }
      // The categories of a set go to the right.
      const bool is_set = tree.split_type[at] != 0;
      const std::int64_t left = tree.left_children[at], right = tree.right_children[at];
      return {question(part, tree.split_indices[at], is_set, "<", tree.split_conditions[at]),
              detail, is_set ? std::pair(right, left) : std::pair(left, right)};
    });
  });
}

Html lightgbm_trees(const Part& part, const LightgbmModel& model) {
  return first_trees(model.trees().size(), [&](std::size_t i) {
    const LightgbmTree& tree = model.trees()[i];
    const std::vector<double> values = tree.leaf_value.reals();
    const std::vector<double> thresholds =
        tree.splits() == 0 ? std::vector<double>() : tree.threshold.reals();
    return draw_tree(tree.splits() == 0 ? ~0 : 0, [&](std::int64_t at) -> DrawnNode {
      if (at < 0)
        return {fmt::format("{:.6g}", values.at(~at)), tree.is_linear ? "a linear leaf" : "leaf"};
      return {
          question(part, tree.split_feature[at], tree.is_categorical(at), "≤", thresholds.at(at)),
          fmt::format("split {}", at),
          std::pair<std::int64_t, std::int64_t>(tree.left_child[at], tree.right_child[at])};
    });
  });
}

}  // namespace

Html trees(const Part& part) {
  if (const auto model = xgboost_in(part)) return xgboost_trees(named_by(*model, part), *model);
  if (const auto model = lightgbm_in(part)) return lightgbm_trees(named_by(*model, part), *model);
  const auto rounds = part.value.find_set("_predictors");
  return rounds ? histogram_trees(part, *rounds) : sklearn_trees(part);
}

}  // namespace firkin::page
