#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "firkin/error.h"
#include "graph/byte_io.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

void print_json(const std::string& name, const std::vector<Need>& needs,
                const Signature& signature) {
  const std::string signer = signature.signer();
  nlohmann::json report{{"file", name},
                        {"signature", signature.status_name()},
                        {"signer", signer.empty() ? nlohmann::json() : nlohmann::json(signer)},
                        {"safe", needs.empty()},
                        {"needs", nlohmann::json::array()},
                        {"findings", nlohmann::json::array()}};
  for (const Need& need : needs) {
    report["needs"].push_back(need.name);
    report["findings"].push_back(
        {{"name", need.name}, {"path", need.path}, {"reason", need.reason}, {"uses", need.uses}});
  }
  fmt::print("{}\n", report.dump(-1, ' ', true));
}

void write_draft(const std::string& path, const std::vector<Need>& needs) {
  const auto sink = Sink::create(path);
  sink->write(as_bytes(draft_trust_file(needs)));
  sink->commit();
  fmt::print(stderr, "Wrote {}. Review it before you use it.\n", printable(path, SIZE_MAX));
}

}  // namespace

Trust read_trust(const TrustRequest& given) {
  Trust trust(given.names.begin(), given.names.end());
  if (given.trust_file.empty()) return trust;
  const auto source = Source::open(given.trust_file);
  const Memory text = Memory::allocate(source->size());
  source->read(0, text.bytes);
  try {
    trust.merge(parse_trust_file(as_text(text.bytes)));
  } catch (Error& error) {
    error.set_file(printable(given.trust_file, SIZE_MAX));
    throw;
  }
  return trust;
}

Status run_audit(const Request& request, const AuditRequest& options) {
  if (std::filesystem::is_regular_file(options.write_trust)) {
    throw Error(
        printable(options.write_trust, SIZE_MAX) +
        " exists, and a draft must not replace a file that you reviewed. Give another name.");
  }
  const Trust trust = read_trust(options.trust);
  const Signers signers = Signers::of_user(trust);
  // A trust file is drafted for those who do not have the key.
  const bool may_vouch = !options.ignore_signature && options.write_trust.empty();
  std::vector<Need> all_needs;
  Trust drafted;
  const Status status = for_each_file(request, [&](const std::string& path) {
    const auto [plan, signature] =
        audit_signed(open_file(path, request.limits), trust, signers, {}, may_vouch);
    const std::vector<Need>& needs = plan.needs();
    const std::string name = shown_place(path);
    if (request.json) {
      print_json(name, needs, signature);
    } else if (needs.empty()) {
      fmt::print("{}: safe: it loads with {}\n", name,
                 may_vouch && signature.grants() ? "no further trust"
                 : trust.empty()                 ? "no trust"
                                                 : "the trust given");
    } else {
      fmt::print("{}: not safe to load without trust. {}\n", name, describe_needs(needs));
    }
    if (!request.json && !signature.text().empty()) fmt::print("{}\n", signature.text());
    for (const Need& need : needs) {
      if (drafted.insert(need.name).second) all_needs.push_back(need);
    }
    return needs.empty() ? kFine : kFound;
  });
  if (!options.write_trust.empty() && status != kUnusable)
    write_draft(options.write_trust, all_needs);
  return status;
}

}  // namespace firkin::cli
