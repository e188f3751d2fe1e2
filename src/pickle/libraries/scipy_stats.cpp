#include <algorithm>

#include "pickle/libraries/libraries.h"

namespace firkin::pickle {
namespace {

/// A list of numbers that scipy had not yet made into an array.
NodeId as_array(const Form& values) {
  if (!values.is_list()) return values;
  const auto items = values.items();
  if (std::ranges::all_of(items, [](const Form& item) { return item.is(Kind::Int); })) {
    std::vector<std::int64_t> integers(items.size());
    std::ranges::transform(items, integers.begin(), &Form::integer);
    return add_numbers(values.draft(), "<i8", integers);
  }
  std::vector<double> reals(items.size());
  std::ranges::transform(items, reals.begin(), &Form::number);
  return add_numbers(values.draft(), "<f8", reals);
}

/// Up to scipy 1.5 the state is the constructor's arguments and a generator of random numbers.
Attributes generator_attributes(const Form& saved) {
  if (saved.is(Kind::Dict)) {
    Attributes state(saved);
    const Attributes arguments(state.take("_ctor_param"));
    state.set("longname", arguments.get("longname"));
    state.set("seed", arguments.get("seed"));
    return state;
  }
  const auto parts = saved.items(2, 2);
  Attributes state(parts[0]);
  state.set("_random_state", parts[1]);
  if (state.has("histogram")) unknown_form();
  state.rename("momtype", "moment_type");
  if (const Form values = state.take_or("values"); !values.is_none()) {
    state.set("xk", as_array(values.items(2, 2)[0]));
    state.set("pk", as_array(values.items(2, 2)[1]));
  }
  return state;
}

/// The pickle holds source that scipy would run, and `shapes`, from which it would make more. Both
/// are dropped, and the installed generator's are used.
void generator(const Form& value) {
  const std::string type = value.class_name();
  if (!type.ends_with("_gen") && type != "rv_histogram" && type != "rv_sample") unknown_form();
  Attributes state = generator_attributes(value.only_state());
  const bool is_continuous = state.has("xtol");
  Draft::Fields fields{{"shapes", kNone}, {"random_state", state.take("_random_state")}};
  const auto move = [&](std::string_view names) {
    for (const auto name : split_words(names)) fields.emplace_back(name, state.take(name));
  };
  move("name longname seed a b badvalue");
  move(is_continuous ? "xtol moment_type" : "moment_tol inc");
  if (type == "rv_sample") move("xk pk");
  state.drop(
      "__doc__ _parse_arg_template _rvs_size_warned _rvs_uses_size_attribute _stats_has_moments "
      "extradoc numargs qvals shapes vecentropy");
  const char* via = is_continuous         ? "scipy_stats.continuous"
                    : type == "rv_sample" ? "scipy_stats.sample"
                                          : "scipy_stats.discrete";
  value.draft().adapt(value, value.callee(), via, fields, state.dict_or_none());
}

/// Until scipy 1.9 one class served for both kinds. It now has neither `pdf` nor `pmf`.
void frozen(const Form& value) {
  const Form source = Attributes(value.only_state()).get("dist");
  const bool is_continuous = source.is_adapted("scipy_stats.continuous");
  if (!is_continuous && !source.is_adapted("scipy_stats.discrete") &&
      !source.is_adapted("scipy_stats.sample")) {
    unknown_form();
  }
  Draft& draft = value.draft();
  draft.remake(value, How::New,
               draft.global("scipy.stats._distn_infrastructure",
                            is_continuous ? "rv_continuous_frozen" : "rv_discrete_frozen"));
}

/// scipy 1.10 put the covariance and its factors into an object.
void frozen_normal(const Form& value) {
  Draft& draft = value.draft();
  Attributes state(value.only_state());
  const auto factors = state.take_any("cov_info");
  if (!factors) return;
  const Attributes found(factors->only_state());
  const Form size = state.get("dim");
  // Outside a singular one's support, the density was not always zero.
  if (found.get("rank").integer() != size.integer()) unknown_form();
  const NodeId covariance =
      draft.object(How::New, draft.global("scipy.stats._covariance", "CovViaPSD"));
  draft.graph().set_child(covariance, ObjectNode::kState,
                          draft.dict({{"_LP", found.get("U")},
                                      {"_log_pdet", found.get("log_pdet")},
                                      {"_rank", size},
                                      {"_covariance", state.take("cov")},
                                      {"_shape", draft.tuple({size, size})},
                                      {"_psd", *factors},
                                      {"_allow_singular", kFalse}}));
  state.set("cov_object", covariance);
  state.set_default("allow_singular", kFalse);
  state.set_default("maxpts",
                    value.add_int(1'000'000 * std::min<std::int64_t>(size.integer(), INT32_MAX)));
  for (const auto name : {"abseps", "releps"})
    state.set_default(name, draft.graph().add_float(1e-5));
  state.store_in(value);
}

void multivariate_generator(const Form& value) {
  if (!value.class_name().ends_with("_gen")) unknown_form();
  Attributes state(value.only_state());
  const Form source = state.take("_random_state");
  state.drop("__doc__");
  value.draft().adapt(value, value.callee(), "scipy_stats.multivariate", {{"random_state", source}},
                      state.dict_or_none());
}

void kernel_density(const Form& value) {
  Attributes state(value.only_state());
  // Before scipy 1.10 it held inverses instead of factors. The adapter works out what it lacks.
  state.drop("_data_inv_cov _norm_factor inv_cov");
  for (const auto name : {"_weights", "cho_cov", "log_det", "_data_cho_cov"})
    state.set_default(name, kNone);
  Draft::Fields fields;
  for (const auto name : split_words("dataset d n _weights factor covariance cho_cov log_det "
                                     "_data_covariance _data_cho_cov")) {
    fields.emplace_back(name, state.take(name));
  }
  // A rule that was chosen by name is one of its own methods.
  NodeId bandwidth = kNone;
  if (const auto rule = state.take_any("covariance_factor")) {
    const bool is_scott = rule->is_a("scipy", "gaussian_kde.scotts_factor");
    if (!is_scott && !rule->is_a("scipy", "gaussian_kde.silverman_factor")) unknown_form();
    bandwidth = value.add_text(is_scott ? "scott" : "silverman");
  }
  fields.emplace_back("bandwidth", bandwidth);
  value.draft().adapt(value, value.callee(), "scipy_stats.kernel_density", fields,
                      state.dict_or_none());
}

}  // namespace

void add_scipy_stats(Table& table) {
  constexpr std::string_view kContinuous = "scipy.stats._continuous_distns";
  table.move(kContinuous, "gilbrat_gen", kContinuous, "gibrat_gen");
  table.move(kContinuous, "trapz_gen", kContinuous, "trapezoid_gen");
  table.move(kContinuous, "skew_norm_gen", kContinuous, "skewnorm_gen");
  table.move("scipy.stats.kde", "", "scipy.stats._kde");
  table.move("scipy.stats.stats", "rankdata zscore", "scipy.stats._stats_py");
  table.rule<generator>("scipy.stats._continuous_distns scipy.stats._discrete_distns", "");
  table.rule<generator>("scipy.stats._levy_stable", "levy_stable_gen");
  table.rule<generator>("scipy.stats._distn_infrastructure", "rv_sample");
  table.taken_in("numpy numpy.lib.function_base numpy.lib._function_base_impl", "vectorize");
  table.rule<frozen>("scipy.stats._distn_infrastructure", "rv_frozen");
  table.rule<multivariate_generator>("scipy.stats._multivariate", "");
  table.rule<frozen_normal>("scipy.stats._multivariate", "multivariate_normal_frozen");
  table.rule<kernel_density>("scipy.stats._kde", "gaussian_kde");
}

}  // namespace firkin::pickle
