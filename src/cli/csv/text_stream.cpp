#include "cli/csv/text_stream.h"

#include <fmt/core.h>
#include <iconv.h>

#include <array>
#include <cerrno>

#include "firkin/error.h"
#include "graph/text.h"

namespace firkin::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kChunk = 256 << 10;

constexpr std::array<std::pair<std::string_view, const char*>, 5> kByteOrderMarks{
    {{"\xEF\xBB\xBF", ""},
     {"\xFF\xFE\0\0"sv, "UTF-32LE"},
     {"\0\0\xFE\xFF"sv, "UTF-32BE"},
     {"\xFF\xFE", "UTF-16LE"},
     {"\xFE\xFF", "UTF-16BE"}}};

void refuse_other_formats(std::string_view start) {
  if (start.starts_with("\x1F\x8B") || start.starts_with("\x28\xB5\x2F\xFD"))
    throw Error("it is compressed. Pipe it in, as in: zcat data.csv.gz | firkin predict MODEL -");
  if (start.starts_with("PK\3\4") || start.starts_with("\xD0\xCF\x11\xE0"))
    throw Error("it is a workbook or an archive. Save its table as CSV.");
  if (start.find('\0') != std::string_view::npos)
    throw Error("it is not text. Save it as CSV; or if it is UTF-16, pass --encoding utf-16le.");
}

}  // namespace

TextStream::TextStream(Read read, std::string encoding)
    : read_(std::move(read)), encoding_(std::move(encoding)) {
  read_raw(kChunk);
  for (const auto& [mark, name] : kByteOrderMarks) {
    if (!raw_.starts_with(mark)) continue;
    raw_.erase(0, mark.size());
    encoding_ = name;
    break;
  }
  if (encoding_.empty()) {
    refuse_other_formats(std::string_view(raw_).substr(0, 1024));
  } else {
    // Python's spellings, which people know best.
    const char* name = encoding_ == "latin-1"     ? "latin1"
                       : encoding_ == "utf-8-sig" ? "utf-8"
                                                  : encoding_.c_str();
    iconv_t opened = iconv_open("UTF-8", name);
    if (opened == reinterpret_cast<iconv_t>(-1))
      throw Error(
          fmt::format("there is no encoding {}. `iconv -l` lists them.", quoted(encoding_)));
    decoder_.reset(opened, iconv_close);
  }
  decode();
}

void TextStream::fill() {
  text_.erase(0, std::exchange(consumed_, 0));
  read_raw(std::max(kChunk, text_.size()));
  decode();
}

void TextStream::read_raw(std::size_t size) {
  std::size_t filled = raw_.size();
  raw_.resize(filled + size);
  while (!is_at_end_ && filled < raw_.size()) {
    const std::size_t count = read_(std::span(raw_).subspan(filled));
    is_at_end_ = count == 0;
    filled += count;
    bytes_read_ += count;
  }
  raw_.resize(filled);
}

void TextStream::decode() {
  if (!decoder_) {
    text_ += raw_;
    return raw_.clear();
  }
  char* from = raw_.data();
  std::size_t left = raw_.size();
  for (int failure = E2BIG; failure == E2BIG;) {
    std::size_t room = 2 * left + 16;
    text_.resize(text_.size() + room);
    char* to = text_.data() + text_.size() - room;
    failure = iconv(decoder_.get(), &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
    text_.resize(text_.size() - room);
    if (failure == EILSEQ || (failure == EINVAL && is_at_end_))
      throw Error(fmt::format("byte {} is not {}. Name the file's encoding with --encoding.",
                              bytes_read_ - left, printable(encoding_)));
  }
  raw_.erase(0, raw_.size() - left);
}

}  // namespace firkin::csv
