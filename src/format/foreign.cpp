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
constexpr const char* kUnpack =
    "If it holds a firkin file, unpack it first; if it holds a pickle that you trust, load that "
    "and save it with firkin.dump.";

constexpr std::array kSignatures{
    Signature{"\x80\x02", "a pickle or joblib file", kResave},
    Signature{"\x80\x03", "a pickle or joblib file", kResave},
    Signature{"\x80\x04", "a pickle or joblib file", kResave},
    Signature{"\x80\x05", "a pickle or joblib file", kResave},
    Signature{"ccopy_reg\n", "a pickle", kResave},
    Signature{"\x78\x01", "zlib data, such as a compressed joblib file", kResave},
    Signature{"\x78\x5e", "zlib data, such as a compressed joblib file", kResave},
    Signature{"\x78\x9c", "zlib data, such as a compressed joblib file", kResave},
    Signature{"\x78\xda", "zlib data, such as a compressed joblib file", kResave},
    Signature{"\x1f\x8b", "gzip data", kUnpack},
    Signature{"BZh", "bzip2 data", kUnpack},
    Signature{"\xfd\x37zXZ", "xz data", kUnpack},
    Signature{"\x28\xb5\x2f\xfd", "zstd data", kUnpack},
    Signature{"\x04\x22\x4d\x18", "lz4 data", kUnpack},
    Signature{"PK\x03\x04", "a zip archive, as torch, Keras, skops and numpy write", kResave},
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
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    return "this is not a firkin file: it begins with nothing but zeros, as after a crash or an "
           "unfinished download. Get it again.";
  }
  return "this is not a firkin file: it begins with " + quoted(start, 40) +
         ". Check that the path names a file that firkin.dump wrote.";
}

}  // namespace firkin
