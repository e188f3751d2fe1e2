#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <map>
#include <set>

#include "cli/convert.h"
#include "firkin/error.h"
#include "pickle/side_files.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kCompressed =
    std::to_array<std::string_view>({".bz2", ".gz", ".lz4", ".lzma", ".xz", ".z", ".zst"});
constexpr auto kPickled =
    std::to_array<std::string_view>({".ckpt", ".dill", ".jbl", ".joblib", ".p", ".pck", ".pickle",
                                     ".pkl", ".pt", ".pth", ".safetensors", ".sav"});

bool has_extension(const fs::path& path, std::span<const std::string_view> extensions) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::find(extensions, extension) != extensions.end();
}

fs::path without(fs::path path, std::span<const std::string_view> extensions) {
  return has_extension(path, extensions) ? path.replace_extension() : path;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Links to folders are not followed, since they could lead back here.
void add_folder(const fs::path& folder, const fs::path& to, std::vector<Conversion>& found) {
  std::error_code error;
  std::set<fs::directory_entry> entries;
  for (fs::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    entries.insert(*each);
  }
  if (error) found.push_back({folder, to, false, error});
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().filename();
    if (name.native().starts_with('.') || !pickle::side_file_suffix(name.native()).empty())
      continue;
    const bool named = has_extension(without(name, kCompressed), kPickled);
    if (entry.is_directory(error)) {
      if (!entry.is_symlink(error)) add_folder(entry.path(), to / name, found);
    } else if (entry.is_regular_file(error) ? !is_firkin_file(entry.path())
                                            : named && !entry.exists(error)) {
      found.push_back({entry.path(), to / name, !named});
    }
  }
}

/// model.pkl.gz becomes model.firkin, unless model.joblib would too. Then each keeps its full name.
void name_outputs(std::vector<Conversion>& conversions) {
  const auto shortened = [](const fs::path& path) {
    return (without(without(path, kCompressed), kPickled) += ".firkin").lexically_normal();
  };
  std::map<fs::path, int> uses;
  for (const Conversion& each : conversions) ++uses[shortened(each.output)];
  std::set<fs::path> taken;
  for (Conversion& each : conversions) {
    const fs::path wanted = shortened(each.output);
    each.output = uses[wanted] == 1 ? wanted : (each.output += ".firkin").lexically_normal();
    if (!taken.insert(each.output).second) {
      throw Error("two of the files would be written to " + each.output.native() +
                  ". Convert them one at a time, or convert the folder that holds them.");
    }
  }
}

}  // namespace

bool is_firkin_file(const fs::path& path) {
  std::error_code ignored;
  std::string start(4, '\0');
  return fs::is_regular_file(path, ignored) &&
         std::ifstream(path, std::ios::binary).read(start.data(), 4) &&
         start ==
             "\x89"
             "FKN";
}

std::vector<Conversion> plan_conversions(std::vector<std::string> paths, std::string output) {
  // As with cp, the second of two paths is the output. But a shell's *.pkl may give two inputs.
  std::error_code ignored;
  if (output.empty() && paths.size() == 2 &&
      (!fs::is_regular_file(paths[1], ignored) || is_firkin_file(paths[1]))) {
    output = std::move(paths.back());
    paths.pop_back();
  }
  if (paths.size() == 1 && !output.empty() && !output.ends_with('/') && !is_folder(output) &&
      !is_folder(paths[0])) {
    return {{paths[0], output}};
  }
  std::vector<Conversion> conversions;
  for (const fs::path input : paths) {
    if (input == "-")
      throw Error("standard input has no name to go by. Name the new file with --output.");
    const fs::path name = (fs::absolute(input) / "").lexically_normal().parent_path().filename();
    if (!is_folder(input)) {
      conversions.push_back({input, output.empty() ? input : output / name});
    } else {
      add_folder(input,
                 output.empty()      ? input
                 : paths.size() == 1 ? fs::path(output)
                                     : output / name,
                 conversions);
    }
  }
  name_outputs(conversions);
  return conversions;
}

}  // namespace firkin::cli
