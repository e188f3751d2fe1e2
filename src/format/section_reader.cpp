#include "format/section_reader.h"

#include <algorithm>

#include "format/prefetching.h"
#include "format/signature_section.h"
#include "format/workers.h"
#include "graph/byte_io.h"
#include "graph/pages.h"
#include "models/budget.h"

namespace firkin {
namespace {

bool is_known(SectionKind kind) {
  return (kind >= SectionKind::Data && kind <= SectionKind::Metadata) ||
         kind == SectionKind::Sample;
}

void refuse_unknown_parts(const Section& section) {
  if (static_cast<std::uint8_t>(section.kind) >= kFirstOptionalSection) return;
  if (!is_known(section.kind)) {
    throw IncompatibleError(
        "the file uses a kind of section that this firkin does not know. Upgrade firkin.");
  }
}

void decode_signed(const Chunk& chunk, std::span<const std::byte> stored,
                   std::span<std::byte> out) {
  try {
    decode_chunk(chunk.codec, stored, out);
  } catch (const CorruptFileError&) {
    if (chunk.content_digest) throw SignatureError();
    throw;
  }
  if (chunk.content_digest && digest(out) != *chunk.content_digest) throw SignatureError();
}

}  // namespace

std::uint64_t byte_budget(const Limits& limits, std::uint64_t file_size) {
  // Not even zeros shrink 100,000 times, so whatever firkin wrote within kUsualBytes is let
  // through.
  constexpr std::uint64_t kLeast = 512 << 20, kBestRatio = 100'000, kUsualRatio = 1000;
  if (limits.max_bytes != 0) return limits.max_bytes;
  const std::uint64_t expanded = std::min(file_size, kUsualBytes) * kBestRatio;
  return std::max(std::clamp(expanded, kLeast, kUsualBytes), file_size * kUsualRatio);
}

SectionReader::SectionReader(std::shared_ptr<Source> source, ReadOptions options)
    : source_(std::move(source)),
      options_(std::move(options)),
      sections_(read_index(*source_)),
      kept_(sections_.size()),
      checked_(sections_.size()),
      charged_(sections_.size()) {
  std::ranges::for_each(sections_, refuse_unknown_parts);
  if (options_.map) mapping_ = source_->map();
}

SectionReader::SectionReader(const SectionReader& other, const PublicKey* signer)
    : source_(other.source_),
      options_(other.options_),
      sections_(other.sections_),
      kept_(sections_.size()),
      checked_(sections_.size()),
      charged_(sections_.size()) {
  if (signer != nullptr) attach_digests(*source_, sections_, *signer);
}

std::size_t SectionReader::find(SectionKind kind) const {
  if (std::ranges::count(sections_, kind, &Section::kind) != 1) {
    throw_malformed("it does not have exactly one graph and one description");
  }
  return static_cast<std::size_t>(std::ranges::find(sections_, kind, &Section::kind) -
                                  sections_.begin());
}

Memory SectionReader::kept(std::size_t section) {
  keep({section});
  const std::scoped_lock lock(mutex_);
  return *kept_[section];
}

void SectionReader::keep(const std::vector<std::size_t>& sections) {
  const std::scoped_lock lock(mutex_);
  for (const std::size_t section : sections) charge(section);
  std::vector<Job> jobs;
  std::vector<std::pair<std::size_t, Memory>> made;
  for (const std::size_t section : sections) {
    if (!kept_[section]) made.emplace_back(section, schedule(section, jobs));
  }
  run(jobs, true);
  for (auto& [section, memory] : made) {
    kept_[section] = std::move(memory);
    checked_[section] = true;
  }
}

Memory SectionReader::read_once(std::size_t section) {
  const std::scoped_lock lock(mutex_);
  charge(section);
  std::vector<Job> jobs;
  Memory memory = schedule(section, jobs);
  run(jobs, true);
  checked_[section] = true;
  return memory;
}

void SectionReader::check_unread(bool decode) {
  const std::scoped_lock lock(mutex_);
  std::vector<Job> known;
  std::vector<Job> unknown;
  for (std::size_t section = 0; section < sections_.size(); ++section) {
    if (checked_[section]) continue;
    const bool readable = is_known(sections_[section].kind);
    if (readable) charge(section);
    for (const Chunk& chunk : sections_[section].chunks) {
      (readable ? known : unknown).push_back({&chunk, nullptr});
    }
  }
  run(known, decode);
  run(unknown, false);
}

void SectionReader::charge(std::size_t section) {
  if (charged_[section]) return;
  const std::uint64_t budget = options_.limits.max_bytes;
  if (sections_[section].size() > budget - decoded_bytes_) {
    throw_over_limit("the model is too large once it is decompressed", "max_bytes", budget);
  }
  decoded_bytes_ += sections_[section].size();
  charged_[section] = true;
}

std::optional<Memory> SectionReader::mapping_of(const Section& section) const {
  if (!mapping_ || section.kind != SectionKind::Data || section.chunks.empty()) return std::nullopt;
  const std::uint64_t start = section.chunks.front().file_offset;
  const bool in_place = std::ranges::all_of(section.chunks, [start](const Chunk& chunk) {
    return chunk.codec == Codec::Raw && chunk.file_offset == start + chunk.section_offset;
  });
  if (!in_place || start % kAlignment != 0) return std::nullopt;
  return mapping_->slice(start, section.size());
}

Memory SectionReader::schedule(std::size_t section, std::vector<Job>& jobs) {
  auto mapped = mapping_of(sections_[section]);
  Memory memory = mapped ? *std::move(mapped) : Memory::allocate(sections_[section].size());
  for (const Chunk& chunk : sections_[section].chunks) {
    // A mapped chunk is checked from a copy, which leaves its pages out of the process until used.
    jobs.push_back({&chunk, memory.mapped ? nullptr : memory.bytes.data() + chunk.section_offset});
  }
  return memory;
}

void SectionReader::process(const Job& job, bool decode) const {
  const auto& [chunk, out] = job;
  if (out != nullptr && chunk->codec == Codec::Raw) {
    source_->read(chunk->file_offset, {out, chunk->size});
    return check_chunk(*source_, *chunk, {out, chunk->size});
  }
  const Memory stored = Memory::allocate(chunk->stored_size);
  source_->read(chunk->file_offset, stored.bytes);
  check_chunk(*source_, *chunk, stored.bytes);
  if (out != nullptr) {
    decode_signed(*chunk, stored.bytes, {out, chunk->size});
  } else if ((decode && chunk->codec != Codec::Raw) || chunk->content_digest) {
    decode_signed(*chunk, stored.bytes, Memory::allocate(chunk->size).bytes);
  }
}

void SectionReader::run(const std::vector<Job>& jobs, bool decode) const {
  if (jobs.empty()) return;
  std::uint64_t total = 0;
  for (const Job& job : jobs) total += job.chunk->size;
  const unsigned threads = threads_for(total, options_.execution.threads);

  // Two threads that touch a fresh huge page together would each have one cleared. So when there is
  // plenty for all to do, one thread takes all of the chunks that start in a page.
  const auto* remote = dynamic_cast<const PrefetchingSource*>(source_.get());
  if (remote != nullptr && !remote->is_remote()) remote = nullptr;
  const bool plenty = remote == nullptr && total / threads >= 8 * kHugePage;
  std::vector<std::span<const Job>> batches;
  for (const Job& job : jobs) {
    const std::uint64_t offset = job.chunk->section_offset;
    const bool same_page =
        plenty && offset != 0 && !batches.empty() &&
        offset / kHugePage == batches.back()[0].chunk->section_offset / kHugePage;
    if (!same_page) batches.emplace_back(&job, 1);
    batches.back() = {batches.back().data(), &job + 1};
  }

  std::size_t first = 0;
  const auto work = [&](std::size_t number) {
    for (const Job& job : batches[first + number]) process(job, decode);
  };
  std::uint64_t done = 0;
  const auto finish = [&](std::size_t number) {
    for (const Job& job : batches[first + number]) done += job.chunk->size;
    if (options_.execution.progress) options_.execution.progress(done, total);
  };
  if (remote == nullptr) return run_jobs(batches.size(), threads, batches.size(), work, finish);

  std::vector<PrefetchingSource::Range> ranges;
  ranges.reserve(jobs.size());
  for (const auto& [chunk, out] : jobs)
    ranges.push_back({chunk->file_offset - chunk->padding, chunk->padding + chunk->stored_size});
  for (std::size_t ready = 0; first < jobs.size(); first += ready) {
    ready = remote->prepare(std::span(ranges).subspan(first));
    run_jobs(ready, threads, ready, work, finish);
  }
}

}  // namespace firkin
