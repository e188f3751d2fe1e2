#include "store/put.h"

#include <chrono>
#include <map>

#include "format/signature_section.h"
#include "store/chunk_writer.h"
#include "store/log.h"
#include "store/metadata.h"
#include "store/model.h"

namespace firkin::stores {
namespace {

/// Empty if that version cannot be read.
Manifest manifest_of(StoreHandle& handle, const std::optional<Version>& version) {
  if (!version) return {};
  try {
    const RecipePtr recipe = fetch_one(handle, manifest_wanted(*version), Fetch::Once);
    return manifest_from(*version, recipe).value_or(Manifest());
  } catch (const CorruptFileError&) {
    return {};
  } catch (const IncompatibleError&) {
    return {};
  }
}

/// A section's predecessor has the same rank among those of its kind and size, which survives other
/// arrays coming and going. One that has grown or shrunk goes by its rank in its kind.
std::vector<ChunkJob> jobs_for(const std::vector<PlannedSection>& sections,
                               const Manifest& before) {
  using Key = std::pair<SectionKind, std::optional<std::uint64_t>>;
  std::map<Key, std::vector<const ManifestSection*>> peers;
  for (const ManifestSection& section : before) {
    peers[{section.kind, section.size()}].push_back(&section);
    peers[{section.kind, std::nullopt}].push_back(&section);
  }
  std::map<Key, std::size_t> ranks;
  const auto next_peer = [&](const Key& key) {
    const std::size_t rank = ranks[key]++;
    return rank < peers[key].size() ? peers[key][rank] : nullptr;
  };
  std::vector<ChunkJob> jobs;
  for (const PlannedSection& section : sections) {
    const ManifestSection* by_size = next_peer({section.kind, section.size()});
    const ManifestSection* by_kind = next_peer({section.kind, std::nullopt});
    const ManifestSection* peer = by_size != nullptr ? by_size : by_kind;
    std::uint64_t start = 0;
    for (std::size_t i = 0; i < section.cuts.size(); ++i) {
      const auto& [end, encoder] = section.cuts[i];
      jobs.push_back({&section, start, end - start, &encoder});
      if (peer != nullptr && i < peer->chunks.size()) jobs.back().predecessor = peer->chunks[i].id;
      start = end;
    }
  }
  return jobs;
}

ChunkId add_manifest(ChunkWriter& writer, std::span<const ManifestSection> sections,
                     const std::optional<Version>& previous) {
  const Memory bytes = Memory::copy_of(as_bytes(encode_manifest(sections)));
  if (bytes.bytes.size() > kLargestDerived)
    throw UnsavableError("the model has more than 1.5 million chunks. Store it in parts.");
  const PlannedSection section{SectionKind::Data, {{Buffer::over(bytes), 0}}, {}};
  const ChunkEncoder generic;
  ChunkJob job{&section, 0, section.size(), &generic};
  if (previous) job.predecessor = previous->manifest;
  return writer.add({&job, 1}, {}).at(0).id;
}

/// Gives `writer` every chunk, and returns the version but for its name, number and place.
Version write_chunks(StoreHandle& handle, ChunkWriter& writer, std::string_view name,
                     const Content& content, const PutOptions& options) {
  const auto previous = handle.known([&](Index& index) { return index.find(name, std::nullopt); });
  const auto refs = writer.add(jobs_for(content.sections, manifest_of(handle, previous)),
                               options.write.execution);
  Version version;
  Manifest manifest;
  auto next = refs.begin();
  for (const PlannedSection& section : content.sections) {
    manifest.push_back({section.kind, {next, next + std::ssize(section.cuts)}});
    next += std::ssize(section.cuts);
    version.info.size += section.size();
  }
  const auto ending = std::ranges::find(manifest, SectionKind::Metadata, &ManifestSection::kind);
  version.manifest = add_manifest(writer, {manifest.begin(), ending}, previous);
  version.ending = encode_manifest({ending, manifest.end()});
  version.verbatim = content.verbatim;
  version.info.metadata = content.metadata;
  if (options.write.signer != nullptr)
    version.signature = sign_content(raw_sections(manifest), *options.write.signer);
  return version;
}

std::int64_t milliseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

/// Nothing if gc took away what the version needs before it was committed.
std::optional<VersionInfo> try_put(StoreHandle& handle, std::string_view name,
                                   const Content& content, const PutOptions& options) {
  std::uint64_t last_sweep = handle.refresh().last_sweep;
  ChunkWriter writer(handle, options);
  Change change;
  Version& version =
      change.versions.emplace_back(write_chunks(handle, writer, name, content, options));
  version.info.name = name;
  PackName own{};
  if (auto pack = writer.finish()) {
    own = pack->name;
    version.info.added = pack->size;
    change.packs.push_back(*std::move(pack));
  }
  for (Contention contention;; contention.lost(change.at.position)) {
    const auto vacancy = handle.current([&](Index& index) { return index.vacancy(name, own); });
    const bool swept = last_sweep != vacancy.head.last_sweep;
    last_sweep = vacancy.head.last_sweep;
    if ((vacancy.is_barred && !change.packs.empty()) || (swept && !writer.still_shares())) {
      if (!change.packs.empty()) handle.storage().remove({pack_key(own)});
      return std::nullopt;
    }
    if (vacancy.version > kLargestNumber) throw_malformed("the name has run out of numbers");
    version.put = change.at = {vacancy.head.at.position + 1, random_token()};
    version.info.version = vacancy.version;
    version.info.created = milliseconds_now();
    const Appended appended = append(handle.storage(), change);
    if (appended == Appended::Yes) return version.info;
    if (appended == Appended::No) continue;
    // If it is not there, it may have come and gone, and its pack with it.
    const auto found =
        handle.current([&](Index& index) { return index.find(name, vacancy.version); });
    return found && found->put == version.put ? std::optional(version.info) : std::nullopt;
  }
}

}  // namespace

VersionInfo put(StoreHandle& handle, std::string_view name, const Content& content,
                const PutOptions& options) {
  constexpr unsigned kLongestChain = 16;
  constexpr int kMostTries = 20;
  if (options.max_chain > kLongestChain) throw std::invalid_argument("max_chain is at most 16.");
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (auto info = try_put(handle, name, content, options)) return *std::move(info);
  }
  throw Error("gc keeps removing what this put has written. Run gc less often, and put again.");
}

VersionInfo put_graph(StoreHandle& handle, std::string_view name, const Graph& graph,
                      std::string_view description, const PutOptions& options) {
  return put(handle, name, {plan_file(graph, description, options.write), metadata_of(description)},
             options);
}

}  // namespace firkin::stores
