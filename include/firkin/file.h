#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/compression.h"
#include "firkin/error.h"
#include "firkin/graph.h"
#include "firkin/io.h"
#include "firkin/keys.h"
#include "firkin/limits.h"

namespace firkin {

struct WriteOptions {
  Compression compression = Compression::Auto;
  Execution execution;
  /// Signs the file, which tells whoever trusts the key that all of it is safe to load.
  const PrivateKey* signer = nullptr;
  /// What `encode_sample` returned, or nothing.
  std::string_view sample = "";
};

/// Rows and a model's outputs for them, as a file keeps them. docs/verify.md gives their form.
std::string encode_sample(const Graph& sample);

/// Writes a well-formed graph as one file, and commits the sink. `description` is a JSON object
/// with the members "environment" and "metadata". The same arguments give the same bytes, whatever
/// the number of threads.
void write_file(const Graph& graph, std::string_view description, Sink& sink,
                const WriteOptions& options = {});

struct ReadOptions {
  Limits limits;
  Execution execution;
  /// Serve uncompressed array data as a read-only mapping of the file, where that is possible.
  bool map = false;
};

/// The file is not what its signer signed.
class SignatureError : public CorruptFileError {
 public:
  SignatureError()
      : CorruptFileError(
            "the file does not match its signature, so it was changed after it was signed. Get a "
            "fresh copy from its author.") {}
};

/// An open firkin file. Opening checks its header and index; every other byte is checked when it
/// is first read. Members throw CorruptFileError, LimitError or IncompatibleError.
///
/// A pickle, joblib, torch.save or safetensors file is told by content, and read, with none of it
/// run, into the graph and description that a firkin file of the same model would have.
class File {
 public:
  explicit File(std::shared_ptr<Source> source, ReadOptions options = {});

  std::uint64_t size() const;
  /// 0 for a file of another format.
  std::uint32_t format_version() const;
  const Limits& limits() const;

  /// The JSON text that was given to `write_file`, unparsed.
  std::string read_description() const;

  /// A well-formed graph. Its buffers keep the file open, and are read when they are first used.
  Graph read_graph() const;

  /// Reads, on several threads, the buffers that the root of `graph` reaches. `graph` must come
  /// from this file.
  void fetch_buffers(const Graph& graph) const;

  /// Checks the checksums of all chunks that have not been read yet, keeping nothing in memory.
  void check_unread() const;

  /// Like `check_unread`, but also decodes the chunks.
  void verify() const;

  /// Whether array data may be served as a mapping of the file.
  bool maps() const;

  /// The same file with nothing read yet and nothing mapped, so that what is built from it shares
  /// no memory with what was built from this one. An authenticated file stays so.
  File reopened() const;

  /// The key that the file names as its signer. Only `authenticated` shows that it is.
  std::optional<PublicKey> claimed_signer() const;

  /// Like `reopened`, but every read gives bytes that `key` signed, or throws SignatureError.
  File authenticated(const PublicKey& key) const;

  /// Bytes of the file that serve one purpose, such as "the graph" or "decision trees".
  struct Part {
    std::string purpose;
    std::uint64_t stored_bytes = 0;
    std::uint64_t decoded_bytes = 0;
  };
  /// Where the bytes go. They add up to `size`. Empty for a file of another format.
  std::vector<Part> parts() const;

  bool has_sample() const;
  /// The well-formed graph that was given to `encode_sample`. The file must have one.
  Graph read_sample() const;

 private:
  // Exactly one of these is set.
  std::shared_ptr<class SectionReader> sections_;
  std::shared_ptr<class ImportedFile> imported_;
};

}  // namespace firkin
