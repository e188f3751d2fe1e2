#include "firkin/page.h"

#include <algorithm>

#include "firkin/code_listing.h"
#include "firkin/inspect.h"
#include "firkin/version.h"
#include "format/description.h"
#include "graph/text.h"
#include "models/budget.h"
#include "page/parts.h"
#include "report/provenance.h"

namespace firkin {
namespace {

using namespace page;
using Json = nlohmann::json;

constexpr std::size_t kMostFacts = 500, kMostFigures = 12;

/// The model as a load would see it, or as it was written if a load would refuse it.
struct Judged {
  Judged(const File& file, const Signers& signers) {
    file.verify();
    MigrateOptions migration;
    migration.will_replay = file.has_sample();
    try {
      signed_plan.emplace(audit_signed(file, {}, signers, migration, false));
    } catch (const IncompatibleError& error) {
      refusal = error.what();
    } catch (const CorruptFileError& error) {
      refusal = error.what();
    }
    if (!signed_plan) written = file.read_graph();
  }

  const Graph& graph() const { return signed_plan ? signed_plan->plan.graph() : written; }

  std::optional<SignedPlan> signed_plan;
  std::string refusal;
  Graph written;
};

Html audit_of(const Judged& judged) {
  if (!judged.signed_plan)
    return html("<p class=bad>It cannot be loaded.</p><p>{}</p>", printable(judged.refusal, 1000));
  const auto& [plan, signature] = *judged.signed_plan;
  Html all = plan.needs().empty()
                 ? html("<p class=good>Safe: it loads with no trust.</p>")
                 : html("<p class=bad>It loads only with trust, in these or in its signer.</p>");
  Facts needs;
  for (const Need& need : plan.needs()) {
    if (needs.size() < kMostFacts)
      needs.emplace_back(printable(need.name), fmt::format("at {}: {}", need.path, need.reason));
  }
  all += table_of(needs);
  return all +=
         html("<p>{}</p>", signature.text().empty() ? "It is not signed." : signature.text());
}

Facts facts_in(const Json& object) {
  Facts facts;
  if (!object.is_object()) return facts;
  for (const auto& each : object.items()) {
    const Json& value = each.value();
    if (facts.size() == kMostFacts) break;
    facts.emplace_back(
        printable(each.key()),
        printable(value.is_string() ? value.get<std::string>() : value.dump(), 2000));
  }
  return facts;
}

Html grid(const Html& figures) {
  return figures.empty() ? figures : html("<div class=grid>{}</div>", figures);
}

Html origin_of(Json description, const Provenance& provenance) {
  Json& environment = description["environment"];
  drop_repeated_versions(environment);
  Json plain = Json::object();
  for (const auto& each : environment.items()) {
    if (each.value().is_string()) plain[each.key()] = each.value();
  }
  Html all = figure("Saved with", table_of(facts_in(plain)));
  for (const auto& [key, caption] :
       {std::pair("packages", "Packages"), std::pair("requirements", "Their dependencies"),
        std::pair("unindexed", "From no public index"), std::pair("inferred", "Inferred")})
    all += figure(caption, table_of(facts_in(environment[key])));
  if (environment["conda"].is_object())
    all += figure("conda builds", table_of(facts_in(environment["conda"]["packages"])));
  all += figure("Training", table_of(provenance.facts));
  return grid(all += figure("Metadata", table_of(facts_in(description["metadata"]))));
}

Html scores_of(const Provenance& provenance) {
  Html all;
  for (std::size_t i = 0; i < std::min(provenance.scores.size(), kMostFacts); ++i) {
    const auto& [name, folds] = provenance.scores[i];
    std::vector<Bar> bars;
    for (std::size_t fold = 0; fold < std::min<std::size_t>(folds.size(), 20); ++fold)
      bars.push_back({fmt::format("fold {}", fold + 1), folds[fold]});
    all += figure(
        name, html("<p>{}</p>{}", summary_of(folds), folds.size() > 1 ? bar_chart(bars) : Html()));
  }
  return grid(all);
}

Html figures_of(const std::vector<Part>& parts, Html (*draw)(const Part&)) {
  Html all;
  std::size_t count = 0;
  for (const Part& part : parts) {
    Html drawn;
    if (!part.is_member && count < kMostFigures) attempt([&] { drawn = draw(part); });
    count += drawn.empty() ? 0 : 1;
    all += figure(part.caption(), drawn);
  }
  return all;
}

Html code_of(const Graph& graph, const Limits& limits, const Provenance& provenance) {
  Html all;
  for (const auto& [module, text] : list_code(graph, limits).modules) {
    all +=
        html("<details open><summary>{}</summary><pre>{}</pre></details>", printable(module), text);
  }
  if (provenance.script.empty()) return all;
  return all += html(
             "<details><summary>The training script, which a load never runs</summary>"
             "<pre>{}</pre></details>",
             provenance.script);
}

Html sizes_of(const File& file, const Graph& graph) {
  std::vector<Bar> bars;
  for (const File::Part& part : file.parts()) {
    const std::string from =
        part.decoded_bytes == part.stored_bytes ? "" : " from " + human_size(part.decoded_bytes);
    bars.push_back({part.purpose, static_cast<double>(part.stored_bytes),
                    human_size(part.stored_bytes) + from});
  }
  std::ranges::stable_sort(bars, std::greater(), &Bar::value);
  Html all = figure("In the file", bar_chart(bars));
  return all += figure("In the model, uncompressed", sizes_by_path(graph));
}

Html weights_of(const Value& model) {
  try {
    return histograms(model);
  } catch (const LimitError& error) {
    return html("<p class=faint>Not drawn: {}</p>", error.what());
  }
}

}  // namespace

std::string model_page(const File& file, const Signers& signers, std::string_view title) {
  Json description = parse_description(file.read_description());
  const Provenance provenance(description["environment"]["provenance"]);
  const Judged judged(file, signers);
  const Graph& graph = judged.graph();
  Ledger ledger(add_arrays_to(ledger_budget(file.limits()), graph));
  const Value model(graph, graph.root(), ledger);

  std::vector<Part> parts;
  Html body = section("audit", "Audit", audit_of(judged));
  body += section("model", "Model", diagram(model, parts));
  body += section("scores", "Scores, as its author gives them", scores_of(provenance));
  body += section("importances", "Feature importances", grid(figures_of(parts, importances)));
  body += section("coefficients", "Coefficients", grid(figures_of(parts, coefficients)));
  body += section("support", "Support vectors", grid(figures_of(parts, support_vectors)));
  body += section("trees", "Trees", figures_of(parts, trees));
  body += section("weights", "Weights", weights_of(model));
  body += section("code", "Stored code", code_of(graph, file.limits(), provenance));
  body += section("provenance", "Provenance", origin_of(description, provenance));
  body += section("bytes", "Where the bytes go", sizes_of(file, graph));
  body += section("structure", "Structure",
                  html("<details><summary>As <code>firkin inspect</code> shows it</summary>"
                       "<pre>{}</pre></details>",
                       outline(graph)));

  const std::string name = printable(title.empty() ? "model" : title);
  // Should any text ever escape being escaped, the policy still lets nothing run or be fetched.
  return fmt::format(
      "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
      "style-src 'unsafe-inline'; form-action 'none'; base-uri 'none'\">\n"
      "<meta name=viewport content=\"width=device-width\">\n<style>{}</style>\n{}</html>\n",
      kStyle,
      html("<title>{0}</title>\n<h1>{0}</h1><p class=faint>{1}, read by firkin {2}. {3}</p>\n{4}",
           name, human_size(file.size()), version(),
           file.has_sample() ? "It has sample rows, for firkin verify to replay."
                             : "It has no sample rows, so its answers cannot be verified.",
           body)
          .markup());
}

}  // namespace firkin
