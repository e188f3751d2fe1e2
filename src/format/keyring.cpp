#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "firkin/io.h"
#include "firkin/keys.h"
#include "format/small_files.h"
#include "graph/byte_io.h"
#include "graph/descriptor.h"
#include "graph/text.h"

namespace firkin {
namespace {

/// A line of a list of keys. Comments and blank lines are kept when the list is rewritten.
struct Line {
  std::string text;
  std::optional<TrustedKey> entry;

  bool holds(const PublicKey& key) const { return entry && entry->key == key; }
};

std::string_view trimmed(std::string_view text) {
  const auto start = text.find_first_not_of(" \t");
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(" \t") - start + 1);
}

std::optional<TrustedKey> parse_line(std::string_view line) {
  const std::size_t comment = std::min(line.find('#'), line.size());
  const std::string_view key = trimmed(line.substr(0, comment));
  if (key.empty()) return std::nullopt;
  const std::string_view name = trimmed(line.substr(std::min(comment + 1, line.size())));
  return TrustedKey{PublicKey::parse(key), printable(name)};
}

std::vector<Line> read_lines(const std::string& path) {
  std::vector<Line> lines;
  try {
    const std::string text = plain_text(read_small_file(path));
    if (text.find("PRIVATE KEY-----") != std::string::npos) {
      throw Error(
          "this is a private key, which should stay with its owner. Ask for the public key, which "
          "`firkin keygen` prints.");
    }
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      lines.push_back({std::string(line), std::nullopt});
      lines.back().entry = parse_line(line);
    }
  } catch (Error& error) {
    error.set_file(printable(path, SIZE_MAX) +
                   (lines.empty() ? "" : fmt::format(", line {}", lines.size())));
    throw;
  }
  return lines;
}

/// A service often runs with a home that it may not enter, and then has no keys.
bool is_present(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

/// Makes the folder if need be, and keeps other writers out until the result is destroyed.
Descriptor lock_folder(const std::string& folder) {
  std::error_code reported_by_mkdir;
  std::filesystem::create_directories(std::filesystem::path(folder).parent_path(),
                                      reported_by_mkdir);
  checked_call(folder,
               [&] { return mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST ? 0 : -1; });
  Descriptor held(checked_call(
      folder, [&] { return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }));
  // Some network file systems cannot lock a folder. Each write is still atomic there.
  flock(held.get(), LOCK_EX);
  return held;
}

void write_lines(const std::string& path, const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) text.append(line.text).append("\n");
  const auto sink = Sink::create(path);
  sink->write(as_bytes(text));
  sink->commit();
}

}  // namespace

std::vector<TrustedKey> read_key_list(const std::string& path) {
  std::vector<TrustedKey> keys;
  for (Line& line : read_lines(path)) {
    if (line.entry) keys.push_back(*std::move(line.entry));
  }
  return keys;
}

std::optional<Keyring> Keyring::of_user() {
  for (const auto& [variable, below] :
       {std::pair("XDG_CONFIG_HOME", "/firkin"), std::pair("HOME", "/.config/firkin")}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && value[0] == '/') return Keyring(std::string(value) + below);
  }
  return std::nullopt;
}

std::optional<PrivateKey> Keyring::own_key() const {
  const std::string path = own_key_path();
  return is_present(path) ? std::optional(PrivateKey::read(path)) : std::nullopt;
}

bool Keyring::make_own_key() const {
  const Descriptor locked = lock_folder(folder_);
  return PrivateKey::generate().write_new(own_key_path());
}

std::vector<TrustedKey> Keyring::trusted() const {
  return is_present(trusted_path()) ? read_key_list(trusted_path()) : std::vector<TrustedKey>();
}

bool Keyring::add(const TrustedKey& entry) const {
  const Descriptor locked = lock_folder(folder_);
  create_private_file(trusted_path(), "# firkin loads any file that one of these keys signed.\n");
  std::vector<Line> lines = read_lines(trusted_path());
  const auto same_key = [&](const Line& line) { return line.holds(entry.key); };
  const bool is_new = std::ranges::none_of(lines, same_key);
  if (!is_new && entry.name.empty()) return false;
  std::erase_if(lines, same_key);
  const std::string comment = entry.name.empty() ? "" : "  # " + printable(entry.name);
  lines.push_back({entry.key.text() + comment, entry});
  write_lines(trusted_path(), lines);
  return is_new;
}

bool Keyring::remove(const PublicKey& key) const {
  if (!is_present(trusted_path())) return false;
  const Descriptor locked = lock_folder(folder_);
  std::vector<Line> lines = read_lines(trusted_path());
  if (std::erase_if(lines, [&](const Line& line) { return line.holds(key); }) == 0) return false;
  write_lines(trusted_path(), lines);
  return true;
}

}  // namespace firkin
