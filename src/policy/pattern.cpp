#include "policy/pattern.h"

#include <cctype>
#include <stdexcept>

namespace firkin {

using Op = Pattern::Op;

class PatternPool::Parser {
 public:
  Parser(PatternPool& pool, const std::string& text) : pool_(pool), text_(text) {}

  const Pattern* whole() {
    const Pattern* pattern = alternatives();
    if (position_ != text_.size()) fail("the end");
    return pattern;
  }

 private:
  const Pattern* alternatives() {
    const std::size_t start = position_;
    Pattern pattern;
    do {
      pattern.parts.push_back(term());
    } while (accept('|'));
    return pattern.parts.size() == 1 ? pattern.parts[0] : keep(std::move(pattern), start);
  }

  const Pattern* term() {
    if (accept('$')) return pool_.named(word());
    const std::size_t start = position_;
    Pattern pattern;
    if (accept('@')) {
      pattern.op = Op::Instance;
      pattern.words = {word()};
    } else if (accept('&')) {
      pattern.op = Op::Global;
      pattern.words = {word()};
    } else if (accept('\'')) {
      const std::size_t end = text_.find('\'', position_);
      if (end == std::string::npos) fail("a closing quote");
      pattern.op = Op::Literal;
      pattern.words = {text_.substr(position_, end - position_)};
      position_ = end + 1;
    } else if (accept('(')) {
      pattern.op = Op::Fixed;
      list_until(')', [&] { pattern.parts.push_back(alternatives()); });
    } else if (accept('{')) {
      pattern.op = Op::Record;
      list_until('}', [&] {
        pattern.words.push_back(word());
        if (accept('?')) pattern.words.back() += '?';
        expect(':');
        pattern.parts.push_back(alternatives());
      });
    } else {
      keyword(pattern);
    }
    return keep(std::move(pattern), start);
  }

  void keyword(Pattern& pattern) {
    static const std::map<std::string, std::pair<Op, std::size_t>> keywords{
        {"any", {Op::Any, 0}},         {"data", {Op::Data, 0}},
        {"none", {Op::None, 0}},       {"bool", {Op::Bool, 0}},
        {"int", {Op::Int, 0}},         {"float", {Op::Float, 0}},
        {"str", {Op::Str, 0}},         {"name", {Op::Name, 0}},
        {"bytes", {Op::Bytes, 0}},     {"dtype", {Op::DType, 0}},
        {"array", {Op::Array, 0}},     {"list", {Op::List, 1}},
        {"tuple", {Op::Tuple, 1}},     {"set", {Op::Set, 1}},
        {"objects", {Op::Objects, 1}}, {"dict", {Op::Dict, 2}},
        {"choices", {Op::Choices, 1}}, {"parameters", {Op::Parameters, 1}},
        {"mapping", {Op::Mapping, 2}}};
    const auto found = keywords.find(word());
    if (found == keywords.end()) fail("a known keyword");
    pattern.op = found->second.first;
    if (accept('[')) list_until(']', [&] { pattern.parts.push_back(alternatives()); });
    if (pattern.parts.size() != found->second.second) fail("another number of parts");
    if (pattern.op == Op::Array && accept('<')) {
      list_until('>', [&] { pattern.words.push_back(word()); });
    }
    if (pattern.op == Op::Int && accept('(')) {
      const std::int64_t low = std::stoll(word());
      expect(',');
      pattern.range = {low, std::stoll(word())};
      expect(')');
    }
  }

  template <class Item>
  void list_until(char end, Item item) {
    if (accept(end)) return;
    do {
      item();
    } while (accept(','));
    expect(end);
  }

  std::string word() {
    skip_spaces();
    const std::size_t start = position_;
    const auto in_word = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
    };
    while (position_ < text_.size() && in_word(text_[position_])) ++position_;
    if (position_ == start) fail("a word");
    return text_.substr(start, position_ - start);
  }

  void skip_spaces() {
    while (position_ < text_.size() && text_[position_] == ' ') ++position_;
  }

  bool accept(char mark) {
    skip_spaces();
    if (position_ == text_.size() || text_[position_] != mark) return false;
    ++position_;
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) fail(std::string(1, mark));
  }

  const Pattern* keep(Pattern pattern, std::size_t start) {
    start = text_.find_first_not_of(' ', start);
    pattern.text = text_.substr(start, position_ - start);
    return &pool_.patterns_.emplace_back(std::move(pattern));
  }

  [[noreturn]] void fail(const std::string& wanted) const {
    throw std::logic_error("catalog pattern \"" + text_ + "\": expected " + wanted +
                           " at position " + std::to_string(position_));
  }

  PatternPool& pool_;
  const std::string& text_;
  std::size_t position_ = 0;
};

void PatternPool::define(const std::map<std::string, std::string>& definitions) {
  for (const auto& [name, text] : definitions) named_[name] = &patterns_.emplace_back();
  for (const auto& [name, text] : definitions) {
    named_[name]->parts = {parse(text)};
    named_[name]->text = "$" + name;
  }
}

const Pattern* PatternPool::parse(const std::string& text) {
  const Pattern*& pattern = parsed_[text];
  if (pattern == nullptr) pattern = Parser(*this, text).whole();
  return pattern;
}

const Pattern* PatternPool::named(const std::string& name) const {
  if (const auto found = named_.find(name); found != named_.end()) return found->second;
  if (fallback_ == nullptr) throw std::logic_error("the catalog does not define $" + name);
  return fallback_->named(name);
}

}  // namespace firkin
