#include "format/imported_file.h"
#include "format/prefetching.h"
#include "format/signature_section.h"
#include "store/model.h"

namespace firkin::stores {
namespace {

/// A version as the bytes of a file: a header, its chunks with no coding, and an index.
class ModelSource final : public PrefetchingSource {
 public:
  explicit ModelSource(std::shared_ptr<const StoredModel> model)
      : model_(std::move(model)), place_(model_->place()) {
    if (!model_->version().verbatim) {
      head_ = encode_header();
      std::vector<Section> sections = raw_sections(model_->manifest());
      if (const std::string& signature = model_->version().signature; !signature.empty()) {
        tail_ = content_signature_section(sections, signature);
        const Chunk chunk{Codec::Raw, 0, tail_.size(), tail_.size(), checksum(as_bytes(tail_))};
        sections.push_back({SectionKind::Signature, {chunk}});
      }
      tail_ += encode_index(sections);
    }
    starts_.push_back(head_.size());
    for (const ChunkRef& chunk : model_->chunks()) starts_.push_back(starts_.back() + chunk.size);
  }

  std::uint64_t size() const override { return starts_.back() + tail_.size(); }
  bool is_remote() const override { return model_->is_remote(); }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    while (!out.empty()) {
      const std::size_t count = naming(place_, [&] { return read_some(offset, out); });
      offset += count;
      out = out.subspan(count);
    }
  }

  std::size_t prepare(std::span<const Range> upcoming) const override {
    std::vector<std::size_t> numbers;
    std::uint64_t bytes = 0;
    std::size_t count = 0;
    for (; count < upcoming.size() && StoredModel::has_room(numbers.size(), bytes); ++count) {
      const Range& range = upcoming[count];
      for (std::size_t number = chunk_at(std::max(range.offset, starts_[0]));
           number + 1 < starts_.size() && starts_[number] < range.end(); ++number) {
        numbers.push_back(number);
        bytes += starts_[number + 1] - starts_[number];
      }
    }
    naming(place_, [&] { model_->prepare(numbers); });
    return count;
  }

 private:
  std::size_t chunk_at(std::uint64_t offset) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin()) -
           1;
  }

  static std::size_t copy_some(std::span<const std::byte> from, std::span<std::byte> out) {
    if (from.empty()) throw_malformed("it ends too early");
    const std::size_t count = std::min(from.size(), out.size());
    std::ranges::copy(from.first(count), out.begin());
    return count;
  }

  std::size_t read_some(std::uint64_t offset, std::span<std::byte> out) const {
    if (offset < starts_[0]) return copy_some(as_bytes(head_).subspan(offset), out);
    if (offset >= starts_.back())
      return copy_some(as_bytes(tail_).subspan(std::min(offset, size()) - starts_.back()), out);
    const std::size_t number = chunk_at(offset);
    const std::uint64_t whole = starts_[number + 1] - starts_[number];
    if (offset == starts_[number] && out.size() >= whole) {
      model_->read(number, out.first(whole));
      return whole;
    }
    if (whole > kLargestDerived) throw_malformed("a file is cut into chunks that are too large");
    const Memory chunk = Memory::allocate(whole);
    model_->read(number, chunk.bytes);
    return copy_some(chunk.bytes.subspan(offset - starts_[number]), out);
  }

  std::shared_ptr<const StoredModel> model_;
  std::string place_;
  std::string head_;
  std::string tail_;
  std::vector<std::uint64_t> starts_;  ///< Of each chunk, and of the tail.
};

}  // namespace

File open_model(std::shared_ptr<const StoredModel> model, const Execution& execution) {
  const ReadOptions options{model->limits(), execution};
  const bool verbatim = model->version().verbatim;
  auto source = std::make_shared<ModelSource>(std::move(model));
  if (verbatim && ImportedFile::claims(*source)) throw_malformed("it is not a firkin file");
  return File(std::move(source), options);
}

}  // namespace firkin::stores
