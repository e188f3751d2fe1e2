#include "cli/csv/writer.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/csv/records.h"

namespace firkin::csv {
namespace {

std::string as_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

bool could_be_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r') || text.starts_with('\n')) return true;
  text = trimmed(text);
  for (const std::string_view start : {"=", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"}) {
    if (text.starts_with(start)) return true;
  }
  if (!text.starts_with('+') && !text.starts_with('-')) return false;
  // A negative number is read as just that.
  double number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  return parsed.ec != std::errc() || parsed.ptr != text.end() || !std::isfinite(number);
}

std::string as_csv(std::string_view text) {
  std::string made = could_be_formula(text) ? "'" : "";
  // Semicolons and tabs too, since the spreadsheet may divide by those.
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return made.append(text);
  made.insert(0, 1, '"');
  for (const char letter : text) made.append(letter == '"' ? 2 : 1, letter);
  return made + '"';
}

}  // namespace

RowWriter::RowWriter(Sink& sink, const std::vector<std::string>& names, bool json)
    : sink_(sink), as_json_(json) {
  for (const std::string& name : names) {
    const char* lead = leads_.empty() ? (json ? "{" : "") : ",";
    leads_.push_back(json ? lead + as_json(name) + ":" : lead);
  }
  for (std::size_t i = 0; !json && i < names.size(); ++i) add_text(names[i]);
}

void RowWriter::add_plain(std::string_view value) {
  // Readers skip an empty line.
  pending_.append(leads_[column_]).append(value.empty() && leads_.size() == 1 ? "\"\"" : value);
  if (++column_ < leads_.size()) return;
  column_ = 0;
  pending_.append(as_json_ ? "}\n" : "\n");
  if (constexpr std::size_t kChunk = 256 << 10; pending_.size() >= kChunk) flush();
}

void RowWriter::add_text(std::string_view text) {
  add_plain(as_json_ ? as_json(text) : as_csv(text));
}

void RowWriter::add_number(double value, NumberType type) {
  if (std::isnan(value)) return add_plain(as_json_ ? "null" : "");
  if (std::isinf(value)) return add_text(value > 0 ? "Infinity" : "-Infinity");
  std::array<char, 32> digits{};
  const bool is_whole =
      type < NumberType::Float32 && std::abs(value) < 0x1p63 && value == std::trunc(value);
  const auto end =
      is_whole ? std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(value))
      : type == NumberType::Float32
          ? std::to_chars(digits.begin(), digits.end(), static_cast<float>(value))
          : std::to_chars(digits.begin(), digits.end(), value);
  add_plain({digits.begin(), end.ptr});
}

void RowWriter::add_label(const Label& label) {
  if (label.has_text()) return add_text(label.text);
  if (label.kind == Label::Kind::None) return add_plain(as_json_ ? "null" : "");
  if (label.kind == Label::Kind::Bool && as_json_)
    return add_plain(label.integer != 0 ? "true" : "false");
  std::isfinite(label.number) ? add_plain(label.text)
                              : add_number(label.number, NumberType::Float64);
}

void RowWriter::flush() {
  sink_.write(std::as_bytes(std::span(pending_)));
  pending_.clear();
}

}  // namespace firkin::csv
