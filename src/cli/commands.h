#pragma once
#include <functional>
#include <string>
#include <vector>

#include "cli/places.h"
#include "firkin/file.h"
#include "firkin/inspect.h"

namespace firkin::cli {

/// The process's exit status. A higher one wins when several files are given.
enum Status : int { kFine = 0, kFound = 1, kUnusable = 2 };

/// What every command takes.
struct Request {
  std::vector<std::string> files;
  bool json = false;
  Limits limits;
};

struct TrustRequest {
  std::vector<std::string> names;
  std::string trust_file;
};

struct AuditRequest {
  TrustRequest trust;
  std::string write_trust;
  bool ignore_signature = false;
};

struct VerifyRequest {
  TrustRequest trust;
  bool no_replay = false;
  bool in_python = false;
  bool sandbox = false;
  /// Of the sandbox. 0 stands for the default.
  double seconds = 0;
  std::uint64_t memory_bytes = 0;
};

struct InspectRequest {
  OutlineOptions outline;
  bool html = false;
  std::string output = "-";
};

struct EnvRequest {
  std::string format = "requirements";
  bool check = false;
};

Status run_inspect(const Request& request, const InspectRequest& options);
Status run_env(const Request& request, const EnvRequest& options);
/// Prints the training script.
Status run_script(const Request& request);
Status run_audit(const Request& request, const AuditRequest& audit);
/// Prints the stored code, or writes it into `folder` if that is not empty.
Status run_code(const Request& request, const std::string& folder);
/// The request has two files.
Status run_diff(const Request& request, bool all);
Status run_verify(const Request& request, const VerifyRequest& options);

Trust read_trust(const TrustRequest& given);

/// Opens a place. Long reads show their progress on a terminal.
File open_file(const std::string& path, const Limits& limits);

/// Runs `command` on each file. A file that fails is reported on stderr, and the rest still run.
Status for_each_file(const Request& request,
                     const std::function<Status(const std::string&)>& command);

}  // namespace firkin::cli
