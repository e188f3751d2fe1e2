#include "predict/text/analyzer.h"

#include <ranges>

#include "predict/text/unicode.h"

namespace firkin::predict {
namespace {

/// Where each character starts, and where the last ends.
Positions boundaries(std::string_view text) {
  Positions starts{0};
  for (std::size_t at = 0; at < text.size(); starts.push_back(at)) next_letter(text, at);
  return starts;
}

void for_each_run(std::string_view text, const Positions& starts, std::size_t size,
                  const Analyzer::Visit& visit) {
  for (std::size_t i = 0; i + size < starts.size(); ++i)
    visit(text.substr(starts[i], starts[i + size] - starts[i]));
}

}  // namespace

Analyzer::Analyzer(const Value& vectorizer)
    : unit_(word(vectorizer["analyzer"])),
      lowers_(truth(vectorizer["lowercase"])),
      accents_(accents_of(vectorizer["strip_accents"])),
      shortest_(whole(vectorizer["ngram_range"].item(0))),
      longest_(whole(vectorizer["ngram_range"].item(1))) {
  if (word(vectorizer["input"]) != "content") unchecked("it reads its documents from files");
  if (unit_ != "word" && unit_ != "char" && unit_ != "char_wb")
    unchecked("its analyzer is a function");
  if (vectorizer.find_set("preprocessor")) unchecked("its preprocessor is a function");
  if (unit_ != "word") return;
  if (vectorizer.find_set("tokenizer")) unchecked("its tokenizer is a function");
  pattern_.emplace(vectorizer["token_pattern"].text());
  const auto stops = vectorizer.find_set("stop_words");
  if (stops && word(*stops) == "english") {
    for (const auto each : std::views::split(english_stop_words(), ' '))
      stop_words_.emplace(std::string(each.begin(), each.end()), 0);
  } else if (stops) {
    for (Label& each : labels(*stops)) stop_words_.emplace(std::move(each.text), 0);
  }
}

Analyzer::Accents Analyzer::accents_of(const Value& given) {
  if (given.is_none()) return Accents::Kept;
  const std::string function = global_name(given);
  if (function == "firkin.compat.text.strip_composed_accents") return Accents::StrippedIfComposed;
  for (const auto& [name, accents] :
       {std::pair("unicode", Accents::Stripped), {"ascii", Accents::OnlyAscii}}) {
    if (word(given) == name ||
        function == std::string("sklearn.feature_extraction.text.strip_accents_") + name)
      return accents;
  }
  unchecked("its strip_accents is a function");
}

std::string Analyzer::prepared(std::string_view document) const {
  std::string text = lowers_ ? lowered(document) : std::string(document);
  if (accents_ == Accents::Kept || is_ascii(text)) return text;
  std::string normal, stripped;
  for (const char32_t letter : decomposed(text)) {
    append_utf8(normal, letter);
    if (accents_ == Accents::OnlyAscii ? letter < 0x80 : !is_combining(letter))
      append_utf8(stripped, letter);
  }
  return accents_ == Accents::StrippedIfComposed && normal == text ? text : stripped;
}

bool Analyzer::for_each_term(std::string_view document, const Visit& visit) const {
  const std::string text = prepared(document);
  if (pattern_) return words(text, visit);
  unit_ == "char" ? letters(text, visit) : letters_within_words(text, visit);
  return true;
}

bool Analyzer::words(std::string_view text, const Visit& visit) const {
  std::vector<std::string_view> tokens;
  if (!pattern_->find_all(text, tokens)) return false;
  if (!stop_words_.empty())
    std::erase_if(tokens, [&](std::string_view it) { return stop_words_.contains(it); });
  std::string term;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (shortest_ <= 1) visit(tokens[i]);
    if (longest_ > 1) term = tokens[i];
    for (std::size_t size = 2; size <= longest_ && i + size <= tokens.size(); ++size) {
      term.append(" ").append(tokens[i + size - 1]);
      if (size >= shortest_) visit(term);
    }
  }
  for (std::size_t i = 0; shortest_ == 0 && longest_ != 1 && i <= tokens.size(); ++i) visit("");
  return true;
}

void Analyzer::letters(std::string_view text, const Visit& visit) const {
  // Two or more spaces of any kind become one blank.
  std::string tidy;
  for (std::size_t at = 0, spaces = 0, run = 0; at < text.size();) {
    const std::size_t start = at;
    spaces = is_space(next_letter(text, at)) ? spaces + 1 : 0;
    if (spaces <= 1) run = tidy.size();
    tidy.resize(run);
    tidy += spaces > 1 ? " " : text.substr(start, at - start);
  }
  const Positions starts = boundaries(tidy);
  for (std::size_t size = shortest_; size <= longest_ && size < starts.size(); ++size)
    for_each_run(tidy, starts, size, visit);
}

void Analyzer::letters_within_words(std::string_view text, const Visit& visit) const {
  std::string padded = " ";
  const auto finish_word = [&] {
    if (padded.size() == 1) return;
    const Positions starts = boundaries(padded += ' ');
    for (std::size_t size = shortest_; size <= longest_; ++size) {
      // A word that is too short counts once, whole.
      if (size + 1 >= starts.size()) return visit(padded);
      for_each_run(padded, starts, size, visit);
    }
  };
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at;
    if (is_space(next_letter(text, at))) {
      finish_word();
      padded = " ";
    } else {
      padded += text.substr(start, at - start);
    }
  }
  finish_word();
}

}  // namespace firkin::predict
