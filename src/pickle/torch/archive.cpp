// A zip archive of one folder, of any name: data.pkl, data/KEY for each storage, and short records.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "graph/byte_io.h"
#include "graph/text.h"
#include "pickle/machine.h"
#include "pickle/open.h"
#include "pickle/torch/files.h"
#include "pickle/torch/storages.h"
#include "pickle/zip/member.h"

namespace firkin::pickle {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPickle = "data.pkl";

struct Program {
  std::string_view member;
  const char* what;
  const char* loader;
};

/// PyTorch's other archives, each with a member that gives it away.
constexpr std::array kPrograms{
    Program{"constants.pkl", "a TorchScript archive", "torch.jit.load"},
    Program{"model.json", "a TorchScript archive", "torch.jit.load"},
    Program{".data/extern_modules", "an archive from torch.package", "PackageImporter"},
    Program{"archive_format", "a program from torch.export", "torch.export.load"},
    Program{"serialized_exported_program.json", "a program from torch.export", "torch.export.load"},
};

/// The folder, with its slash, that directly holds `member`. It is empty at the top of the archive.
std::optional<std::string> folder_with(const ZipDirectory& directory, std::string_view member) {
  std::optional<std::string> found;
  for (const auto& [name, entry] : directory) {
    const std::size_t length = name == member ? 0 : name.find('/') + 1;
    if (std::string_view(name).substr(length) != member) continue;
    if (found) {
      throw IncompatibleError(fmt::format(
          "the zip archive holds more than one model, in {} and {}. Zip each folder on its own.",
          quoted(*found), quoted(name.substr(0, length))));
    }
    found = name.substr(0, length);
  }
  return found;
}

void refuse_programs(const ZipDirectory& directory) {
  for (const Program& program : kPrograms) {
    const auto folder = folder_with(directory, program.member);
    if (!folder || !(directory.contains(*folder + "version") ||
                     directory.contains(*folder + ".data/version"))) {
      continue;
    }
    throw IncompatibleError(fmt::format(
        "this is {}, which is code, and firkin does not read it. Load it with {}, if you trust it, "
        "and save its state_dict() with firkin.dump.",
        program.what, program.loader));
  }
}

class Archive {
 public:
  Archive(Reading& reading, std::shared_ptr<Source> source, ZipDirectory directory,
          std::string folder)
      : reading_(reading),
        source_(std::move(source)),
        directory_(std::move(directory)),
        folder_(std::move(folder)),
        mapping_(reading.options.map ? source_->map() : std::nullopt) {}

  NodeId read() {
    expect_version("version", 10);
    expect_version(".data/version", 10);
    expect_version(".format_version", 1);
    const std::string order = record("byteorder").value_or("little");
    if (order != "little" && order != "big") throw_bad_zip("its byte order is " + quoted(order));

    Storages storages(reading_.draft);
    const NodeId root = parse(storages);
    for (auto& [key, block] : storages.blocks()) {
      auto member = open("data/" + key, mapping_);
      if (member->size() != block.size) {
        throw_bad_zip(fmt::format("storage {} has {} bytes, where {} are expected", quoted(key),
                                  member->size(), block.size));
      }
      reading_.budget.spend_bytes(block.size);
      reading_.members.push_back(member);
      block.buffer = reading_.draft.graph().add_buffer(Kind::Buffer, std::move(member));
    }
    if (order == "big") storages.swap_byte_order(reading_.actions);
    storages.finish();
    return root;
  }

 private:
  std::shared_ptr<ZipMember> open(std::string_view name, std::optional<Memory> mapping = {}) const {
    const std::string path = std::string(folder_).append(name);
    const auto found = directory_.find(path);
    if (found == directory_.end()) throw_bad_zip("it lacks its member " + quoted(path));
    return std::make_shared<ZipMember>(source_, found->second, std::move(mapping));
  }

  std::optional<std::string> record(std::string_view name) const {
    constexpr std::size_t kLongest = 64;
    if (!directory_.contains(std::string(folder_).append(name))) return std::nullopt;
    const auto member = open(name);
    if (member->size() > kLongest) throw_bad_zip(fmt::format("its {} is too long", name));
    std::string text(as_text(member->memory().bytes));
    text.erase(text.find_last_not_of(" \r\n") + 1);
    return text;
  }

  void expect_version(std::string_view name, unsigned newest) const {
    const std::string text = record(name).value_or("0");
    unsigned version = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), version);
    if (error == std::errc() && end == text.data() + text.size() && version <= newest) return;
    throw IncompatibleError(fmt::format(
        "the file is from torch.save, but its {} is {}, and this firkin reads up to {}. Upgrade "
        "firkin.",
        name, quoted(text), newest));
  }

  NodeId parse(Storages& storages) {
    const auto member = open(kPickle);
    // Checked before it is unpacked. It is charged as it is parsed.
    if (member->size() > reading_.budget.bytes_left()) reading_.budget.spend_bytes(member->size());
    const ReadOptions unreported{reading_.options.limits, {}};
    const auto input =
        plain_input(Source::from_memory(member->memory()), unreported, reading_.budget);
    const NodeId root = parse_pickle(reading_, *input, &storages);
    if (!input->at_end()) throw_bad_pickle("other bytes follow its end");
    return root;
  }

  Reading& reading_;
  std::shared_ptr<Source> source_;
  ZipDirectory directory_;
  std::string folder_;
  std::optional<Memory> mapping_;
};

/// By the name of its first member, which is all that a truncated archive shows.
bool starts_like_torch(std::string_view start) {
  return std::ranges::any_of(
      std::array{kPickle, "/version"sv, "/byteorder"sv, "/data/"sv, "/.format_version"sv},
      [&](std::string_view name) { return start.find(name) != std::string_view::npos; });
}

}  // namespace

std::optional<NodeId> read_torch_archive(Reading& reading, const std::shared_ptr<Source>& source,
                                         std::string_view start) {
  std::optional<ZipDirectory> directory;
  try {
    directory = read_zip_directory(*source, reading.budget);
  } catch (const CorruptFileError&) {
    if (starts_like_torch(start)) throw;
  }
  if (!directory) {
    if (!starts_like_torch(start)) return std::nullopt;
    throw CorruptFileError(
        "the file is truncated: it is a zip archive from torch.save, but lacks the directory that "
        "ends one. Its save, copy or download did not finish; get it again.");
  }
  refuse_programs(*directory);
  auto folder = folder_with(*directory, kPickle);
  if (!folder) return std::nullopt;
  reading.clues.torch_layout = "zip";
  return Archive(reading, source, std::move(*directory), std::move(*folder)).read();
}

}  // namespace firkin::pickle
