#include "pickle/read.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pickle/decompress.h"
#include "pickle/describe.h"
#include "pickle/finish.h"
#include "pickle/line_endings.h"
#include "pickle/machine.h"
#include "pickle/open.h"
#include "pickle/rewrite.h"
#include "pickle/torch/files.h"
#include "pickle/zip/directory.h"

namespace firkin::pickle {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kStartSize = 512;
/// Protocols 0 and 1 have no header, so any text starts like one of them. Next to none goes on so.
constexpr std::uint64_t kConvincingSteps = 3;

bool has_header(std::string_view start) {
  return start.starts_with('\x80') &&
         (start.size() == 1 || (start[1] >= 2 && start[1] <= 2 * kHighestProtocol));
}

bool starts_like_pickle(std::string_view start) {
  constexpr std::string_view kOpeners = "(c)]}FGIJKLMNSTUVX";
  return has_header(start) || (!start.empty() && kOpeners.find(start[0]) != std::string_view::npos);
}

/// Whether a file that could not be parsed is a pickle at all.
bool is_convincing(std::string_view start, std::uint64_t steps) {
  constexpr auto kOpenings = std::to_array<std::string_view>(
      {"ccollections", "ccopy_reg", "cnumpy", "cpandas", "csklearn", "(dp", "(lp"});
  return has_header(start) || steps >= kConvincingSteps ||
         std::ranges::any_of(kOpenings,
                             [&](std::string_view each) { return start.starts_with(each); });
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
  throw IncompatibleError(fmt::format(
      "the file goes on after its first pickle ends at byte {}, as when several were written to "
      "one file. firkin reads one model from a file: split it there, and load each part.",
      end));
}

/// Says where the pickle went wrong, unless there is a better explanation.
NodeId parse(Reading& reading, Input& input, const NotAPickle& foreign) {
  if (!starts_like_pickle(foreign.start)) throw NotAPickle(foreign);
  Machine machine(reading, input);
  try {
    NodeId root = machine.run();
    if (is_torch_magic(reading.draft, root)) {
      reading.clues.torch_layout = "legacy";
      root = read_legacy_torch(reading, input);
    }
    expect_end(input);
    return root;
  } catch (const CompressionError&) {
    throw;
  } catch (const LimitError&) {
    throw;
  } catch (const Error& error) {
    const bool is_torch = !reading.clues.torch_layout.empty();
    if (!is_torch && !is_convincing(foreign.start, machine.steps())) throw NotAPickle(foreign);
    // Damage to compressed data shows in the pickle long before the checksum is reached.
    if (!foreign.compression.empty()) pass_over_rest(input);
    if (is_torch) throw;
    machine.rethrow_located(error);
  }
}

/// An archive is read from its end, which a compressed stream cannot be.
std::shared_ptr<Source> unpacked(Input& input) {
  const auto bytes = std::make_shared<std::string>();
  while (!input.at_end()) bytes->append(input.take(input.peek(1).size()));
  return Source::from_memory({std::as_writable_bytes(std::span(*bytes)), bytes});
}

NodeId parse_file(Reading& reading, const std::shared_ptr<Source>& source) {
  const auto [input, compressions] = open_input(source, reading.options, reading.budget);
  reading.clues.compressions = compressions;
  const NotAPickle foreign{input->peek(kStartSize).substr(0, kStartSize),
                           compressions.empty() ? "" : compressions.back()};
  if (!foreign.start.starts_with(kZipMagic)) return parse(reading, *input, foreign);
  const auto root =
      read_torch_archive(reading, compressions.empty() ? source : unpacked(*input), foreign.start);
  if (!root) throw NotAPickle(foreign);
  return *root;
}

/// Such damage may look like any other, and is certain only if undoing it makes the file parse.
void refuse_changed_line_endings(const Source& source, const std::string& path,
                                 const Limits& limits) {
  const auto restored = with_line_feeds_restored(source);
  if (!restored) return;
  const ReadOptions options{limits, {}};
  Reading reading(options, path);
  try {
    parse_file(reading, restored);
  } catch (const Error&) {
    return;
  } catch (const NotAPickle&) {
    return;
  }
  throw LineEndingError();
}

}  // namespace

bool may_be_pickle(std::string_view start) {
  return starts_like_pickle(start) || start.starts_with(kZipMagic) ||
         !compression_of(start).empty();
}

Contents read(const std::shared_ptr<Source>& source, const std::string& path,
              const ReadOptions& options) {
  Reading reading(options, path);
  NodeId root = kNone;
  try {
    root = parse_file(reading, source);
  } catch (const Error&) {
    refuse_changed_line_endings(*source, path, options.limits);
    throw;
  } catch (const NotAPickle&) {
    refuse_changed_line_endings(*source, path, options.limits);
    throw;
  }
  Graph graph = finish(reading.draft, rewrite(reading, root));
  std::string description = describe_origin(reading, graph);
  return {std::move(graph), std::move(description), std::move(reading.members)};
}

}  // namespace firkin::pickle
