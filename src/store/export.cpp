#include <numeric>

#include "format/container_writer.h"
#include "format/layout.h"
#include "format/signature_section.h"
#include "store/model.h"

namespace firkin::stores {
namespace {

bool is_cut_alike(const PlannedSection& planned, const ManifestSection& stored) {
  std::uint64_t end = 0;
  return planned.kind == stored.kind &&
         std::ranges::equal(planned.cuts, stored.chunks, [&](const auto& cut, const auto& chunk) {
           return cut.end == (end += chunk.size);
         });
}

std::vector<std::size_t> all_chunks(const StoredModel& model) {
  std::vector<std::size_t> numbers(model.chunks().size());
  std::iota(numbers.begin(), numbers.end(), std::size_t{0});
  return numbers;
}

void copy_bytes(const StoredModel& model, Sink& sink, const Execution& execution) {
  model.read_each(all_chunks(model), execution,
                  [&](std::size_t, const Memory& bytes, const Recipe&) -> StoredModel::Finish {
                    return [&sink, bytes] { sink.write(bytes.bytes); };
                  });
  sink.commit();
}

/// Codes the chunks as they are cut, which keeps memory flat and a signature valid.
void recode(const StoredModel& model, const std::vector<PlannedSection>& plan, Sink& sink,
            Compression compression, const Execution& execution) {
  const Manifest& manifest = model.manifest();
  ContainerWriter out(sink);
  std::vector<std::pair<std::size_t, ChunkEncoder>> jobs;
  for (const ManifestSection& stored : manifest) {
    const std::size_t section = out.add_section(stored.kind);
    const bool known = section < plan.size() && is_cut_alike(plan[section], stored);
    for (std::size_t i = 0; i < stored.chunks.size(); ++i)
      jobs.emplace_back(section, known ? plan[section].cuts[i].encoder : ChunkEncoder());
  }
  const auto encode = [&](std::size_t number, const Memory& bytes,
                          const Recipe&) -> StoredModel::Finish {
    Scratch scratch;
    const EncodedChunk encoded =
        encode_chunk(bytes.bytes, jobs[number].second, compression, scratch);
    return [&out, section = jobs[number].first, bytes, encoded, sum = checksum(encoded.bytes),
            keep_alive = std::move(scratch)] {
      out.add_chunk(section, encoded, bytes.bytes.size(), sum);
    };
  };
  model.read_each(all_chunks(model), execution, encode);
  const std::string& signature = model.version().signature;
  out.finish(signature.empty() ? "" : content_signature_section(raw_sections(manifest), signature));
}

}  // namespace

void export_model(const std::shared_ptr<const StoredModel>& model, Sink& sink,
                  Compression compression, const Execution& execution) {
  if (model->version().verbatim) return copy_bytes(*model, sink, execution);
  const File file = open_model(model, {execution.threads, {}});
  const Graph graph = file.read_graph();
  const std::string description = file.read_description();
  const std::string sample = file.has_sample() ? encode_sample(file.read_sample()) : "";
  const WriteOptions options{compression, execution, nullptr, sample};
  // Only the graph tells which codec suits each chunk.
  const std::vector<PlannedSection> plan = plan_file(graph, description, options);
  if (!model->version().signature.empty() ||
      std::ranges::equal(plan, model->manifest(), is_cut_alike)) {
    return recode(*model, plan, sink, compression, execution);
  }
  file.fetch_buffers(graph);
  write_file(graph, description, sink, options);
}

}  // namespace firkin::stores
