#include "format/foreign.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "graph/text.h"

namespace firkin {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view prefix;
  const char* what;
  const char* advice;
};

constexpr const char* kResave =
    "Load it with the library that wrote it, if you trust it, and save it with firkin.dump.";

constexpr std::array kSignatures{
    Signature{"PK\x03\x04", "a zip archive, as Keras, skops and numpy write",
              "If it holds a model's file, unpack it. Otherwise load it with the library that "
              "wrote it, if you trust it, and save it with firkin.dump."},
    Signature{"\x93NUMPY", "a numpy .npy file", kResave},
    Signature{"\x89HDF", "an HDF5 file", kResave},
};

/// The start of a text file in lower case, past any byte-order mark and blank space.
std::string opening_words(std::string_view start) {
  std::string text;
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    std::ranges::copy_if(start.substr(2), std::back_inserter(text), [](char c) { return c != 0; });
  } else {
    text = start.starts_with("\xef\xbb\xbf") ? start.substr(3) : start;
  }
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool is_tar(std::string_view start) {
  constexpr std::size_t kMagicAt = 257;
  return start.size() > kMagicAt && start.substr(kMagicAt).starts_with("ustar");
}

bool is_reencoded_pickle(std::string_view start, std::string_view words) {
  const bool marked = start.starts_with("\xef\xbb\xbf") || start.starts_with("\xff\xfe") ||
                      start.starts_with("\xfe\xff");
  if (marked && (words.starts_with("ccopy_reg") || words.starts_with("(dp"))) return true;
  // The first byte, 0x80, as each of the usual wrong decodings leaves it, and then the protocol.
  return std::ranges::any_of(
      std::array{"\xc2\x80"sv, "\xef\xbf\xbd"sv, "\xe2\x82\xac"sv, "\xff\xfe\xac\x20"sv,
                 "\xff\xfe\xc7\0"sv, "\xff\xfe\x80\0"sv},
      [&](std::string_view first) {
        return start.size() > first.size() && start.starts_with(first) &&
               start[first.size()] >= 2 && start[first.size()] <= 5;
      });
}

}  // namespace

std::string explain_foreign_file(std::string_view start, bool ends_well) {
  const std::string words = opening_words(start);
  for (const auto mangled : {"FKN\n\x1a"sv, "FKN\r\r\n"sv, "FKN\r\n\x1a\r\n"sv,
                             "\xef\xbf\xbd"
                             "FKN"sv,
                             "\xc2\x89"
                             "FKN"sv,
                             "\xe2\x80\xb0"
                             "FKN"sv}) {
    if (start.substr(0, 12).find(mangled) != std::string_view::npos) {
      return "the file was damaged by being handled as text, which changed its line endings or "
             "encoding. Transfer it again in binary mode; in git, add '*.firkin binary' to "
             ".gitattributes.";
    }
  }
  if (is_reencoded_pickle(start, words)) {
    return "this is a pickle that was damaged by being handled as text, which changed its "
           "encoding. Transfer it again in binary mode; in git, mark it 'binary' in "
           ".gitattributes.";
  }
  if (ends_well) {
    return "the file is damaged: it ends like a firkin file but does not begin like one. Copy or "
           "download it again. If this is an open file, seek to where the model starts.";
  }
  if (words.starts_with("version https://git-lfs")) {
    return "this is a Git LFS pointer, not the model itself. Run 'git lfs pull' to fetch the "
           "model.";
  }
  if (words.starts_with('<')) {
    const bool html = std::ranges::any_of(
        std::array{"<!doctype html"sv, "<html"sv, "<head"sv, "<body"sv, "<title"sv, "<h1"sv},
        [&](std::string_view tag) { return words.find(tag) != std::string::npos; });
    return std::string(html ? "this is an HTML page" : "this is an XML document") +
           ", not a model: probably the error or sign-in page of a download that failed. Check the "
           "address and your access, and download the file again.";
  }
  for (const Signature& known : kSignatures) {
    if (start.starts_with(known.prefix)) {
      return std::string("this is not a firkin file but ") + known.what + ". " + known.advice;
    }
  }
  if (is_tar(start)) {
    return "this is a tar archive. Unpack it, and load the model's own file. If it has a member "
           "'storages', it is the oldest layout of torch.save, which firkin does not read: load it "
           "with torch, if you trust it, and save it with firkin.dump.";
  }
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    return "this is not a firkin file: it begins with nothing but zeros, as after a crash or an "
           "unfinished download. Get it again.";
  }
  return "this is not a firkin file or a pickle: it begins with " + quoted(start, 40) +
         ". Check that the path names a saved model.";
}

std::string explain_compressed_file(std::string_view compression, std::string_view start) {
  const std::string holds = "this is " + std::string(compression) + " data that holds ";
  if (start.starts_with("\x89"
                        "FKN"))
    return holds + "a firkin file. Unpack it first; firkin compresses its own files.";
  if (is_tar(start)) return holds + "a tar archive. Unpack it, and load the model's own file.";
  if (start.empty()) return holds + "nothing. Its save did not finish; get it again.";
  return holds + "something other than a pickle. Unpacked, " + explain_foreign_file(start, false);
}

}  // namespace firkin
