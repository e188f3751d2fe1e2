#include "page/boosters.h"

#include "graph/byte_io.h"
#include "graph/describe.h"
#include "graph/text.h"

namespace firkin::page {
namespace {

std::string_view blob_of(const Value& blob) {
  blob.ledger().charge(blob.text().size());
  return blob.text();
}

bool is_booster_of(const Part& part, std::string_view package) {
  return part.value.class_name() == "Booster" &&
         maker_name(part.value.graph(), part.value.id()).starts_with(package);
}

}  // namespace

std::unique_ptr<XgboostModel> xgboost_in(const Part& part) {
  if (!is_booster_of(part, "xgboost.")) return nullptr;
  return std::make_unique<XgboostModel>(as_bytes(blob_of(part.value["snapshot"])));
}

std::unique_ptr<LightgbmModel> lightgbm_in(const Part& part) {
  if (!is_booster_of(part, "lightgbm.")) return nullptr;
  const auto text = part.value.find("_handle");
  return std::make_unique<LightgbmModel>(blob_of(text ? *text : part.value["handle"]));
}

Part named_by(const XgboostModel& model, Part part) {
  const UbjsonValue* names = model.document().at("Model").at("learner").find("feature_names");
  if (names == nullptr || names->size() == 0) return part;
  part.features.clear();
  for (const UbjsonValue& name : names->items())
    part.features.push_back(printable(name.string(), 40));
  return part;
}

Part named_by(const LightgbmModel& model, Part part) {
  // It makes such names up where it was given none.
  if (model.feature_names().empty() || model.feature_names()[0] == "Column_0") return part;
  part.features.clear();
  for (const std::string_view name : model.feature_names())
    part.features.push_back(printable(name, 40));
  return part;
}

}  // namespace firkin::page
