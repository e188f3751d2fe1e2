#include <algorithm>

#include "firkin/convert.h"
#include "firkin/inspect.h"
#include "format/container.h"
#include "format/graph_coding.h"
#include "format/text_sink.h"
#include "targets.h"

namespace firkin::fuzz {
namespace {

/// Gives the chunks and the index their right checksums, as far as the index can be followed.
void repair_container(std::span<std::byte> file) {
  constexpr std::size_t kTrailer = 20;
  if (file.size() < kHeaderSize + kTrailer) return;
  std::byte* const trailer = &file[file.size() - kTrailer];
  const auto size = load<std::uint64_t>(trailer);
  if (size > file.size() - kHeaderSize - kTrailer) return;
  ByteReader index({trailer - size, size}, "the index"), body(file.subspan(kHeaderSize), "a chunk");
  survives([&] {
    for (std::uint64_t sections = index.varint(); sections > 0; --sections) {
      index.take(1);
      for (std::uint64_t chunks = index.varint(); chunks > 0; --chunks) {
        const auto codec = index.fixed<std::uint8_t>();
        body.take(index.fixed<std::uint8_t>());
        const std::uint64_t sum = checksum(body.take(index.varint()));
        if (codec != 0) index.varint();
        store(const_cast<std::byte*>(index.take(sizeof sum).data()), sum);
      }
    }
  });
  store(trailer + 8, checksum({trailer - size, size + 8}));
}

void run_container(std::string_view input) {
  const Memory memory = Memory::copy_of(as_bytes(input));
  repair_container(memory.bytes);
  const File file(Source::from_memory(memory), reading());
  survives([&] { verify(file, {}); });
  survives([&] { file.has_sample() && file.read_sample().size() != 0; });
  exercise(file);
}

Seeds seed_container(const std::string& file) {
  return is_firkin_file(file) ? Seeds{file} : Seeds();
}

/// The pieces are the description, the streams, and then the buffers.
void run_graph(std::string_view input) {
  const auto pieces = split(input);
  if (pieces.size() <= kStreamCount) return;
  std::array<std::span<const std::byte>, kStreamCount> streams;
  for (std::size_t i = 0; i < kStreamCount; ++i) streams[i] = as_bytes(pieces[1 + i]);
  std::vector<std::shared_ptr<Buffer>> buffers;
  for (std::size_t i = 1 + kStreamCount; i < pieces.size(); ++i)
    buffers.push_back(Buffer::over(Memory::copy_of(as_bytes(pieces[i]))));
  const Graph graph = decode_graph(streams, buffers, reading().limits);

  // The encoders see what the decoder let through, and what they write must come back the same.
  TextSink sink;
  write_file(graph, pieces[0], sink, {Compression::Auto, {1, {}}});
  const File file = file_of(sink.text);
  const Graph again = file.read_graph();
  const EncodedGraph before = encode_graph(graph), after = encode_graph(again);
  const auto is_same = [&](NodeId a, NodeId b) {
    return as_text(graph.buffer(a)->memory().bytes) == as_text(again.buffer(b)->memory().bytes);
  };
  if (before.streams != after.streams ||
      !std::ranges::equal(before.buffers, after.buffers, is_same))
    fail("a graph changed by being written and read");
  exercise(file);
}

Seeds seed_graph(const std::string& bytes) {
  Seeds seeds;
  survives([&] {
    const File file(source_of(bytes));
    const Graph graph = file.read_graph();
    const EncodedGraph encoded = encode_graph(graph);
    std::vector<std::string> pieces{file.read_description()};
    pieces.insert(pieces.end(), encoded.streams.begin(), encoded.streams.end());
    for (const NodeId id : encoded.buffers)
      pieces.emplace_back(as_text(graph.buffer(id)->memory().bytes));
    seeds.push_back(join(pieces));
  });
  return seeds;
}

void run_imported(std::string_view input) {
  const File file = file_of(input);
  exercise(file);
  TextSink sink;
  convert(file, sink, {Compression::None, {1, {}}});
  try {
    file_of(sink.text).read_graph();
  } catch (const CorruptFileError&) {
    fail("convert wrote a file that cannot be read");
  }
}

/// A zip member whose checksum is 0 is not checked, which is how torch leaves them if asked to.
void run_torch(std::string_view input) {
  std::string file(input);
  for (const auto& [mark, offset] : {std::pair("PK\1\2", 16), std::pair("PK\3\4", 14)}) {
    for (std::size_t at = 0; (at = file.find(mark, at)) < file.size(); ++at) {
      if (at + offset + 4 <= file.size()) file.replace(at + offset, 4, 4, '\0');
    }
  }
  run_imported(file);
}

std::string source_in(const std::string& bytes) {
  std::string description;
  survives([&] { description = File(source_of(bytes)).read_description(); });
  const std::size_t at = description.find(R"("source":")");
  return is_firkin_file(bytes) || at == std::string::npos ? "" : description.substr(at + 10);
}

Seeds seed_if(const std::string& file, std::string_view source) {
  return source_in(file).starts_with(source) ? Seeds{file} : Seeds();
}

}  // namespace

std::vector<Target> file_targets() {
  using Text = const std::string&;
  return {
      {"container", run_container, seed_container},
      {"graph", run_graph, seed_graph},
      {"pickle", run_imported,
       [](Text it) {
         return seed_if(it, source_in(it).starts_with("joblib") ? "joblib" : "pickle");
       }},
      {"torch", run_torch, [](Text it) { return seed_if(it, "torch"); }},
      {"safetensors", run_imported, [](Text it) { return seed_if(it, "safetensors"); }},
  };
}

}  // namespace firkin::fuzz
