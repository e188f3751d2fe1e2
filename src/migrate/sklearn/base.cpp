#include "migrate/sklearn/families.h"

// What any estimator may hold.

namespace firkin::migration {
namespace {

void refuse_polars(const Part& estimator) {
  if (estimator.get("_sklearn_output_config").get("transform").is("polars")) {
    estimator.refuse("it gives polars frames, which that release cannot");
  }
}

void drop_callbacks(const Part& estimator) {
  if (estimator.get("_skl_callbacks").truth()) {
    estimator.note("its callbacks were dropped, which matters only to a new fit");
  }
  if (estimator.has("_skl_callbacks")) {
    estimator.drop("_skl_callbacks _callback_fit_ctx _skl_callbacks_to_teardown");
  }
}

/// From 1.8 a request refers to its owner, which is only used in messages, and not to its name.
void name_owner(const Part& request) {
  const Part owner = request.get("owner");
  if (!owner.is_object()) return;
  const std::string name = owner.dotted_name();
  request.set("owner", name.substr(name.rfind('.') + 1));
}

}  // namespace

void base_steps(Steps& steps) {
  steps.at({1, 4}, Steps::kEveryEstimator).down(refuse_polars);
  steps.at({1, 4}, "MetadataRequest")
      .up([](const Part& request) { request.set_default("owner", request["fit"]["owner"]); })
      .drops_going_down("owner");
  steps.at({1, 8}, "MetadataRequest MethodMetadataRequest").down(name_owner);
  steps.at({1, 9}, Steps::kEveryEstimator).down(drop_callbacks);
}

}  // namespace firkin::migration
