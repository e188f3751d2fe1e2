#include <gtest/gtest.h>

#include <random>

#include "firkin/inspect.h"
#include "firkin/nodes.h"
#include "format/container.h"
#include "format/graph_coding.h"
#include "format/text_sink.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

constexpr std::string_view kDescription = R"({"environment":{},"metadata":{}})";

std::string written(const Graph& graph, Compression compression = Compression::None,
                    std::string_view description = kDescription) {
  TextSink sink;
  write_file(graph, description, sink, {compression, {}});
  return sink.text;
}

NodeId ints(Graph& graph, const std::vector<std::int64_t>& values) {
  std::vector<NodeId> ids;
  ids.reserve(values.size());
  for (const std::int64_t value : values) ids.push_back(graph.add_int(value));
  return graph.add_node(Kind::Tuple, ids);
}

NodeId dtype(Graph& graph, std::string_view code, std::int64_t size, std::uint8_t flags = 0,
             NodeId fields = kNone) {
  return graph.add_node(
      Kind::DType, {graph.add_str(code), graph.add_int(size), fields, kNone, kNone, kNone}, flags);
}

/// A view of 80 zero bytes.
NodeId array(Graph& graph, NodeId type, const std::vector<std::int64_t>& shape,
             const std::vector<std::int64_t>& strides, std::int64_t offset) {
  return graph.add_node(Kind::Array,
                        {type, ints(graph, shape), ints(graph, strides), graph.add_int(offset),
                         graph.add_buffer(Kind::Buffer, Buffer::over(Memory::zeroed(80)))});
}

template <class Make>
bool reads(Make make) {
  Graph graph;
  graph.set_root(make(graph));
  try {
    File(source_of(written(graph))).read_graph();
    return true;
  } catch (const CorruptFileError&) {
    return false;
  }
}

TEST(Arrays, MustLieWithinTheirBuffer) {
  const auto fits = [](const std::vector<std::int64_t>& shape,
                       const std::vector<std::int64_t>& strides, std::int64_t offset) {
    return reads(
        [&](Graph& graph) { return array(graph, dtype(graph, "<f8", 8), shape, strides, offset); });
  };
  EXPECT_TRUE(fits({10}, {8}, 0));
  EXPECT_TRUE(fits({10}, {-8}, 72));
  EXPECT_TRUE(fits({0, 5}, {999, 999}, 80));
  EXPECT_FALSE(fits({11}, {8}, 0));
  EXPECT_FALSE(fits({10}, {8}, 1));
  EXPECT_FALSE(fits({10}, {-8}, 71));
  EXPECT_FALSE(fits({1}, {8}, -1));
  EXPECT_FALSE(fits({}, {}, 73));
  EXPECT_FALSE(fits({-1}, {8}, 0));
  EXPECT_FALSE(fits({2}, {}, 0));
  EXPECT_FALSE(fits({3}, {INT64_MIN}, 0));
  EXPECT_FALSE(fits({2, 2}, {INT64_MAX, INT64_MAX}, 0));
  EXPECT_FALSE(fits({std::int64_t{1} << 32, std::int64_t{1} << 32}, {0, 0}, 0));
}

TEST(Arrays, NeverTakeRawBytesForPointers) {
  const auto with = [](auto make_type) {
    return reads([&](Graph& graph) { return array(graph, make_type(graph), {1}, {0}, 0); });
  };
  const auto record_of = [](Graph& graph, NodeId type, std::int64_t offset, std::uint8_t flags) {
    const NodeId fields =
        graph.add_node(Kind::Tuple, {graph.add_str("a"), type, graph.add_int(offset), kNone});
    return dtype(graph, "|V8", 8, flags, fields);
  };
  constexpr auto kObjects = DTypeNode::kHoldsObjects;
  EXPECT_TRUE(with([&](Graph& g) { return record_of(g, dtype(g, "<i8", 8), 0, 0); }));
  EXPECT_FALSE(with([&](Graph& g) { return record_of(g, dtype(g, "<i8", 8), 1, 0); }));
  EXPECT_FALSE(with([](Graph& g) { return dtype(g, "<f8", 4); }));
  EXPECT_FALSE(with([](Graph& g) { return dtype(g, "<f8,O", 8); }));
  for (const std::uint8_t flags : {std::uint8_t{0}, std::uint8_t{kObjects}}) {
    EXPECT_FALSE(with([&](Graph& g) { return dtype(g, "|O", 8, flags); }));
    EXPECT_FALSE(with([&](Graph& g) { return dtype(g, "|T", 16, flags); }));
    EXPECT_FALSE(
        with([&](Graph& g) { return record_of(g, dtype(g, "|O", 8, kObjects), 0, flags); }));
  }
}

TEST(Graphs, RefuseATupleThatHoldsItself) {
  const std::string tags{static_cast<char>(kSharedFlag | static_cast<int>(Kind::Tuple)),
                         kReferenceTag};
  const std::string zero(1, '\0');
  EXPECT_THROW(decode_graph({as_bytes(tags), as_bytes("\1"), as_bytes(zero)}, {}, {}),
               CorruptFileError);
}

