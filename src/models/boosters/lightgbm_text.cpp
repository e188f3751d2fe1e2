#include "models/boosters/lightgbm_text.h"

#include <algorithm>

#include "models/boosters/common.h"
#include "models/boosters/number_scan.h"

namespace firkin {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Reads an integer of up to 18 digits into `value`. Returns its end, or null if there is none.
const char* read_integer(const char* from, const char* end, std::int64_t& value) {
  const bool is_negative = *from == '-';
  from += is_negative;
  const char* const limit = from + std::min<std::ptrdiff_t>(end - from, 18);
  const char* next = from;
  for (value = 0; next != limit && is_digit(*next); ++next) value = value * 10 + (*next - '0');
  if (is_negative) value = -value;
  return next == from ? nullptr : next;
}

/// Calls `read(from, end)` at each word of the field. It returns where the word's number ends.
template <class Read>
void read_numbers(const LightgbmField& field, std::size_t count, const Read& read) {
  const char* from = field.value.data();
  const char* const end = from + field.value.size();
  std::size_t found = 0;
  while (from != end) {
    if (*from == ' ') {
      ++from;
      continue;
    }
    const char* const next = read(from, end);
    if (next == nullptr || (next != end && *next != ' ')) {
      const std::string_view rest(from, end);
      invalid("{} cannot hold {}", field.key, excerpt(rest.substr(0, rest.find(' '))));
    }
    ++found;
    from = next == end ? end : next + 1;
  }
  if (found != count) invalid("{} has {} values, not {}", field.key, found, count);
}

}  // namespace

std::int64_t LightgbmField::integer(std::int64_t least, std::int64_t most) const {
  std::int64_t number = 0;
  read_numbers(*this, 1,
               [&](const char* from, const char* end) { return read_integer(from, end, number); });
  if (number < least || number > most) {
    invalid("{} is {}, but must be from {} to {}", key, number, least, most);
  }
  return number;
}

template <class T>
std::vector<T> LightgbmField::integers(std::size_t count) const {
  std::vector<T> numbers;
  if constexpr (std::is_signed_v<T>) {
    numbers.resize(std::min(count, value.size()));
    if (numbers.size() == count && read_small_integers(value, numbers)) return numbers;
    numbers.clear();
  }
  read_numbers(*this, count, [&](const char* from, const char* end) {
    std::int64_t number = 0;
    const char* const next = read_integer(from, end, number);
    numbers.push_back(static_cast<T>(number));
    return numbers.back() == number ? next : nullptr;
  });
  return numbers;
}

template std::vector<std::int32_t> LightgbmField::integers(std::size_t) const;
template std::vector<std::uint32_t> LightgbmField::integers(std::size_t) const;

void LightgbmField::check_integers(std::size_t count) const {
  if (count_decimals(value, true) != count) integers(count);
}

void LightgbmField::check_reals(std::size_t count) const {
  if (count_decimals(value, false) == count) return;
  read_numbers(*this, count, [](const char* from, const char* end) {
    const std::string_view word(from, std::find(from, end, ' '));
    const bool is_special = word == "inf" || word == "-inf" || word == "nan" || word == "-nan";
    return is_special || count_decimals(word, false) ? from + word.size() : nullptr;
  });
}

std::vector<double> LightgbmField::reals() const {
  std::vector<double> numbers;
  for (const std::string_view word : words()) {
    const auto number = parse_number<double>(word);
    if (!number) invalid("{} cannot hold {}", key, excerpt(word));
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<std::string_view> LightgbmField::words() const {
  std::vector<std::string_view> found;
  for (std::size_t start = 0; start < value.size();) {
    const std::size_t end = std::min(value.find(' ', start), value.size());
    if (end > start) found.push_back(value.substr(start, end - start));
    start = end + 1;
  }
  return found;
}

std::string_view LightgbmLines::next() {
  const std::size_t length = rest_.find('\n');
  if (length == std::string_view::npos) invalid("the model's text ends too early");
  const std::string_view line = rest_.substr(0, length);
  rest_.remove_prefix(length + 1);
  return line;
}

bool LightgbmLines::skip(std::string_view line) {
  if (!rest_.starts_with(line) || !rest_.substr(line.size()).starts_with('\n')) return false;
  rest_.remove_prefix(line.size() + 1);
  return true;
}

void LightgbmLines::expect(std::string_view line) {
  if (!skip(line)) missing(line.empty() ? "an empty line" : line);
}

std::optional<LightgbmField> LightgbmLines::optional_field(std::string_view key) {
  if (!sets(key)) return std::nullopt;
  return field(key);
}

LightgbmField LightgbmLines::field(std::string_view key) {
  if (!sets(key)) missing(key);
  const std::string_view line = next();
  return {line.substr(0, key.size()), line.substr(key.size() + 1)};
}

bool LightgbmLines::sets(std::string_view key) const {
  return rest_.size() > key.size() && rest_[key.size()] == '=' && rest_.starts_with(key);
}

void LightgbmLines::missing(std::string_view wanted) const {
  if (rest_.find('\n') == std::string_view::npos) invalid("the model's text ends too early");
  // Another release may have a line here that firkin does not know.
  unchecked("the model's text has {} where firkin expects {}",
            excerpt(rest_.substr(0, rest_.find('\n'))), wanted);
}

}  // namespace firkin
