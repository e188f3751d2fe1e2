#include <algorithm>

#include "firkin/file.h"
#include "format/section_reader.h"
#include "format/signature_section.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

class TextSink final : public Sink {
 public:
  void write(std::span<const std::byte> bytes) override { text.append(as_text(bytes)); }
  std::string text;
};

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
