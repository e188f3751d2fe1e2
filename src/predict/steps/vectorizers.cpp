#include <algorithm>
#include <cmath>

#include "graph/text.h"
#include "predict/norms.h"
#include "predict/scores.h"
#include "predict/text/analyzer.h"

namespace firkin::predict {
namespace {

std::string_view document_in(const Table& rows, std::size_t row) {
  const Cell cell = rows.at(row, 0);
  if (!cell.has_text() && cell.text.data() == nullptr)
    throw BadCell(row, 0, cell, fmt::format("{} is not a document", shown(cell)));
  if (!is_utf8(cell.text)) throw BadCell(row, 0, cell, shown(cell) + " is not UTF-8");
  return cell.text;
}

Step counts(Lowering& /*lowering*/, const Value& estimator) {
  const auto analyzer = share(Analyzer(estimator));
  TextPositions vocabulary;
  const Value terms = estimator["vocabulary_"];
  const std::vector<Value> pairs =
      terms.kind() == Kind::Object
          ? Value(terms.graph(), ObjectNode(terms.graph(), terms.id()).entries, terms.ledger())
                .items()
          : terms.items();
  const std::size_t width = pairs.size() / 2;
  vocabulary.reserve(width);
  for (std::size_t i = 0; i < width; ++i)
    vocabulary.emplace(label(pairs[2 * i]).text, positions(pairs[2 * i + 1], width).at(0));
  const NumberType type = type_of(estimator["dtype"]);
  const bool is_binary = truth(estimator["binary"]) || type == NumberType::Bool;
  if (type == NumberType::SmallInteger && !is_binary)
    unchecked("its dtype may be too small for its counts");
  Step step(1, kCells | kMissing | kInfinite);
  step.inputs.documents = true;
  step.transform = [=, vocabulary = share(std::move(vocabulary))](const Table& rows) {
    Table made = sparse_table(width, type);
    std::vector<std::pair<std::int64_t, double>> entries;
    for (std::size_t row = 0; row < rows.rows; ++row) {
      entries.clear();
      const bool finished =
          analyzer->for_each_term(document_in(rows, row), [&](std::string_view term) {
            if (const auto found = vocabulary->find(term); found != vocabulary->end())
              entries.emplace_back(found->second, 1);
          });
      if (!finished)
        throw BadCell(row, 0, rows.at(row, 0), "the model's token_pattern takes too long on it");
      add_row(made, entries);
    }
    if (is_binary) std::ranges::fill(made.values, 1);
    return made;
  };
  return step;
}

Step tf_idf(Lowering& /*lowering*/, const Value& estimator) {
  const auto stored = estimator.find_set("idf_");
  if (!stored && truth(estimator["use_idf"])) unchecked("it has no 'idf_'");
  const auto weights = share(stored ? numbers(*stored) : Numbers());
  const bool is_sublinear = truth(estimator["sublinear_tf"]);
  const auto norm = estimator["norm"].is_none()
                        ? std::nullopt
                        : std::optional(norm_named(word(estimator["norm"])));
  Step step(stored ? std::optional(weights->size()) : std::nullopt, kSparse);
  step.transform = [=](const Table& rows) {
    Table made = with_type(to_sparse(rows), float_type(rows.type));
    for (std::size_t i = 0; i < made.values.size(); ++i) {
      double& value = made.values[i];
      if (is_sublinear) value = rounded(rounded(std::log(value), made.type) + 1, made.type);
      if (!weights->empty()) value = rounded(value * (*weights)[made.indices[i]], made.type);
    }
    return norm ? normalized(std::move(made), *norm) : made;
  };
  return step;
}

Step weighted_counts(Lowering& lowering, const Value& estimator) {
  Step step = counts(lowering, estimator);
  step.transform =
      then(step.transform, Lowering::need(lowering.lower(estimator["_tfidf"]), Method::Transform));
  return step;
}

}  // namespace

Rules vectorizer_rules() {
  return {{"CountVectorizer", counts},
          {"TfidfTransformer", tf_idf},
          {"TfidfVectorizer", weighted_counts}};
}

}  // namespace firkin::predict
