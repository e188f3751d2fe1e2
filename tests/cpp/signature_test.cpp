#include "firkin/signature.h"

#include <gtest/gtest.h>

#include "firkin/nodes.h"
#include "format/container.h"
#include "format/text_sink.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

/// Serves whatever `text` holds at the time.
class ChangingSource final : public Source {
 public:
  explicit ChangingSource(std::string bytes) : text(std::move(bytes)) {}
  std::uint64_t size() const override { return text.size(); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    bytes_read += out.size();
    std::ranges::copy(as_bytes(text).subspan(offset, out.size()), out.begin());
  }

  std::string text;
  mutable std::size_t bytes_read = 0;
};

std::string signed_file(const PrivateKey& key, bool needs_trust) {
  Graph graph;
  const NodeId name = graph.add_node(Kind::Global, {graph.add_str("acme"), graph.add_str("Net")});
  const NodeId weights = graph.add_text(Kind::Bytes, std::string(Graph::kLongText, 'w'));
  graph.set_root(graph.add_node(Kind::List, {weights, needs_trust ? name : kNone}));
  TextSink sink;
  write_file(graph, R"({"environment":{},"metadata":{}})", sink, {Compression::None, {}, &key});
  return sink.text;
}

/// The file with an index whose checksums fit its chunks again.
std::string repaired(const std::string& file, std::vector<Section> sections) {
  for (Section& section : sections) {
    for (Chunk& chunk : section.chunks)
      chunk.checksum = checksum(as_bytes(file).subspan(chunk.file_offset, chunk.stored_size));
  }
  const Chunk& last = sections.back().chunks.back();
  return file.substr(0, last.file_offset + last.stored_size) + encode_index(sections);
}

Admission admit(const std::shared_ptr<Source>& source, const PublicKey& trusted) {
  return {
      File(source), {{trusted}, std::nullopt}, [](const File& file, Graph graph, Vouched vouched) {
        file.fetch_buffers(graph);
        file.check_unread();
        return Plan(std::move(graph), {}, {}, vouched);
      }};
}

TEST(Signature, FollowsItsSpecification) {
  const PrivateKey key = PrivateKey::generate();
  const std::string file = signed_file(key, true);
  auto sections = read_index(ChangingSource(file));
  const Chunk last = sections.back().chunks.at(0);
  sections.pop_back();

  std::string listing = "\x01" + std::string(as_text(key.public_key().bytes));
  for (const Section& section : sections) {
    for (const Chunk& chunk : section.chunks)
      listing += as_text(digest(as_bytes(file).subspan(chunk.file_offset, chunk.stored_size)));
  }
  const std::string message =
      "firkin signature" + file.substr(0, kHeaderSize) + encode_index(sections) + listing;
  EXPECT_EQ(file.substr(last.file_offset, last.size),
            listing + std::string(as_text(key.sign(as_bytes(message)))));
}

TEST(Signature, GrantsNothingOnceAnyByteHasChanged) {
  const PrivateKey key = PrivateKey::generate();
  const std::string file = signed_file(key, true);
  const auto sections = read_index(ChangingSource(file));
  ASSERT_TRUE(admit(std::make_shared<ChangingSource>(file), key.public_key()).is_vouched());

  const std::size_t weights_end = sections[1].chunks[0].file_offset;
  for (std::size_t at = 0; at < file.size(); at += at > 80 && at + 200 < weights_end ? 199 : 1) {
    std::string changed = file;
    changed[at] ^= 1;
    for (const std::string& forged : {changed, repaired(changed, sections)}) {
      if (forged == file) continue;
      try {
        EXPECT_FALSE(admit(std::make_shared<ChangingSource>(forged), key.public_key()).is_vouched())
            << "byte " << at;
      } catch (const Error&) {
        SUCCEED();
      }
    }
  }
}

TEST(Signature, HoldsEachChunkToItsDigestEvenIfItsChecksumFits) {
  const std::string file = signed_file(PrivateKey::generate(), true);
  const ChangingSource source(file);
  Chunk chunk = read_index(source)[0].chunks[0];
  const auto stored = as_bytes(file).subspan(chunk.file_offset, chunk.stored_size);
  chunk.digest = digest(stored);
  check_chunk(source, chunk, stored);
  chunk.digest = digest(stored.subspan(1));
  EXPECT_THROW(check_chunk(source, chunk, stored), SignatureError);
}

TEST(Signature, NoticesAFileThatChangesAfterItWasAuthenticated) {
  const PrivateKey key = PrivateKey::generate();
  const auto source = std::make_shared<ChangingSource>(signed_file(key, true));
  const auto sections = read_index(*source);
  const File file = File(source).authenticated(key.public_key());
  const Graph graph = file.read_graph();
  source->text[sections[0].chunks[0].file_offset] = 'x';
  source->text = repaired(source->text, sections);
  EXPECT_THROW(file.fetch_buffers(graph), CorruptFileError);
  EXPECT_THROW(file.reopened().verify(), CorruptFileError);
}

TEST(Signature, IsNotLookedAtForAModelThatNeedsNoTrust) {
  const PrivateKey key = PrivateKey::generate();
  const Admission admission =
      admit(std::make_shared<ChangingSource>(signed_file(key, false)), key.public_key());
  EXPECT_TRUE(admission.plan().needs().empty());
  EXPECT_EQ(admission.signature().status, Signature::Status::Unsigned);
}

TEST(Signature, ReadsArraysOnlyOnce) {
  const PrivateKey key = PrivateKey::generate();
  const auto source = std::make_shared<ChangingSource>(signed_file(key, true));
  EXPECT_TRUE(admit(source, key.public_key()).is_vouched());
  EXPECT_LT(source->bytes_read, 2 * Graph::kLongText);
}

}  // namespace
}  // namespace firkin
