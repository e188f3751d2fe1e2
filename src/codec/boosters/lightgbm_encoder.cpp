#include <xxhash.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "codec/boosters/boosters.h"
#include "codec/boosters/lightgbm_format.h"
#include "codec/boosters/streams.h"

namespace firkin {
namespace boosters {
namespace {

/// The lines that get a column. A decoder does not need to know them.
// clang-format off
constexpr std::array<std::string_view, 18> kKeys{
    "split_feature=", "split_gain=", "threshold=", "decision_type=", "left_child=", "right_child=",
    "leaf_value=", "leaf_weight=", "leaf_count=", "internal_value=", "internal_weight=",
    "internal_count=", "cat_boundaries=", "cat_threshold=", "leaf_const=", "num_features=",
    "leaf_features=", "leaf_coeff="};
// clang-format on
static_assert(kKeys.size() <= kMostColumns);

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Counts short strings, and numbers them in the order in which they first come.
class Tally {
 public:
  /// A string, padded with spaces. None holds a space itself.
  using Key = std::array<char, kLongestForm + 1>;

  struct Entry {
    std::string_view text() const {
      const std::string_view padded(key.data(), key.size());
      return padded.substr(0, padded.find(' '));
    }

    Key key;
    std::uint32_t count;
  };

  /// Room for `most` different strings.
  explicit Tally(std::size_t most) : slots_(std::bit_ceil(2 * most + 1)) {}

  std::uint32_t add(const Key& key, std::uint32_t count) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = XXH3_64bits(key.data(), key.size()) & mask;
    while (slots_[slot] != 0 && entries_[slots_[slot] - 1].key != key) slot = (slot + 1) & mask;
    if (slots_[slot] == 0) {
      entries_.push_back({key, 0});
      slots_[slot] = static_cast<std::uint32_t>(entries_.size());
    }
    entries_[slots_[slot] - 1].count += count;
    return slots_[slot] - 1;
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<std::uint32_t> slots_;
  std::vector<Entry> entries_;
};

/// Whether spelling a word out once costs less than storing its digits each time.
bool is_worth_keeping(const Tally::Entry& word, std::size_t words_in_column) {
  const std::size_t size = word.text().size();
  if (word.count < 2) return false;
  // Short words also repeat by chance, and then their digits say no more than their ids would.
  return size >= 10 || word.count * std::size_t{256} >= words_in_column;
}

/// Makes holes of the digits after the first significant one, which is far from uniform.
Tally::Key form_of(Tally::Key word) {
  std::size_t at = 0;
  while (word[at] == '-' || word[at] == '0' || word[at] == '.') ++at;
  if (!is_digit(word[at++])) return word;
  for (; word[at] == '.' || is_digit(word[at]); ++at) {
    if (word[at] != '.') word[at] = kHole;
  }
  return word;
}

class WordColumn {
 public:
  /// Returns the number of words in `line`, or 0 if it cannot be added.
  std::size_t add_line(std::string_view line) {
    if (line.empty() || line.find(kHole) != kNowhere) return 0;
    const std::size_t before = words_.size();
    for (std::size_t start = 0; start <= line.size();) {
      const std::size_t end = std::min(line.find(' ', start), line.size());
      if (end - start > kLongestForm) {
        words_.resize(before);
        return 0;
      }
      words_.push_back(line.substr(start, end - start));
      start = end + 1;
    }
    return words_.size() - before;
  }

  /// Chooses a form for each word and writes both streams. Fails if there are too many forms.
  bool write(ByteWriter& out) {
    Tally words(words_.size());
    std::vector<std::uint32_t> word_numbers;
    word_numbers.reserve(words_.size());
    for (const std::string_view word : words_) {
      Tally::Key key;
      key.fill(' ');
      std::ranges::copy(word, key.begin());
      word_numbers.push_back(words.add(key, 1));
    }
    Tally forms(words.entries().size());
    std::vector<std::uint32_t> form_numbers;
    for (const Tally::Entry& word : words.entries()) {
      const bool is_kept = is_worth_keeping(word, words_.size());
      form_numbers.push_back(forms.add(is_kept ? word.key : form_of(word.key), word.count));
    }
    if (forms.entries().size() > kMostForms) return false;

    const std::vector<std::uint16_t> ids = sort_forms(forms.entries());
    ids_.reserve(words_.size());
    for (const std::uint32_t word : word_numbers) ids_.push_back(ids[form_numbers[word]]);
    ByteWriter texts;
    for (const Tally::Entry& form : forms_)
      texts.put(as_bytes({form.key.data(), form.text().size() + 1}));
    write_stream(out, texts.bytes());
    write_stream(out, std::as_bytes(std::span(ids_)), {ElementLayout::Family::Integer, 2, 0});
    return true;
  }

