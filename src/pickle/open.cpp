#include "pickle/open.h"

#include <algorithm>

#include "graph/file_range.h"
#include "pickle/decompress.h"

namespace firkin::pickle {
namespace {

/// A compressed joblib file that was compressed again for transport has two.
constexpr std::size_t kMaxCompressions = 3;

class FileStream final : public Stream {
 public:
  FileStream(std::shared_ptr<Source> source, const ReadOptions& options)
      : source_(std::move(source)), options_(options) {
    if (options.map) mapping_ = source_->map();
  }

  std::size_t read(std::span<std::byte> out) override {
    out = out.first(std::min<std::uint64_t>({out.size(), most_left(), kLargestRead}));
    source_->read(offset_, out);
    advance(out.size());
    return out.size();
  }

  std::uint64_t most_left() const override { return source_->size() - offset_; }

  std::shared_ptr<Buffer> skip(std::size_t behind, std::size_t size) override {
    const std::uint64_t start = offset_ - behind;
    advance(size);
    if (mapping_ && start % kAlignment == 0) {
      return Buffer::over(mapping_->slice(start, behind + size));
    }
    return std::make_shared<FileRange>(source_, start, behind + size);
  }

 private:
  static constexpr std::uint64_t kLargestRead = 16 << 20;
  static constexpr std::uint64_t kReportEvery = 1 << 20;
  /// Enough for any dtype, and what joblib pads to.
  static constexpr std::uint64_t kAlignment = 16;

  void advance(std::uint64_t size) {
    offset_ += size;
    const bool due = offset_ - reported_ >= kReportEvery || (most_left() == 0 && reported_ != 0);
    if (!due || !options_.execution.progress) return;
    reported_ = offset_;
    options_.execution.progress(offset_, source_->size());
  }

  std::shared_ptr<Source> source_;
  const ReadOptions& options_;
  std::optional<Memory> mapping_;
  std::uint64_t offset_ = 0;
  std::uint64_t reported_ = 0;
};

}  // namespace

std::unique_ptr<Input> plain_input(std::shared_ptr<Source> source, const ReadOptions& options,
                                   Budget& budget) {
  return std::make_unique<Input>(std::make_unique<FileStream>(std::move(source), options), budget);
}

Opened open_input(std::shared_ptr<Source> source, const ReadOptions& options, Budget& budget) {
  Opened opened;
  opened.input = plain_input(std::move(source), options, budget);
  while (opened.compressions.size() < kMaxCompressions) {
    const std::string_view compression = compression_of(opened.input->peek(8));
    if (compression.empty()) break;
    opened.compressions.push_back(compression);
    opened.input =
        std::make_unique<Input>(decompress(compression, std::move(opened.input), budget), budget);
  }
  return opened;
}

}  // namespace firkin::pickle
