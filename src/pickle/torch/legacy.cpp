// Five pickles: a magic number, a version, facts about the system, the value, and the keys of its
// storages. Then each of those as a count of elements and its bytes, little-endian on any machine.

#include <fmt/core.h>

#include "graph/text.h"
#include "pickle/machine.h"
#include "pickle/open.h"
#include "pickle/torch/files.h"
#include "pickle/torch/storages.h"

namespace firkin::pickle {
namespace {

constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::int64_t kVersion = 1001;

/// Lets the storages of a long string that is still in the file be read only when they are wanted.
class BufferSource final : public Source {
 public:
  explicit BufferSource(std::shared_ptr<Buffer> buffer) : buffer_(std::move(buffer)) {}
  std::uint64_t size() const override { return buffer_->size(); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    buffer_->read(offset, out);
  }

 private:
  std::shared_ptr<Buffer> buffer_;
};

void read_block(Draft& draft, Input& input, Storages::Blocks& blocks, NodeId key) {
  const auto name = draft.text(key);
  const auto found = name ? blocks.find(*name) : blocks.end();
  if (found == blocks.end() || found->second.buffer != kNone)
    throw_bad_pickle("it lists a storage twice, or one that it does not use");
  Storages::Block& block = found->second;
  const std::uint64_t expected = block.size / block.item_size();
  if (const auto count = input.fixed<std::uint64_t>(); count != expected) {
    throw_bad_pickle(fmt::format("storage {} has {} elements, where {} are expected",
                                 quoted(found->first), count, expected));
  }
  block.buffer = draft.graph().add_buffer(Kind::Buffer, input.take_buffer(block.size));
}

}  // namespace

bool is_torch_magic(const Draft& draft, NodeId value) {
  return draft.is(value, Kind::BigInt) && draft.graph().text_size(value) == kMagic.size() &&
         draft.graph().text(value) == kMagic;
}

NodeId read_legacy_torch(Reading& reading, Input& input) {
  Draft& draft = reading.draft;
  const NodeId version = parse_pickle(reading, input);
  if (!draft.is(version, Kind::Int) || draft.graph().integer(version) != kVersion) {
    throw IncompatibleError(
        "the file is from torch.save, but has a version that this firkin does not know. Upgrade "
        "firkin; or the file is damaged.");
  }
  parse_pickle(reading, input);
  Storages storages(draft);
  const NodeId root = parse_pickle(reading, input, &storages);
  const NodeId keys = parse_pickle(reading, input);
  if (!draft.is(keys, Kind::List)) throw_bad_pickle("its storages are not listed");
  for (const NodeId key : draft.parts(keys)) read_block(draft, input, storages.blocks(), key);
  storages.finish();
  return root;
}

NodeId read_nested_torch(Reading& reading, NodeId bytes) {
  const ReadOptions unreported{reading.options.limits, {}};
  const auto input = plain_input(std::make_shared<BufferSource>(reading.draft.take_buffer(bytes)),
                                 unreported, reading.budget);
  if (!is_torch_magic(reading.draft, parse_pickle(reading, *input)))
    throw_bad_pickle("the bytes of a storage are not in torch's layout");
  const NodeId storage = read_legacy_torch(reading, *input);
  if (!input->at_end()) throw_bad_pickle("other bytes follow those of a storage");
  return storage;
}

}  // namespace firkin::pickle
