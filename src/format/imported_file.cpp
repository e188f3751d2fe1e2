#include "format/imported_file.h"

#include <algorithm>

#include "format/foreign.h"
#include "format/source.h"
#include "format/workers.h"
#include "pickle/zip/member.h"
#include "safetensors/safetensors.h"

namespace firkin {
namespace {

/// On several threads, and with progress shown.
template <class Each, class Visit>
void visit_all(const std::vector<const Each*>& buffers, const Execution& execution, Visit visit) {
  if (buffers.empty()) return;
  std::uint64_t total = 0;
  for (const Each* buffer : buffers) total += buffer->size();
  std::uint64_t done = 0;
  run_jobs(
      buffers.size(), threads_for(total, execution.threads), buffers.size(),
      [&](std::size_t job) { visit(*buffers[job]); },
      [&](std::size_t job) {
        constexpr int kMegabyte = 20;
        const std::uint64_t before = std::exchange(done, done + buffers[job]->size());
        if (execution.progress && (done >> kMegabyte != before >> kMegabyte || done == total))
          execution.progress(done, total);
      });
}

std::string text_at(const Source& source, std::uint64_t offset, std::size_t most) {
  std::string text(std::min<std::uint64_t>(most, source.size() - offset), '\0');
  source.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

bool ImportedFile::claims(const Source& source) {
  // A firkin file whose first bytes are lost or damaged still ends like one.
  const std::string start = text_at(source, 0, safetensors::kTellingBytes);
  return (safetensors::starts_like_one(start) || pickle::may_be_pickle(start.substr(0, 8))) &&
         (source.size() < 4 || text_at(source, source.size() - 4, 4) != "NKF\x89");
}

const pickle::Contents& ImportedFile::contents() {
  const std::scoped_lock lock(mutex_);
  if (!contents_ &&
      safetensors::starts_like_one(text_at(*source_, 0, safetensors::kTellingBytes))) {
    auto [graph, description] = safetensors::read(source_, options_);
    contents_ = {std::move(graph), std::move(description), {}};
  }
  try {
    if (!contents_) contents_ = pickle::read(source_, path_of(*source_), options_);
  } catch (const pickle::NotAPickle& other) {
    throw ForeignFileError(other.compression.empty()
                               ? explain_foreign_file(other.start, false)
                               : explain_compressed_file(other.compression, other.start));
  }
  return *contents_;
}

void ImportedFile::fetch_buffers(const Graph& graph) const {
  const auto references = count_references(graph);
  std::vector<const Buffer*> wanted;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (references[id] != 0 && graph.in_buffer(id)) wanted.push_back(graph.buffer(id).get());
  }
  visit_all(wanted, options_.execution, [](const Buffer& buffer) { buffer.memory(); });
}

// The checksum of a pickle's compression is verified by parsing it.
void ImportedFile::check_unread() {
  std::vector<const pickle::ZipMember*> unread;
  for (const auto& member : contents().members) {
    if (!member->is_verified()) unread.push_back(member.get());
  }
  visit_all(unread, options_.execution, [](const pickle::ZipMember& member) { member.check(); });
}

}  // namespace firkin