  /// After `write`: puts the digits of the next `count` words at `to`, and returns their end.
  char* take_digits(std::size_t count, char* to) {
    for (; count > 0; --count, ++next_) {
      const Tally::Key& form = forms_[ids_[next_]].key;
      for (std::size_t at = 0; const char letter : words_[next_]) {
        *to = letter;
        to += form[at++] == kHole ? 1 : 0;
      }
    }
    return to;
  }

 private:
  /// Fills `forms_`, and returns the id that each of `forms` has there. The two bytes of an id are
  /// coded apart, so forms that are about equally common should share the high one. Within that,
  /// the order of the alphabet makes the forms themselves compress.
  std::vector<std::uint16_t> sort_forms(const std::vector<Tally::Entry>& forms) {
    std::vector<std::uint32_t> order(forms.size());
    std::iota(order.begin(), order.end(), 0);
    const auto rank = [&](std::uint32_t form) {
      const Tally::Key& key = forms[form].key;
      return std::pair(-static_cast<int>(std::bit_width(forms[form].count)),
                       std::string_view(key.data(), key.size()));
    };
    std::ranges::sort(order, {}, rank);
    std::vector<std::uint16_t> ids(forms.size());
    for (const std::uint32_t form : order) {
      ids[form] = static_cast<std::uint16_t>(forms_.size());
      forms_.push_back(forms[form]);
    }
    return ids;
  }

  std::vector<std::string_view> words_;
  std::vector<Tally::Entry> forms_;
  std::vector<std::uint16_t> ids_;
  std::size_t next_ = 0;
};

void pack_digits(std::string digits, ByteWriter& out) {
  digits.append((kBlockDigits - digits.size() % kBlockDigits) % kBlockDigits, '0');
  for (std::size_t start = 0; start < digits.size(); start += kBlockDigits) {
    std::uint64_t block = 0;
    for (std::size_t group = 0; group < 4; ++group) {
      const char* const three = &digits[start + 3 * group];
      const std::uint64_t number = three[0] * 100 + three[1] * 10 + three[2] - '0' * 111;
      block |= number << (10 * group);
    }
    out.put(std::as_bytes(std::span(&block, 1)).first(kBlockBytes));
  }
}

}  // namespace
}  // namespace boosters

std::optional<std::string> encode_lightgbm(std::span<const std::byte> chunk) {
  using namespace boosters;
  if (chunk.empty() || chunk.size() > kLargestBoosterChunk) return std::nullopt;
  const std::string_view text = as_text(chunk);
  ByteWriter script;
  std::array<WordColumn, kKeys.size()> columns;
  std::vector<std::pair<WordColumn*, std::size_t>> lists;
  std::size_t copied = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = text.substr(start, end - start);
    const std::string_view key = line.substr(0, line.find('=') + 1);
    const std::size_t column = std::ranges::find(kKeys, key) - kKeys.begin();
    if (column == kKeys.size()) continue;
    const std::size_t count = columns[column].add_line(line.substr(key.size()));
    if (count == 0) continue;
    put_literal(script, text.substr(copied, start + key.size() - copied));
    script.fixed(static_cast<std::uint8_t>(column));
    script.varint(count);
    lists.emplace_back(&columns[column], count);
    copied = end;
  }
  put_literal(script, text.substr(copied));

  ByteWriter out;
  write_stream(out, script.bytes());
  out.fixed(static_cast<std::uint8_t>(columns.size()));
  for (WordColumn& column : columns) {
    if (!column.write(out)) return std::nullopt;
  }
  std::string digits(text.size(), '0');
  char* end = digits.data();
  for (const auto& [column, count] : lists) end = column->take_digits(count, end);
  digits.resize(end - digits.data());
  pack_digits(std::move(digits), out);
  return out.release();
}

}  // namespace firkin
