#include <numeric>
#include "models/sparse.h"

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kCompat = "firkin.compat.text";
constexpr const char* kText = "sklearn.feature_extraction.text";
constexpr const char* kVectorizers = "CountVectorizer TfidfVectorizer HashingVectorizer";

void hashers(Steps& steps) {
  const std::string keeps = "the absolute values that non_negative gave";
  steps.compat({kCompat, "AbsoluteHashingVectorizer", kText, "HashingVectorizer", keeps});
  steps.compat({kCompat, "AbsoluteFeatureHasher", "sklearn.feature_extraction._hash",
                "FeatureHasher", keeps});
  steps.at({0, 19}, "FeatureHasher HashingVectorizer").adds("alternate_sign", true);
  steps.at({0, 21}, "FeatureHasher HashingVectorizer")
      .up([](const Part& hasher) {
        const bool of_text = hasher.is_a("HashingVectorizer");
        const bool counts = of_text || hasher["input_type"].is("string");
        const bool signed_sums = !counts || hasher["alternate_sign"].truth();
        if (hasher.get("non_negative").truth() && signed_sums && !hasher.get("binary").truth()) {
          hasher.keep_as(of_text ? "AbsoluteHashingVectorizer" : "AbsoluteFeatureHasher");
        }
      })
      .removes("non_negative", false);
}

/// Before 0.22 a text kept its accents if they were all separate characters already, as the marks
/// of many scripts always are.
void keep_separate_accents(const Part& vectorizer) {
  const Part strip = vectorizer["strip_accents"];
  const bool unicode =
      strip.is("unicode") || strip.dotted_name() == std::string(kText) + ".strip_accents_unicode";
  if (!unicode) return;
  vectorizer.set("strip_accents", vectorizer.make().global(kCompat, "strip_composed_accents"));
  vectorizer.note(
      "strip_accents is now a function of firkin.compat.text, which leaves decomposed "
      "text as it is");
}

Edit empty_to_none(const std::string& name) {
  return [=](const Part& object) {
    if (object.get(name).is_any({false, ""})) object.set(name, none);
  };
}

void vectorizers(Steps& steps) {
  steps.at({0, 22}, kVectorizers).up(keep_separate_accents);
  steps.at({1, 2}, kVectorizers)
      .up(lists_to_tuples("ngram_range"))
      .up(collections_to_lists("stop_words"))
      .up(numbers_to_flags("lowercase binary"))
      .up(empty_to_none("strip_accents"));
  steps.at({1, 3}, "CountVectorizer TfidfVectorizer").retires("min_df", 0, 0.0);
  steps.at({1, 5}, "CountVectorizer TfidfVectorizer").drops("stop_words_");
}

Part diagonal_of(const Part& matrix) {
  const Part data = matrix["data"];
  const std::vector<double> values = data.numbers();
  if (!matrix.has("indptr")) {
    if (matrix["offsets"].integers() != std::vector<std::int64_t>{0}) {
      unchecked("its weights are not a diagonal");
    }
    return matrix.make().array(values, {}, data.dtype());
  }
  std::vector<double> diagonal;
  const CompressedMatrix lines(matrix.value());
  for (std::int64_t line = 0; line < lines.lines(); ++line) {
    double& weight = diagonal.emplace_back(0);
    for (std::int64_t at = lines.begin(line); at < lines.end(line); ++at) {
      if (lines.index(at) != line) unchecked("its weights are not a diagonal");
      weight += values.at(static_cast<std::size_t>(at));
    }
  }
  return matrix.make().array(diagonal, {}, data.dtype());
}

Part diagonal_matrix(const Part& diagonal) {
  const Maker make = diagonal.make();
  const std::int64_t size = diagonal.shape(1)[0];
  const Part data = make.array(diagonal.numbers(), {}, diagonal.dtype());
  std::vector<std::int64_t> places(static_cast<std::size_t>(size));
  std::iota(places.begin(), places.end(), 0);
  const Part indices = make.integers(places, {}, "<i4");
  places.push_back(size);
  return make.object("scipy.sparse._csr", "csr_matrix",
                     {{"_shape", make.tuple({size, size})},
                      {"maxprint", 50},
                      {"indices", indices},
                      {"indptr", make.integers(places, {}, "<i4")},
                      {"data", data}});
}

void weights_to_vector(const Part& transformer) {
  if (!transformer["use_idf"].truth()) {
    // It learned nothing, and now has to show that it was fitted.
    if (!transformer.has("n_features_in_")) transformer.set("fitted_", true);
  } else if (const auto matrix = transformer.find("_idf_diag")) {
    transformer.set("idf_", diagonal_of(*matrix));
  }
  transformer.drop("_idf_diag");
}

void weights_to_matrix(const Part& transformer) {
  if (!transformer.has("idf_")) return;
  transformer.set("_idf_diag", diagonal_matrix(transformer["idf_"]));
  transformer.set("use_idf", true);
  transformer.drop("idf_");
}

/// `dtype` used to be that of the counts alone.
void give_float_weights(const Part& vectorizer) {
  const bool single = vectorizer["dtype"].dotted_name() == "numpy.float32";
  if (single && !vectorizer["_tfidf"]["use_idf"].truth()) return;
  vectorizer.set("dtype", vectorizer.make().global("numpy", "float64"));
}

void tfidf(Steps& steps) {
  steps.at({0, 20}, "TfidfVectorizer").up(give_float_weights);
  steps.at({1, 1}, "TfidfVectorizer").up([](const Part& vectorizer) {
    for (const char* name : {"norm", "use_idf", "smooth_idf", "sublinear_tf"}) {
      vectorizer.set_default(name, vectorizer["_tfidf"][name]);
    }
  });
  inputs_from(steps, "TfidfTransformer", "_idf_diag");
  steps.at({1, 2}, "TfidfTransformer TfidfVectorizer")
      .up(numbers_to_flags("use_idf smooth_idf sublinear_tf"))
      .up(empty_to_none("norm"));
  steps.at({1, 5}, "TfidfTransformer").up(weights_to_vector).down(weights_to_matrix);
}

}  // namespace

void text_steps(Steps& steps) {
  hashers(steps);
  vectorizers(steps);
  tfidf(steps);
}

}  // namespace firkin::migration
