#include "pickle/libraries/libraries.h"

// What the pickle protocol or Python 2 did to scikit-learn's objects. What its own releases changed
// is in src/migrate. An object that a rule here leaves alone is judged like any other.

namespace firkin::pickle {
namespace {

bool asks_for_unicode(std::string_view pattern) {
  for (std::size_t at = pattern.find("(?"); at != std::string_view::npos;
       at = pattern.find("(?", at + 1)) {
    const std::size_t end = pattern.find_first_not_of("iLmsux", at + 2);
    if (end != std::string_view::npos && pattern[end] == ')' &&
        pattern.substr(at, end - at).find_first_of("uL") != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

/// In Python 2, `\w` and the like match only ASCII unless the pattern says otherwise.
void vectorizer(const Form& object) {
  const Form state = object.only_state();
  Attributes attributes(state);
  if (!state.is(Kind::Dict) || attributes.empty() ||
      !object.draft().is_python2_str(object.graph().child(state, 0))) {
    unknown_form();
  }
  const std::string pattern = attributes.get("token_pattern").text();
  if (asks_for_unicode(pattern)) unknown_form();
  attributes.set("token_pattern", object.add_text("(?a)" + pattern));
  attributes.store_in(object);
}

/// Protocols 0 and 1 rebuild its named tuples from plain ones.
void iterative_imputer(const Form& object) {
  for (const Form& step : Attributes(object.only_state()).get("imputation_sequence_").items()) {
    if (!step.is_adapted("pickles.builtin_subclass") || !step.is_a("sklearn", "_ImputerTriplet"))
      continue;
    const auto fields = step.field("value").items(3, 3);
    object.draft().remake(step, How::New, step.callee(), {fields.begin(), fields.end()});
  }
}

}  // namespace

void add_sklearn(Table& table) {
  table.rule<vectorizer>("sklearn.feature_extraction.text",
                         "CountVectorizer HashingVectorizer TfidfVectorizer");
  table.rule<iterative_imputer>("sklearn.impute._iterative", "IterativeImputer");
}

}  // namespace firkin::pickle
