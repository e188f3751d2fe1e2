#pragma once
#include "firkin/io.h"
#include "firkin/storage.h"
#include "python.h"

namespace firkin {

/// Reads through a `firkin._remote.files.Download`. The source works with or without the GIL.
std::shared_ptr<Source> source_from_download(nb::handle download);

/// Keeps a store in a `firkin._remote.storage.Objects`. The storage works with or without the GIL.
std::shared_ptr<Storage> storage_over(nb::handle objects);

/// Writes through a `firkin._remote.backend.Upload`, and closes it. Needs the GIL only to be made.
class PythonUpload final : public Upload {
 public:
  explicit PythonUpload(nb::handle upload);
  ~PythonUpload() override;
  PythonUpload(const PythonUpload&) = delete;
  PythonUpload& operator=(const PythonUpload&) = delete;

  void write(std::span<const std::byte> bytes) override;
  bool commit() override;

 private:
  std::shared_ptr<nb::object> upload_;
};

}  // namespace firkin
