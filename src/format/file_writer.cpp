#include <array>

#include "firkin/file.h"
#include "format/layout.h"
#include "format/signature_section.h"
#include "format/workers.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

/// Gathers small writes, so that a small file reaches the sink in one piece.
class Output {
 public:
  explicit Output(Sink& sink) : sink_(sink) {}

  void write(std::span<const std::byte> bytes) {
    constexpr std::size_t kWorthAWrite = 32 << 10;
    position_ += bytes.size();
    if (bytes.size() >= kWorthAWrite) {
      flush();
      return sink_.write(bytes);
    }
    gathered_.append(as_text(bytes));
    if (gathered_.size() >= kWorthAWrite) flush();
  }

  void flush() {
    if (!gathered_.empty()) sink_.write(as_bytes(gathered_));
    gathered_.clear();
  }

  std::uint64_t position() const { return position_; }

 private:
  Sink& sink_;
  std::string gathered_;
  std::uint64_t position_ = 0;
};

struct Job {
  std::size_t section;
  std::uint64_t offset;
  std::uint64_t size;
  const ChunkEncoder* encoder;
};

struct Slot {
  Scratch input;
  Scratch output;
  EncodedChunk encoded;
  std::uint64_t checksum = 0;
  std::optional<Sha256::Digest> digest;
};

void append_signature(const PrivateKey& key, std::vector<Section>& sections, Output& out) {
  const std::string content = sign_sections(sections, key);
  out.write(as_bytes(content));
  const Chunk chunk{Codec::Raw, 0, content.size(), content.size(), checksum(as_bytes(content))};
  sections.push_back({SectionKind::Signature, {chunk}});
}

}  // namespace

void write_file(const Graph& graph, std::string_view description, Sink& sink,
                const WriteOptions& options) {
  const std::vector<PlannedSection> plan = plan_file(graph, description, options);
  std::vector<Section> sections;
  std::vector<Job> jobs;
  std::uint64_t total = 0;
  for (const PlannedSection& planned : plan) {
    std::uint64_t start = 0;
    for (const auto& [end, encoder] : planned.cuts) {
      jobs.push_back({sections.size(), start, end - start, &encoder});
      start = end;
    }
    total += start;
    sections.push_back({planned.kind, {}});
  }

  const unsigned threads = threads_for(total, options.execution.threads);
  std::vector<Slot> slots(std::min<std::size_t>(jobs.size(), 2 * std::size_t{threads} - 1));
  const auto encode = [&](std::size_t number) {
    const Job& job = jobs[number];
    Slot& slot = slots[number % slots.size()];
    // Work on a copy: another thread may be changing the array, and the checksum must still match.
    const auto input = slot.input.take(job.size);
    plan[job.section].read(job.offset, input);
    slot.encoded = encode_chunk(input, *job.encoder, options.compression, slot.output);
    slot.checksum = checksum(slot.encoded.bytes);
    if (options.signer != nullptr) slot.digest = digest(slot.encoded.bytes);
  };

  Output out(sink);
  out.write(as_bytes(encode_header()));
  std::uint64_t done = 0;
  const auto write = [&](std::size_t number) {
    const Job& job = jobs[number];
    const Slot& slot = slots[number % slots.size()];
    Section& section = sections[job.section];
    const bool mappable = section.kind == SectionKind::Data && slot.encoded.codec == Codec::Raw;
    const auto padding =
        static_cast<std::uint8_t>(mappable ? aligned(out.position()) - out.position() : 0);
    static constexpr std::array<std::byte, kAlignment> kZeros{};
    out.write(std::span(kZeros).first(padding));
    out.write(slot.encoded.bytes);
    section.chunks.push_back(
        {slot.encoded.codec, padding, slot.encoded.bytes.size(), job.size, slot.checksum});
    section.chunks.back().digest = slot.digest;
    done += job.size;
    if (options.execution.progress) options.execution.progress(done, total);
  };
  run_jobs(jobs.size(), threads, slots.size(), encode, write);

  if (options.signer != nullptr) append_signature(*options.signer, sections, out);
  out.write(as_bytes(encode_index(sections)));
  out.flush();
  sink.commit();
}

}  // namespace firkin
