#include "predict/step.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "models/invalid.h"

namespace firkin::predict {
namespace {

const Rule* find_rule(std::string_view name) {
  static const std::map<std::string_view, Rule> kByClass = [] {
    std::map<std::string_view, Rule> all;
    for (const auto family : {adaboost_rules,
                              bayes_rules,
                              calibration_rules,
                              cluster_rules,
                              column_rules,
                              decomposition_rules,
                              discriminant_rules,
                              encoder_rules,
                              ensemble_rules,
                              polynomial_rules,
                              forest_rules,
                              gaussian_process_rules,
                              gradient_boosting_rules,
                              imputer_rules,
                              lightgbm_rules,
                              linear_rules,
                              neighbor_rules,
                              network_rules,
                              pipeline_rules,
                              scaler_rules,
                              selector_rules,
                              svm_rules,
                              vectorizer_rules,
                              xgboost_rules}) {
      for (const Rule& rule : family()) {
        for (const auto each : std::views::split(rule.classes, ' '))
          all.emplace(std::string_view(each.begin(), each.end()), rule);
      }
    }
    return all;
  }();
  const auto found = kByClass.find(name);
  return found == kByClass.end() ? nullptr : &found->second;
}

void check_values(const Table& table, unsigned takes, const std::string& name) {
  if ((takes & kMissing) != 0 && (takes & kInfinite) != 0) return;
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (std::ranges::all_of(table.values, is_finite)) return;
  for (std::size_t row = 0; row < table.rows; ++row) {
    for_each_stored(table, row, [&](std::size_t column, double value) {
      if (is_finite(value) || (takes & (std::isnan(value) ? kMissing : kInfinite)) != 0) return;
      throw BadCell(row, column, value, fmt::format("{} cannot take {}", name, shown(value)));
    });
  }
}

/// A method behind the checks of its input.
struct Guarded {
  Table operator()(const Table& table) const {
    if (width) expect_columns(table, *width);
    const bool converts = table.form == Table::Form::Cells
                              ? (takes & kCells) == 0
                              : table.form == Table::Form::Sparse && (takes & kSparse) == 0;
    if (converts) return (*this)(to_dense(table));
    if (table.form != Table::Form::Cells) check_values(table, takes, name);
    return call(table);
  }

  Call call;
  std::optional<std::size_t> width;
  unsigned takes;
  std::string name;
};

void complete(Step& step, const Value& estimator, const std::string& name) {
  Inputs& inputs = step.inputs;
  if (!inputs.width) inputs.width = recorded_width(estimator);
  const auto names = estimator.find_set("feature_names_in_");
  if (names && inputs.names.empty() && !inputs.documents) {
    for (Label& each : labels(*names)) inputs.names.push_back(std::move(each.text));
  }
  if (!inputs.names.empty() && inputs.names.size() != inputs.width.value_or(inputs.names.size()))
    invalid("it has {} names for {} features", inputs.names.size(), *inputs.width);
  if (!inputs.names.empty()) inputs.width = inputs.names.size();
  for (const auto method : kCalls) {
    if (!(step.*method)) continue;
    step.*method = [guarded =
                        share(Guarded{std::move(step.*method), inputs.width, step.takes, name})](
                       const Table& table) { return (*guarded)(table); };
  }
}

}  // namespace

Step Lowering::lower(const Value& estimator) {
  // Members may be shared, so their number is bounded here and not by the size of the file.
  constexpr std::uint64_t kStepBytes = 16 << 10;
  constexpr int kDeepest = 48;
  try {
    estimator.ledger().charge(kStepBytes);
    if (depth_ == kDeepest) unchecked("its steps are nested more than {} deep", kDeepest);
    const Value self(estimator.graph(), estimator.id(), estimator.ledger(), "it");
    const std::string name = class_of(self);
    const Rule* rule = find_rule(name);
    if (rule == nullptr) unchecked("{} has no native form", name);
    if (const auto version = self.find("_sklearn_version"); version && version->kind() == Kind::Str)
      newest = std::max(newest, migration::Release::parse(version->text()).value_or(newest));
    ++depth_;
    Step step = rule->lower(*this, self);
    --depth_;
    complete(step, self, name);
    return step;
  } catch (const InvalidModel& error) {
    throw Refusal(estimator.id(), error.what(), true);
  } catch (const std::out_of_range&) {
    throw Refusal(estimator.id(), "one of its attributes has too few values", true);
  } catch (const UncheckedModel& error) {
    throw Refusal(estimator.id(), error.what(), false);
  }
}

Call Lowering::need(const Step& member, Method method) {
  const auto which = static_cast<std::size_t>(method);
  if (!(member.*kCalls[which])) unchecked("one of its members has no {}", kMethodNames[which]);
  return member.*kCalls[which];
}

const Labels& Lowering::classes_of(const Step& member) {
  if (member.classes.size() != 1 || !member.predict)
    unchecked("one of its members is not a classifier with one output");
  return member.classes[0];
}

std::optional<std::size_t> recorded_width(const Value& estimator) {
  const auto width = estimator.find_set("n_features_in_");
  return width && width->integer() >= 0 ? std::optional(whole(*width)) : std::nullopt;
}

Labels class_labels(const Value& estimator, std::size_t count) {
  Labels found = labels(estimator["classes_"]);
  if (found.empty() || (count != 0 && found.size() != count))
    invalid("it has {} classes, and parameters for {}", found.size(), count);
  return found;
}

Inputs shared_inputs(std::span<const Step> members) {
  if (members.empty()) invalid("it has no members");
  Inputs shared = members[0].inputs;
  for (const Step& member : members.subspan(1)) {
    const Inputs& own = member.inputs;
    if ((shared.only_by_name || own.only_by_name) && shared.names != own.names)
      unchecked("its members choose columns by name, and did not record their order");
    if (!shared.width) shared.width = own.width;
    if (shared.names.empty()) shared.names = own.names;
    shared.documents |= own.documents;
    if (shared.unread.size() != own.unread.size()) shared.unread.clear();
    for (std::size_t i = 0; i < shared.unread.size(); ++i)
      shared.unread[i] = shared.unread[i] && own.unread[i];
  }
  return shared;
}

Table on_columns(const Call& call, const Table& table, const Positions& positions) {
  try {
    return call(columns_of(table, positions));
  } catch (BadCell& bad) {
    if (bad.column) bad.column = positions.at(*bad.column);
    throw;
  }
}

Table on_derived(const Call& call, const Table& table) {
  try {
    return call(table);
  } catch (BadCell& bad) {
    bad.column.reset();
    throw;
  }
}

}  // namespace firkin::predict
