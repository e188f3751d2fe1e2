#pragma once
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "models/torch_tensor.h"
#include "pickle/draft.h"

namespace firkin::pickle {

/// The storages that the pickle of a torch.save file refers to by persistent ids. Their bytes lie
/// elsewhere in the file, and are attached once the pickle has been parsed.
class Storages {
 public:
  /// One run of bytes, over which there may be several storage objects.
  struct Block {
    /// Null if the storage is untyped.
    const TorchDType* dtype = nullptr;
    std::uint64_t size = 0;
    NodeId buffer = kNone;

    std::uint64_t item_size() const { return dtype != nullptr ? dtype->size : 1; }
  };
  using Blocks = std::map<std::string, Block, std::less<>>;

  explicit Storages(Draft& draft) : draft_(draft) {}

  /// What a persistent id stands for: a storage, or in the legacy layout perhaps a class.
  NodeId resolve(NodeId persistent_id);

  /// By key. The caller sets each one's `buffer` to a Buffer node of its size.
  Blocks& blocks() { return blocks_; }
  /// Reverses the bytes of each number. `calls` are searched for the types of untyped storages.
  void swap_byte_order(const std::vector<NodeId>& calls);
  /// Gives each storage the form in which firkin saves one.
  void finish();

 private:
  struct Storage {
    Block* block;
    const TorchDType* dtype;
    NodeId location;
    std::int64_t offset;
    std::int64_t count;
  };

  NodeId add_storage(const std::vector<NodeId>& parts);

  Draft& draft_;
  Blocks blocks_;
  std::map<NodeId, Storage> storages_;
  std::map<std::tuple<const Block*, const TorchDType*, std::int64_t, std::int64_t>, NodeId> known_;
};

/// The classes that give a storage's type in a persistent id, separated by spaces.
std::string_view storage_class_names();

}  // namespace firkin::pickle
