#include "store/marker.h"

#include "store/objects.h"

namespace firkin::stores {
namespace {

constexpr std::string_view kMarker = "firkin store";

bool is_sound(std::string_view bytes) {
  try {
    ByteReader in(as_bytes(bytes), "the store's marker");
    return read_block(in) == kMarker && in.remaining() == 0;
  } catch (const CorruptFileError&) {
    return false;
  }
}

}  // namespace

bool has_sound_marker(Storage& storage) {
  return is_sound(read_object(storage, kMarkerKey).value_or(""));
}

void open_store(Storage& storage, bool create) {
  // Each record states its version too, so a store can be used without its marker.
  if (const auto marker = read_object(storage, kMarkerKey)) {
    static_cast<void>(is_sound(*marker));
  } else if (list_snapshots(storage).empty() && list_records(storage).empty()) {
    if (!create)
      throw NotFoundError("there is no store here. Check the path, or put a model first.");
    create_object(storage, kMarkerKey, encode_block(kMarker));
  }
}

void mend_marker(Storage& storage) {
  if (has_sound_marker(storage)) return;
  storage.remove({kMarkerKey});
  create_object(storage, kMarkerKey, encode_block(kMarker));
}

}  // namespace firkin::stores
