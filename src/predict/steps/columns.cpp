#include <algorithm>

#include "graph/text.h"
#include "predict/categories.h"
#include "predict/steps/pipelines.h"

namespace firkin::predict {
namespace {

/// Works out the columns that each transformer was given.
class Chooser {
 public:
  explicit Chooser(const Value& estimator) : ledger_(estimator.ledger()) {
    inputs.width = recorded_width(estimator);
    if (const auto names = estimator.find_set("feature_names_in_")) {
      for (const Label& name : labels(*names)) add_name(name.text);
      inputs.width = inputs.names.size();
      are_named_ = true;
    }
  }

  Positions operator()(const Value& key) {
    if (key.class_name() == "slice") return in_slice(key.args());
    const Labels chosen = labels(key);
    if (!chosen.empty() && chosen[0].kind == Label::Kind::Bool) {
      by_position_ = true;
      return set_in(key, *(inputs.width = inputs.width.value_or(chosen.size())));
    }
    Positions found;
    for (const Label& each : chosen) found.push_back(position_of(each));
    return found;
  }

  /// `read` are all the columns that some transformer takes.
  void finish(const Positions& read) {
    if (inputs.only_by_name && by_position_)
      unchecked("it chooses columns both by name and by position, and did not record their order");
    if (inputs.only_by_name) inputs.width = inputs.names.size();
    if (!inputs.width) return;
    ledger_.charge(*inputs.width);
    inputs.unread.assign(*inputs.width, true);
    for (const std::size_t column : read) {
      if (column >= *inputs.width) invalid("it takes column {} of {}", column, *inputs.width);
      inputs.unread[column] = false;
    }
  }

  Inputs inputs;

 private:
  std::size_t add_name(const std::string& name) {
    inputs.names.push_back(name);
    return places_.emplace(name, inputs.names.size() - 1).first->second;
  }

  std::size_t position_of(const Label& key) {
    if (key.has_text()) {
      if (const auto found = places_.find(key.text); found != places_.end()) return found->second;
      if (are_named_)
        invalid("it takes the column {}, which it was not fitted on", firkin::quoted(key.text));
      inputs.only_by_name = true;
      return add_name(key.text);
    }
    by_position_ = true;
    if (key.kind != Label::Kind::Integer || (key.integer < 0 && !inputs.width))
      unchecked("its choice of columns has no native form");
    return static_cast<std::size_t>(key.integer) + (key.integer < 0 ? *inputs.width : 0);
  }

  /// Python's rules, but a slice of names includes its end.
  Positions in_slice(const Value& parts) {
    const Label start = label(parts.item(0)), stop = label(parts.item(1));
    const bool by_name = start.has_text() || stop.has_text();
    if (!inputs.width || (by_name && !are_named_))
      unchecked("it takes a slice of columns that it did not record");
    by_position_ = true;
    const auto width = static_cast<std::int64_t>(*inputs.width);
    const std::int64_t step =
        parts.item(2).is_none()
            ? 1
            : std::clamp<std::int64_t>(parts.item(2).integer(), INT32_MIN, INT32_MAX);
    if (step == 0 || (by_name && step < 0)) unchecked("its slice of columns has no native form");
    const auto bound = [&](const Label& given, std::int64_t otherwise, std::int64_t past) {
      if (given.kind == Label::Kind::None) return otherwise;
      if (given.has_text()) return static_cast<std::int64_t>(position_of(given)) + past;
      return std::clamp<std::int64_t>(given.integer + (given.integer < 0 ? width : 0),
                                      step > 0 ? 0 : -1, step > 0 ? width : width - 1);
    };
    ledger_.charge(*inputs.width * sizeof(std::size_t));
    Positions found;
    const std::int64_t end = bound(stop, step > 0 ? width : -1, 1);
    for (std::int64_t at = bound(start, step > 0 ? 0 : width - 1, 0);
         step > 0 ? at < end : at > end; at += step)
      found.push_back(static_cast<std::size_t>(at));
    return found;
  }

  Ledger& ledger_;
  TextPositions places_;
  bool are_named_ = false, by_position_ = false;
};

Step column_transformer(Lowering& lowering, const Value& estimator) {
  Chooser choose(estimator);
  Positions read;
  std::vector<Call> calls;
  for (const Value& triple : estimator["transformers_"].items()) {
    const std::string special = word(triple.item(1));
    if (special == "drop") continue;
    const Positions columns = choose(triple.item(2));
    if (columns.empty()) continue;
    const Step member = special == "passthrough" ? identity() : lowering.lower(triple.item(1));
    expect_positions_do(member);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (member.inputs.unread.size() != columns.size() || !member.inputs.unread[i])
        read.push_back(columns[i]);
    }
    calls.emplace_back([columns, needed = std::ranges::max(columns),
                        call = weighted_transform(estimator, triple, member)](const Table& rows) {
      if (needed >= rows.columns)
        throw InputError(
            fmt::format("the model reads column {}, but there are {}.", needed, rows.columns));
      return on_columns(call, rows, columns);
    });
  }
  choose.finish(read);
  Step step;
  step.inputs = choose.inputs;
  step.transform = joined(estimator, std::move(calls), truth(estimator["sparse_output_"]));
  return step;
}

}  // namespace

Rules column_rules() { return {{"ColumnTransformer", column_transformer}}; }

}  // namespace firkin::predict
