#include <fmt/core.h>
#include <sys/stat.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/python.h"
#include "firkin/signature.h"
#include "format/foreign.h"
#include "graph/text.h"
#include "predict/replay/replay.h"

namespace firkin::cli {
namespace {

using Json = nlohmann::json;

/// What can be known of a file without Python.
struct Soundness {
  std::string damage;
  Signature signature;
  bool has_sample = false;
  bool has_checksums = true;
};

/// A file that is not firkin's at all cannot be verified, so that is thrown.
Soundness examine(const std::shared_ptr<Source>& source, const Limits& limits,
                  const Signers& signers) {
  Soundness found;
  try {
    const File file(source, {limits, show_progress("")});
    found.signature = verify(file, signers);
    found.has_sample = file.has_sample();
    found.has_checksums = file.format_version() != 0;
  } catch (const ForeignFileError&) {
    throw;
  } catch (const SignatureError& error) {
    found.signature.status = Signature::Status::Broken;
    found.damage = error.what();
  } catch (const CorruptFileError& error) {
    found.damage = error.what();
  }
  return found;
}

Json unchecked(const std::string& why) {
  return {{"status", "unchecked"}, {"detail", "unchecked: " + why}, {"passed", true}};
}

/// Python reads the very bytes that were examined if they came from a pipe or a URL, and else the
/// path.
Json replay_in_python(const std::string& path, const Source& source, const Request& request,
                      const VerifyRequest& options) {
  struct stat status{};
  const bool by_path = path != "-" && !is_url(path) && !path.starts_with("/dev/") &&
                       !path.starts_with("/proc/") && stat(path.c_str(), &status) == 0 &&
                       S_ISREG(status.st_mode);
  auto arguments = loading_arguments(by_path ? path : "-", request.limits, options.trust);
  arguments.insert(
      arguments.begin(),
      options.sandbox ? fmt::format("{} {}", options.seconds, options.memory_bytes) : "");

  const std::string python = find_python();
  std::fflush(stdout);
  fmt::print(stderr, "Handing over to Python ({}) to replay the stored predictions.\n",
             printable(python, SIZE_MAX));
  const auto answer =
      run_python(python, "_commands.verify", arguments, by_path ? nullptr : &source);
  if (!answer && options.sandbox)
    throw Error("--sandbox needs a Python that has firkin; name one in FIRKIN_PYTHON.");
  if (!answer) {
    return unchecked(
        "replaying needs a Python that has firkin and the model's libraries; name one in "
        "FIRKIN_PYTHON");
  }
  Json result = Json::parse(*answer, nullptr, false);
  if (result.contains("error")) throw Error(result["error"].get<std::string>());
  if (!result.contains("passed")) throw Error(printable(python, SIZE_MAX) + " gave no result.");
  result["replayed"] = options.sandbox ? "sandbox" : "python";
  return result;
}

Json replay(const std::string& path, const std::shared_ptr<Source>& source, const Request& request,
            const VerifyRequest& options) {
  const auto found = options.in_python || options.sandbox
                         ? std::nullopt
                         : predict::replay_all(File(source, {request.limits, {}}));
  if (!found) return replay_in_python(path, *source, request, options);
  const char* status = predict::kAgreementNames[static_cast<std::size_t>(found->status)];
  return {{"status", status},
          {"detail", fmt::format("{}: {}", status, found->detail)},
          {"difference", std::isfinite(found->difference) ? Json(found->difference) : Json()},
          {"passed", found->status != predict::Agreement::Different},
          {"replayed", "native"}};
}

}  // namespace

Status run_verify(const Request& request, const VerifyRequest& options) {
  const Signers signers = Signers::of_user(read_trust(options.trust));
  return for_each_file(request, [&](const std::string& path) {
    const auto source = open_source(path);
    const Soundness found = examine(source, request.limits, signers);
    const bool intact = found.damage.empty();
    Json report = !intact             ? unchecked("the file is damaged")
                  : !found.has_sample ? unchecked("the file has no sample rows")
                  : options.no_replay ? unchecked("--no-replay was given")
                                      : replay(path, source, request, options);
    // A gate that passed a file with no rows would pass any upload.
    const bool passed =
        intact && report["passed"] == true && !(options.sandbox && report["status"] == "unchecked");
    const std::string name = shown_place(path);
    if (request.json) {
      const std::string signer = found.signature.signer();
      const bool known = intact || found.signature.status == Signature::Status::Broken;
      report.erase("passed");
      report.update({{"file", name},
                     {"intact", intact},
                     {"signature", known ? Json(found.signature.status_name()) : Json()},
                     {"signer", signer.empty() ? Json() : Json(signer)}});
      if (!intact) report["error"] = found.damage;
      fmt::print("{}\n", report.dump(-1, ' ', true));
    } else if (intact) {
      fmt::print("{}: {}{}\n", name, passed ? "ok, " : "",
                 found.has_checksums ? "every checksum matches"
                                     : "it parses, and passes any checksums that it has");
      if (!found.signature.text().empty()) fmt::print("  {}\n", found.signature.text());
      fmt::print("  Predictions are {}\n", report["detail"].get<std::string>());
      if (report.value("replayed", "") == "native")
        fmt::print(
            "  They were replayed natively. To replay with the installed libraries, pass "
            "--python.\n");
    } else {
      fmt::print("{}: {}\n", name, found.damage);
    }
    return passed ? kFine : kFound;
  });
}

}  // namespace firkin::cli
