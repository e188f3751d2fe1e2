#include <algorithm>

#include "firkin/file.h"
#include "format/section_reader.h"
#include "format/signature_section.h"
#include "format/text_sink.h"

namespace firkin {
namespace {

const char* purpose_of(SectionKind kind, Codec codec) {
  if (kind == SectionKind::Graph) return "the structure";
  if (kind == SectionKind::Metadata) return "the environment and metadata";
  if (kind == SectionKind::Signature) return "the signature";
  if (kind == SectionKind::Sample) return "the sample rows";
  if (kind != SectionKind::Data) return "other sections";
  if (codec == Codec::Tree || codec == Codec::HistogramTree) return "trees";
  return codec == Codec::Xgboost || codec == Codec::Lightgbm ? "boosters" : "arrays and long text";
}

}  // namespace

std::string encode_sample(const Graph& sample) {
  TextSink sink;
  write_file(sample, R"({"environment":{},"metadata":{}})", sink, {Compression::None, {}});
  return std::move(sink.text);
}

bool File::maps() const { return sections_ && sections_->maps(); }

File File::reopened() const {
  File file = *this;
  if (sections_) file.sections_ = std::make_shared<SectionReader>(*sections_, nullptr);
  return file;
}

std::optional<PublicKey> File::claimed_signer() const {
  return sections_ ? read_signer(sections_->source(), sections_->sections()) : std::nullopt;
}

File File::authenticated(const PublicKey& key) const {
  if (!sections_) throw SignatureError();
  File file = *this;
  file.sections_ = std::make_shared<SectionReader>(*sections_, &key);
  return file;
}

std::vector<File::Part> File::parts() const {
  if (!sections_) return {};
  std::vector<Part> found;
  std::uint64_t rest = size();
  for (const Section& section : sections_->sections()) {
    for (const Chunk& chunk : section.chunks) {
      const std::string purpose = purpose_of(section.kind, chunk.codec);
      auto part = std::ranges::find(found, purpose, &Part::purpose);
      if (part == found.end()) part = found.insert(part, {purpose});
      part->stored_bytes += chunk.stored_size;
      part->decoded_bytes += chunk.size;
      rest -= chunk.stored_size;
    }
  }
  found.push_back({"the index and padding", rest, rest});
  return found;
}

bool File::has_sample() const {
  return sections_ &&
         std::ranges::count(sections_->sections(), SectionKind::Sample, &Section::kind) > 0;
}

Graph File::read_sample() const {
  const auto& sections = sections_->sections();
  if (std::ranges::count(sections, SectionKind::Sample, &Section::kind) != 1)
    throw_malformed("it does not have exactly one sample");
  const Memory content = sections_->read_once(sections_->find(SectionKind::Sample));
  if (!as_text(content.bytes).starts_with(encode_header()))
    throw_malformed("its sample does not start as a firkin file does");
  // The section has been charged to the budget, so what is inside it may not grow again.
  ReadOptions options{limits(), {}};
  options.limits.max_bytes = content.bytes.size();
  const File inner(Source::from_memory(content), options);
  Graph graph = inner.read_graph();
  inner.check_unread();
  return graph;
}

}  // namespace firkin
