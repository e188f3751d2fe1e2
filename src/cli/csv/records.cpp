#include "cli/csv/records.h"

#include <fmt/core.h>

#include <array>

#include "firkin/error.h"

namespace firkin::csv {
namespace {

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < 0x7F; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  // The last is DOS's end of file.
  constexpr std::array<std::string_view, 7> kSpaces{" ",      "\t",     "\u00A0", "\u202F",
                                                    "\u200B", "\uFEFF", "\x1A"};
  for (std::size_t before = SIZE_MAX; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::size_t Record::used() const {
  std::size_t count = size();
  while (count != 0 && trimmed((*this)[count - 1]).empty()) --count;
  return count;
}

void Record::note_fault(const char* why) {
  if (fault != nullptr) return;
  fault = why;
  fault_at = size();
}

bool Record::add_quoted(std::string_view text, std::size_t& at) {
  has_quotes_ = true;
  for (++at; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (text[at] == '"') {
      ++at;
      if (next != '"') return true;
    }
    if (text[at] == '\r' && next == '\n') continue;
    lines += ends_line(text[at]) ? 1 : 0;
    text_ += text[at];
  }
  return false;
}

std::size_t Record::parse(std::string_view text, bool is_all, char delimiter) {
  // Records are used again, and must not each keep the room of the longest.
  if (constexpr std::size_t kRoomToKeep = 4096; text_.capacity() > kRoomToKeep)
    text_.shrink_to_fit();
  text_.clear();
  ends_.clear();
  fault = nullptr;
  has_quotes_ = false;
  delimiter_ = delimiter;
  lines = 1;
  std::size_t at = 0;
  const auto past_spaces = [&](std::size_t from) {
    return std::min(text.find_first_not_of(' ', from), text.size());
  };
  const auto ends_field = [&](std::size_t place) {
    return place == text.size() || text[place] == delimiter || ends_line(text[place]);
  };
  while (true) {
    const std::size_t first = at < text.size() && text[at] == ' ' ? past_spaces(at) : at;
    if (delimiter == ' ') at = first;
    if (first < text.size() && text[first] == '"') {
      at = first;
      if (!add_quoted(text, at)) note_fault("a quote opens and is never closed");
      if (delimiter != ' ') at = past_spaces(at);
      if (!ends_field(at))
        note_fault("text follows a closing quote. Within quotes, write a quote twice");
    }
    const std::size_t start = at;
    while (!ends_field(at)) ++at;
    text_.append(text.data() + start, at - start);
    ends_.push_back(text_.size());
    if (delimiter == ' ') at = past_spaces(at);
    if (at == text.size()) return is_all ? at : 0;
    if (ends_line(text[at])) break;
    if (delimiter != ' ') ++at;
  }
  // Python writes \r\r\n on Windows, to a file that was opened without newline="".
  if (text[at] == '\r' && text.size() - at < 3 && !is_all) return 0;
  return at + (text.substr(at).starts_with("\r\r\n") ? 3
               : text.substr(at).starts_with("\r\n") ? 2
                                                     : 1);
}

bool RecordReader::next(Record& record) {
  constexpr std::size_t kLongest = 64 << 20;
  while (!stream_.pending().empty() || !stream_.is_at_end()) {
    if (const std::size_t size = record.parse(stream_.pending(), stream_.is_at_end(), delimiter_)) {
      stream_.consume(size);
      record.line = std::exchange(line_, line_ + record.lines);
      return true;
    }
    if (stream_.pending().size() > kLongest)
      throw Error(fmt::format(
          "line {}: the row is longer than 64 MiB. Look there for a quote that is not closed.",
          line_));
    stream_.fill();
  }
  return false;
}

}  // namespace firkin::csv
