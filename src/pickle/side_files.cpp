#include "pickle/side_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "graph/descriptor.h"
#include "graph/text.h"
#include "pickle/open.h"

namespace firkin::pickle {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

[[noreturn]] void throw_missing(const Reading& reading, std::string_view stored,
                                std::string_view wanted) {
  const std::string_view old_name =
      stored.substr(0, stored.size() - side_file_suffix(stored).size());
  throw CorruptFileError(fmt::format(
      "its side file {} is missing. joblib before 0.10 kept each array in a file of its own; {}.",
      quoted(wanted, 300),
      old_name == file_name(reading.path)
          ? "copy all of them into the same folder"
          : "this file was saved as " + quoted(old_name, 300) +
                ", so give it that name again, or rename them all alike"));
}

/// Reads all of it at once, so that a model of many arrays does not hold as many open files.
std::shared_ptr<Source> open_beside(Reading& reading, std::string_view stored,
                                    const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file && errno == ENOENT) throw_missing(reading, stored, file_name(path));
  if (!file && errno != ELOOP) throw IoError(errno, path);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw CorruptFileError(fmt::format(
        "its side file {} is a link or is not a regular file, and firkin reads only regular files "
        "beside the model. Put a copy of the file itself there.",
        quoted(file_name(path), 300)));
  }
  const auto source = Source::from_descriptor(file.get(), 0, path);
  reading.budget.spend_bytes(source->size());
  const Memory memory = Memory::allocate(source->size());
  source->read(0, memory.bytes);
  return Source::from_memory(memory);
}

}  // namespace

std::string_view side_file_suffix(std::string_view name) {
  std::string_view stem = name;
  if (stem.ends_with(".z")) stem.remove_suffix(2);
  if (!stem.ends_with(".npy")) return {};
  stem.remove_suffix(4);
  const std::size_t mark = stem.find_last_not_of("0123456789");
  const std::size_t digits = stem.size() - mark - 1;
  if (mark == std::string_view::npos || stem[mark] != '_' || digits < 2 || digits > 10) return {};
  return name.substr(mark);
}

NodeId read_side_file(Reading& reading, const std::string& name,
                      const std::function<NodeId(Input&)>& read) {
  const std::string_view suffix = side_file_suffix(name);
  if (suffix.empty() || name.find('/') != std::string::npos) {
    throw CorruptFileError(
        fmt::format("the pickle names {} as a side file, which is not a name that joblib gives "
                    "one. Nothing was "
                    "read from it. Get a sound copy of the model.",
                    quoted(name, 300)));
  }
  if (reading.path.empty()) {
    throw CorruptFileError(fmt::format(
        "this joblib file keeps its arrays in side files such as {}, which can be found only from "
        "its path. Give the path, not the bytes or an open file.",
        quoted(name, 300)));
  }
  const std::string path = reading.path + std::string(suffix);
  const ReadOptions options{reading.options.limits, {}};
  auto source = open_beside(reading, name, path);
  ++reading.clues.side_files;
  try {
    const Opened side = open_input(std::move(source), options, reading.budget);
    const NodeId array = read(*side.input);
    if (!side.input->at_end()) throw_bad_pickle("it is longer than its array");
    return array;
  } catch (const CorruptFileError& error) {
    throw CorruptFileError(
        fmt::format("in its side file {}, {}", quoted(file_name(path), 300), error.what()));
  }
}

}  // namespace firkin::pickle
