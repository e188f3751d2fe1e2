#pragma once
#include <mutex>
#include <optional>
#include <vector>

#include "firkin/file.h"
#include "format/container.h"

namespace firkin {

/// What `limits.max_bytes` comes to for a file of this size.
std::uint64_t byte_budget(const Limits& limits, std::uint64_t file_size);

/// Reads, checks and decodes the sections of a file on demand. Safe to share between threads.
class SectionReader {
 public:
  SectionReader(std::shared_ptr<Source> source, ReadOptions options);
  /// A reader with the same index that has read nothing yet and maps nothing. With a `signer`, it
  /// holds each chunk to the digest that this key signed.
  SectionReader(const SectionReader& other, const PublicKey* signer);

  const Source& source() const { return *source_; }
  const Limits& limits() const { return options_.limits; }
  bool maps() const { return mapping_.has_value(); }
  const std::vector<Section>& sections() const { return sections_; }

  /// The position of the one section of this kind.
  std::size_t find(SectionKind kind) const;

  /// A section's bytes, which the reader keeps.
  Memory kept(std::size_t section);
  /// Makes `kept` ready for all of these sections at once.
  void keep(const std::vector<std::size_t>& sections);
  /// A section's bytes, which the reader does not keep.
  Memory read_once(std::size_t section);

  /// Checks each chunk of the sections that have not been read, and perhaps decodes it.
  void check_unread(bool decode);

 private:
  struct Job {
    const Chunk* chunk;
    std::byte* out;  ///< Where to decode to, if anywhere that lasts.
  };

  Memory schedule(std::size_t section, std::vector<Job>& jobs);
  std::optional<Memory> mapping_of(const Section& section) const;
  void charge(std::size_t section);
  void process(const Job& job, bool decode) const;
  void run(const std::vector<Job>& jobs, bool decode) const;

  std::shared_ptr<Source> source_;
  ReadOptions options_;
  std::vector<Section> sections_;
  std::optional<Memory> mapping_;

  std::mutex mutex_;
  std::vector<std::optional<Memory>> kept_;
  std::vector<bool> checked_;
  std::vector<bool> charged_;
  std::uint64_t decoded_bytes_ = 0;
};

}  // namespace firkin
