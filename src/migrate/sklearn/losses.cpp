#include "migrate/sklearn/losses.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "migrate/sklearn/families.h"

namespace firkin::migration {
namespace {

struct Range {
  double low;
  double high;
  bool with_low = false;
  bool with_high = false;
};

constexpr Range kAll{-HUGE_VAL, HUGE_VAL};
constexpr Range kPositive{0, HUGE_VAL};
constexpr Range kNotNegative{0, HUGE_VAL, true};
constexpr Range kOpenUnit{0, 1};
constexpr Range kClosedUnit{0, 1, true, true};

struct LossKind {
  std::string_view name;
  std::string_view link;
  Range targets;
  Range predictions;
  bool approximates_hessian = false;
};

constexpr std::array<LossKind, 8> kLosses{{
    {"HalfSquaredError", "IdentityLink", kAll, kAll},
    {"AbsoluteError", "IdentityLink", kAll, kAll, true},
    {"PinballLoss", "IdentityLink", kAll, kAll, true},
    {"HuberLoss", "IdentityLink", kAll, kAll, true},
    {"HalfPoissonLoss", "LogLink", kNotNegative, kPositive},
    {"HalfBinomialLoss", "LogitLink", kClosedUnit, kOpenUnit},
    {"ExponentialLoss", "HalfLogitLink", kClosedUnit, kOpenUnit},
    {"HalfMultinomialLoss", "MultinomialLogit", kNotNegative, kOpenUnit},
}};

Part make_interval(const Maker& make, const Range& range) {
  return make.object("sklearn._loss.link", "Interval",
                     {{"low", range.low},
                      {"high", range.high},
                      {"low_inclusive", range.with_low},
                      {"high_inclusive", range.with_high}});
}

/// A loss of gradient boosting before 1.4 may have the name of one of these.
Edit for_compiled(Edit edit) {
  return [edit = std::move(edit)](const Part& loss) {
    if (loss.has("closs")) edit(loss);
  };
}

}  // namespace

Part make_loss(const Maker& make, std::string_view name, double parameter) {
  const auto kind = std::ranges::find(kLosses, name, &LossKind::name);
  if (kind == kLosses.end()) throw std::logic_error("no loss " + std::string(name));
  std::vector<Given> compiled_with;
  // Huber's width is worked out anew for each stage of a fit.
  if (name == "HuberLoss") compiled_with.emplace_back(0.5);
  if (name == "PinballLoss") compiled_with.emplace_back(parameter);
  Part loss = make.object(
      "sklearn._loss.loss", name,
      {{"closs", make.call("sklearn._loss._loss", "Cy" + std::string(name), compiled_with)},
       {"link", make.object("sklearn._loss.link", kind->link, {})},
       {"approx_hessian", kind->approximates_hessian},
       {"constant_hessian", false},
       {"n_classes", none},
       {"interval_y_true", make_interval(make, kind->targets)},
       {"interval_y_pred", make_interval(make, kind->predictions)}});
  if (name == "HuberLoss") loss.set("quantile", parameter);
  if (kind->targets.with_high) loss.set("n_classes", 2);
  if (name == "HalfMultinomialLoss") loss.set("n_classes", static_cast<std::int64_t>(parameter));
  return loss;
}

void loss_steps(Steps& steps) {
  steps
      .at({1, 9},
          "AbsoluteError ExponentialLoss HalfBinomialLoss HalfGammaLoss HalfMultinomialLoss "
          "HalfPoissonLoss HalfSquaredError HalfTweedieLoss HalfTweedieLossIdentity HuberLoss "
          "PinballLoss")
      .up(for_compiled([](const Part& loss) {
        loss.set_default("xp", none);
        loss.set_default("device", none);
      }))
      .drops_going_down("xp device");
  steps.at({1, 9}, "HalfMultinomialLoss")
      .adds_for_fit("class_indexing_offsets", none)
      .adds_for_fit("y_true_int", none)
      .adds_for_fit("y_true_one_hot", none);
}

}  // namespace firkin::migration
