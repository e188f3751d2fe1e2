#pragma once
#include "models/boosters/lightgbm_model.h"
#include "models/boosters/xgboost_model.h"
#include "page/parts.h"

namespace firkin::page {

/// Each is null unless the part is that library's booster. They throw as the views do.
std::unique_ptr<XgboostModel> xgboost_in(const Part& part);
std::unique_ptr<LightgbmModel> lightgbm_in(const Part& part);

/// The part with the names that its booster has for its features.
Part named_by(const XgboostModel& model, Part part);
Part named_by(const LightgbmModel& model, Part part);

}  // namespace firkin::page
