#include "pickle/read.h"

#include <fmt/core.h>

#include "pickle/decompress.h"
#include "pickle/describe.h"
#include "pickle/finish.h"
#include "pickle/machine.h"
#include "pickle/open.h"
#include "pickle/rewrite.h"

namespace firkin::pickle {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kStartSize = 512;
/// Protocols 0 and 1 have no header, so any text starts like one of them. Next to none goes on so.
constexpr std::uint64_t kConvincingSteps = 3;
/// The first pickle of a file from torch.save before 1.6.
constexpr std::string_view kTorchMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

bool has_header(std::string_view start) {
  return start.starts_with('\x80') &&
         (start.size() == 1 || (start[1] >= 2 && start[1] <= 2 * kHighestProtocol));
}

bool starts_like_pickle(std::string_view start) {
  constexpr std::string_view kOpeners = "(c)]}FGIJKLMNSTUVX";
  return has_header(start) || (!start.empty() && kOpeners.find(start[0]) != std::string_view::npos);
}

/// Whether every line feed has a carriage return before it, which chance does not bring about.
bool has_only_crlf(const Source& source) {
  std::string block(64 << 10, '\0');
  std::uint64_t count = 0;
  char previous = 0;
  for (std::uint64_t offset = 0; offset < source.size(); offset += block.size()) {
    block.resize(std::min<std::uint64_t>(block.size(), source.size() - offset));
    source.read(offset, std::as_writable_bytes(std::span(block)));
    for (const char each : block) {
      if (each == '\n' && previous != '\r') return false;
      count += each == '\n' ? 1 : 0;
      previous = each;
    }
  }
  return count > 0;
}

void pass_over_rest(Input& input) {
  while (!input.at_end()) input.take(input.peek(1).size());
}

/// pickle would leave the rest for the next load, and here it would be lost without a word.
void expect_end(Input& input) {
  const std::uint64_t end = input.position();
  while (!input.at_end() && "\0\n\r \x1a"sv.find(input.peek(1)[0]) != std::string_view::npos)
    input.take(1);
  if (input.at_end()) return;
  if (!starts_like_pickle(input.peek(2))) throw_bad_pickle("other bytes follow its end");
  throw IncompatibleError(
      fmt::format("the file goes on after its first pickle ends at byte {}, as when several were "
                  "written to one "
                  "file. firkin reads one model from a file: split it there, and load each part.",
                  end));
}

/// Says where the pickle went wrong, unless there is a better explanation.
NodeId parse(Reading& reading, Input& input) {
  const NotAPickle foreign{
      std::string(input.peek(kStartSize).substr(0, kStartSize)),
      reading.clues.compressions.empty() ? "" : reading.clues.compressions.back()};
  if (!starts_like_pickle(foreign.start)) throw NotAPickle(foreign);
  if (foreign.start.substr(0, 24).find(kTorchMagic) != std::string::npos) {
    throw IncompatibleError(
        "this is a file from torch.save, which firkin does not read. Load it with torch, if you "
        "trust it, and save it with firkin.dump.");
  }
  Machine machine(reading, input);
  try {
    const NodeId root = machine.run();
    expect_end(input);
    return root;
  } catch (const CompressionError&) {
    throw;
  } catch (const Error& error) {
    // Damage to compressed data shows in the pickle long before the checksum is reached.
    if (!foreign.compression.empty() && dynamic_cast<const LimitError*>(&error) == nullptr)
      pass_over_rest(input);
    const bool text_mode = dynamic_cast<const LineEndingError*>(&error) != nullptr;
    const bool convincing =
        has_header(foreign.start) || machine.steps() >= (text_mode ? 2 : kConvincingSteps) ||
        foreign.start.starts_with("ccopy_reg") || foreign.start.starts_with("cnumpy");
    if (!convincing && dynamic_cast<const LimitError*>(&error) == nullptr)
      throw NotAPickle(foreign);
    constexpr std::string_view kDamaged = "the pickle is damaged";
    const std::string_view message = error.what();
    if (!message.starts_with(kDamaged)) throw;
    throw CorruptFileError(fmt::format("{} at byte {}{}", kDamaged, machine.position(),
                                       message.substr(kDamaged.size())));
  }
}

}  // namespace

bool may_be_pickle(std::string_view start) {
  return starts_like_pickle(start) || !compression_of(start).empty();
}

Contents read(const std::shared_ptr<Source>& source, const std::string& path,
              const ReadOptions& options) {
  Reading reading(options, source->size(), path);
  NodeId root = kNone;
  try {
    const Opened opened = open_input(source, options, reading.budget);
    reading.clues.compressions = opened.compressions;
    root = parse(reading, *opened.input);
  } catch (const CorruptFileError&) {
    if (has_only_crlf(*source)) throw LineEndingError();
    throw;
  }
  Graph graph = finish(reading.draft, rewrite(reading, root));
  std::string description = describe_origin(reading, graph);
  return {std::move(graph), std::move(description)};
}

}  // namespace firkin::pickle
