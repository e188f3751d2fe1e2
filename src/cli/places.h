#pragma once
#include <exception>
#include <memory>
#include <string>

#include "firkin/io.h"
#include "firkin/storage.h"

// A place is a path, an fsspec URL, or "-" for standard input or output.

namespace firkin::csv {
class Model;
}

namespace firkin::cli {

/// What only Python has: access to URLs, and the libraries of models.
class Host {
 public:
  virtual ~Host() = default;

  virtual std::shared_ptr<Source> open(const std::string& url) const = 0;
  virtual std::unique_ptr<Sink> create(const std::string& url) const = 0;
  virtual std::shared_ptr<Storage> storage(const std::string& url) const = 0;
  /// Takes the path within the file, whether to verify, and then `loading_arguments`.
  virtual std::unique_ptr<csv::Model> load(const std::vector<std::string>& arguments) const = 0;
  /// The message of a failure that came from one of these, and nothing for any other.
  virtual std::string explain(const std::exception& error) const = 0;
};

/// Serves the rest of the command.
void use_host(const Host* host);
/// Throws Error if there is none.
const Host& host();

bool is_url(const std::string& place);
/// Safe to print, and free of credentials.
std::string shown_place(const std::string& place);

std::shared_ptr<Source> open_source(const std::string& place);
std::unique_ptr<Sink> create_sink(const std::string& place);
std::shared_ptr<Storage> open_storage(const std::string& place);
/// Throws Error if writing `output` would replace `input`.
void refuse_to_replace(const std::string& input, const std::string& output);
/// As `Host::explain`.
std::string explain_remote(const std::exception& error);

}  // namespace firkin::cli
