#pragma once
#include "predict/categories.h"
#include "predict/text/token_pattern.h"

namespace firkin::predict {

/// Cuts a document into terms, as a vectorizer's `build_analyzer` does.
class Analyzer {
 public:
  using Visit = std::function<void(std::string_view term)>;

  explicit Analyzer(const Value& vectorizer);

  /// Returns false if the token pattern was given up.
  bool for_each_term(std::string_view document, const Visit& visit) const;

 private:
  enum class Accents : std::uint8_t { Kept, Stripped, StrippedIfComposed, OnlyAscii };

  static Accents accents_of(const Value& given);
  std::string prepared(std::string_view document) const;
  bool words(std::string_view text, const Visit& visit) const;
  void letters(std::string_view text, const Visit& visit) const;
  void letters_within_words(std::string_view text, const Visit& visit) const;

  std::string unit_;
  bool lowers_;
  Accents accents_;
  std::size_t shortest_, longest_;
  std::optional<TokenPattern> pattern_;
  TextPositions stop_words_;
};

/// scikit-learn's list for `stop_words="english"`, with spaces between them.
std::string_view english_stop_words();

}  // namespace firkin::predict
