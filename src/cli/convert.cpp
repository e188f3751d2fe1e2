#include "cli/convert.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/progress.h"
#include "firkin/convert.h"
#include "format/foreign.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;

std::string shown(const fs::path& path) { return printable(path.native(), SIZE_MAX); }

/// Writes nothing, and finds whether a file already holds what it is given.
class Comparison final : public Sink {
 public:
  explicit Comparison(const fs::path& path) : source_(Source::open(path)) {}

  void write(std::span<const std::byte> bytes) override {
    same_ = same_ && bytes.size() <= source_->size() - offset_;
    if (!same_) return;
    held_.resize(bytes.size());
    source_->read(offset_, held_);
    same_ = std::ranges::equal(held_, bytes);
    offset_ += bytes.size();
  }
  bool same() const { return same_ && offset_ == source_->size(); }

 private:
  std::shared_ptr<Source> source_;
  std::vector<std::byte> held_;
  std::uint64_t offset_ = 0;
  bool same_ = true;
};

class Converter {
 public:
  Converter(const Request& request, const ConvertRequest& convert)
      : request_(request), convert_(convert) {}

  Status run() {
    const auto conversions = plan_conversions(request_.files, convert_.output);
    std::size_t begun = 0;
    for (const Conversion& each : conversions) {
      count_ = conversions.size() == 1 ? "" : fmt::format("[{}/{}] ", ++begun, conversions.size());
      const std::string label = count_ + printable(each.input.filename().native(), 40) + " ";
      const std::string failure = failure_of(each.input, [&] { convert_one(each, label); });
      if (failure.empty()) continue;
      ++failed_;
      if (request_.json)
        print_json({{"file", shown(each.input)}, {"status", "failed"}, {"error", failure}});
      report_failure(failure);
    }
    std::fflush(stdout);
    if (converted_ + failed_ == 0) {
      fmt::print(
          stderr,
          "firkin: there is no pickle, joblib, torch.save or safetensors file to convert.\n");
      return kUnusable;
    }
    if (conversions.size() > 1) {
      fmt::print(stderr, "{} converted, {} failed{}.\n", converted_, failed_,
                 skipped_ == 0 ? "" : fmt::format(", {} skipped as not pickles", skipped_));
    }
    return failed_ == 0 ? kFine : kUnusable;
  }

 private:
  void convert_one(const Conversion& job, const std::string& label) {
    if (job.unlisted) throw IoError(job.unlisted.value(), job.input);
    const Execution execution = show_progress(label);
    try {
      write(job, open_file(job.input, request_.limits, execution), execution);
    } catch (const ForeignFileError&) {
      if (!job.incidental) throw;
      ++skipped_;
    }
  }

  void write(const Conversion& job, const File& file, const Execution& execution) {
    file.read_description();  // Nothing is made for a file that cannot be read.
    WriteOptions options;
    options.compression = convert_.compression;
    options.execution = execution;
    std::error_code error;
    const bool exists =
        fs::is_regular_file(job.output, error) && fs::file_size(job.output, error) != 0;
    if (exists && !is_firkin_file(job.output)) {
      throw Error(shown(job.output) +
                  " is not a firkin file, so it is never replaced. Name another with --output.");
    }
    const bool kept = exists && !convert_.force;
    if (kept) {
      Comparison comparison(job.output);
      convert(file, comparison, options);
      if (!comparison.same())
        throw Error(shown(job.output) + " exists, and differs. Pass --force to replace it.");
    } else {
      convert(file, *create_like(job.input, job.output), options);
    }
    ++converted_;
    // The output may be a device or a pipe, and perhaps the very one that a report would go to.
    const std::uint64_t size = fs::file_size(job.output, error);
    if (error || fs::equivalent(job.output, "/dev/stdout", error)) return;
    if (request_.json) {
      return print_json({{"file", shown(job.input)},
                         {"status", kept ? "unchanged" : "converted"},
                         {"output", shown(job.output)},
                         {"file_bytes", file.size()},
                         {"output_bytes", size}});
    }
    fmt::print("{}{} -> {} ({})\n", count_, shown(job.input), shown(job.output),
               kept ? "already converted" : human_size(file.size()) + " to " + human_size(size));
    std::fflush(stdout);
  }

  static void print_json(const nlohmann::json& report) {
    fmt::print("{}\n", report.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }

  const Request& request_;
  const ConvertRequest& convert_;
  std::string count_;
  std::size_t converted_ = 0;
  std::size_t failed_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace

std::unique_ptr<Sink> create_like(const fs::path& input, const fs::path& output) {
  std::error_code error;
  if (output.has_parent_path()) fs::create_directories(output.parent_path(), error);
  if (error) throw IoError(error.value(), output.parent_path());
  const auto allowed = static_cast<mode_t>(fs::status(input, error).permissions());
  const auto restore = [](const mode_t* mask) { umask(*mask); };
  const mode_t before = umask(077);
  const std::unique_ptr<const mode_t, decltype(restore)> guard(&before, restore);
  umask(before | (~allowed & 077));
  return Sink::create(output);
}

Status run_convert(const Request& request, ConvertRequest convert) {
  // A second file that exists is an input, as when a shell's pattern gives two.
  const bool names_output = request.files.size() == 2 && !fs::exists(request.files[1]);
  const fs::path output =
      convert.output.empty() && names_output ? request.files[1] : convert.output;
  if (convert.to.empty() && (output.extension() == ".onnx" || output.extension() == ".safetensors"))
    convert.to = output.extension().native().substr(1);
  if (!convert.to.empty() && convert.to != "firkin") return run_export(request, convert);
  if (!convert.only.empty()) throw Error("--only goes with --to onnx or --to safetensors.");
  return Converter(request, convert).run();
}

}  // namespace firkin::cli
