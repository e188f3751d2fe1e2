#include "firkin/file.h"
#include "format/container_writer.h"
#include "format/layout.h"
#include "format/signature_section.h"
#include "format/workers.h"

namespace firkin {
namespace {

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

}  // namespace

void write_file(const Graph& graph, std::string_view description, Sink& sink,
                const WriteOptions& options) {
  const std::vector<PlannedSection> plan = plan_file(graph, description, options);
  ContainerWriter out(sink);
  std::vector<Job> jobs;
  std::uint64_t total = 0;
  for (const PlannedSection& planned : plan) {
    const std::size_t section = out.add_section(planned.kind);
    std::uint64_t start = 0;
    for (const auto& [end, encoder] : planned.cuts) {
      jobs.push_back({section, start, end - start, &encoder});
      start = end;
    }
    total += start;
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

  std::uint64_t done = 0;
  const auto write = [&](std::size_t number) {
    const Job& job = jobs[number];
    const Slot& slot = slots[number % slots.size()];
    out.add_chunk(job.section, slot.encoded, job.size, slot.checksum, slot.digest);
    done += job.size;
    if (options.execution.progress) options.execution.progress(done, total);
  };
  run_jobs(jobs.size(), threads, slots.size(), encode, write);

  out.finish(options.signer != nullptr ? sign_sections(out.sections(), *options.signer) : "");
}

}  // namespace firkin