TEST(Graphs, RefuseACountBeforeAllocatingForIt) {
  const std::string tags{static_cast<char>(Kind::List)};
  EXPECT_THROW(decode_graph({as_bytes(tags), as_bytes("\xff\xff\xff\xff\x0f")}, {}, {}),
               CorruptFileError);
}

TEST(Container, ANewerVersionSaysToUpgrade) {
  std::string file = written(Graph());
  file[8] = 2;
  const auto check = static_cast<std::uint32_t>(checksum(as_bytes(file).first(12)));
  std::memcpy(&file[12], &check, sizeof check);
  try {
    const File opened(source_of(file));
    FAIL() << "it opened";
  } catch (const IncompatibleError& error) {
    EXPECT_NE(std::string(error.what()).find("Upgrade firkin"), std::string::npos);
  }
}

/// The same chunks under an index that `change` has edited.
template <class Change>
std::string reindexed(std::string file, Change change) {
  auto sections = read_index(*source_of(written(Graph())));
  const Chunk& last = sections.back().chunks.back();
  file.resize(last.file_offset + last.stored_size);
  change(sections);
  return file + encode_index(sections);
}

TEST(Container, UnknownPartsAreRefusedUnlessTheyAreOptional) {
  const auto with_section = [](int kind) {
    return source_of(reindexed(written(Graph()), [&](auto& sections) {
      sections.push_back({static_cast<SectionKind>(kind), {}});
    }));
  };
  EXPECT_EQ(File(with_section(kFirstOptionalSection)).read_graph().root(), kNone);
  EXPECT_THROW(File{with_section(kFirstOptionalSection - 1)}, IncompatibleError);
  EXPECT_THROW(File(with_section(2)).read_graph(), CorruptFileError);
  const auto unknown_codec = [](auto& sections) { sections[0].chunks[0].codec = Codec{200}; };
  EXPECT_THROW(File(source_of(reindexed(written(Graph()), unknown_codec))).read_graph(),
               IncompatibleError);
}

TEST(Container, ASmallFileCannotDemandAHugeAllocation) {
  const auto inflate = [](auto& sections) {
    sections[0].chunks[0].codec = Codec::Zstd;
    sections[0].chunks[0].size = std::uint64_t{1} << 40;
  };
  EXPECT_THROW(File(source_of(reindexed(written(Graph()), inflate))).read_graph(), LimitError);
}

TEST(Description, MustBeShallowJson) {
  const std::string deep = R"({"environment":{},"metadata":{"a":)" + std::string(100'000, '[') +
                           std::string(100'000, ']') + "}}";
  for (const std::string_view text :
       {std::string_view("[]"), std::string_view("{"), std::string_view(deep)}) {
    EXPECT_THROW(Inspection(File(source_of(written(Graph(), Compression::Auto, text)))),
                 CorruptFileError);
  }
}

Graph sample_model() {
  Graph graph;
  const NodeId type =
      graph.add_node(Kind::Global, {graph.add_str("collections"), graph.add_str("deque")});
  const NodeId list = graph.add_placeholder();
  const NodeId items =
      graph.add_node(Kind::Tuple, {list, array(graph, dtype(graph, "<f8", 8), {2, 5}, {40, 8}, 0)});
  const NodeId object =
      graph.add_node(Kind::Object, {type, kNone, kNone, kNone, items, kNone, kNone, kNone},
                     static_cast<std::uint8_t>(How::Call));
  const NodeId dict = graph.add_node(Kind::Dict, {ints(graph, {1, -2}), graph.add_float(0.5)});
  graph.define(list, Kind::List, 2);
  graph.set_child(list, 0, object);
  graph.set_child(list, 1, dict);
  graph.set_root(list);
  return graph;
}

TEST(Files, ReadAndWrittenAgainAreTheSame) {
  const std::string file = written(sample_model(), Compression::Auto);
  EXPECT_EQ(written(File(source_of(file)).read_graph(), Compression::Auto), file);
  EXPECT_TRUE(audit(File(source_of(file))).needs().empty());
}

TEST(Files, WithTheirChecksumsRepairedAreRefusedOrReadButNeverCrash) {
  const std::string original = written(sample_model());
  const auto sections = read_index(*source_of(original));
  const Chunk graph = sections[1].chunks[0];
  const Chunk last = sections.back().chunks.back();
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  int refused = 0;
  constexpr int kRounds = 20'000;
  for (int round = 0; round < kRounds; ++round) {
    std::string file = original.substr(0, last.file_offset + last.stored_size);
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      file[graph.file_offset + random() % graph.size] =
          static_cast<char>(random() % (random() % 2 == 0 ? 24 : 256));
    }
    auto repaired = sections;
    repaired[1].chunks[0].checksum =
        checksum(as_bytes(file).subspan(graph.file_offset, graph.size));
    try {
      const File opened(source_of(file + encode_index(repaired)));
      EXPECT_FALSE(Inspection(opened).text().empty());
      audit(opened);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 2);
  EXPECT_LT(refused, kRounds);
}

}  // namespace
}  // namespace firkin
