#include "firkin/predictor.h"

#include "graph/text.h"
#include "predict/lowered.h"
#include "predict/matching.h"
#include "predict/replay/replay.h"

namespace firkin {
namespace {

std::shared_ptr<const LoweredModel> lower(const File& file, const PredictorOptions& options) {
  const bool replays = options.verify && file.has_sample();
  auto model = std::make_shared<const LoweredModel>(file, options.only, replays);
  if (!replays) return model;
  const predict::Replay found = predict::replay(file, options.only, *model);
  if (found.status == predict::Agreement::Different) {
    throw PredictionMismatchError(fmt::format(
        "the native model does not give the answers that were saved with it: {}. Load it in Python "
        "with firkin.load, or to use it as it is, pass verify=False or --no-verify.",
        found.detail));
  }
  // An unknown release was let through only because a replay was to follow.
  if (found.status == predict::Agreement::Unchecked && model->is_beyond_known)
    return std::make_shared<const LoweredModel>(file, options.only, false);
  return model;
}

}  // namespace

Predictor::Predictor(const File& file, const PredictorOptions& options)
    : model_(lower(file, options)) {}

Predictor::Predictor(const std::string& path, const PredictorOptions& options) {
  try {
    model_ = lower(File(Source::open(path)), options);
  } catch (Error& error) {
    error.set_file(printable(path, SIZE_MAX));
    throw;
  }
}

bool Predictor::has(Method method) const { return model_->has(method); }

Table Predictor::run(Method method, const Rows& rows, const Execution& execution) const {
  return model_->run(method, rows, execution);
}

const std::vector<Labels>& Predictor::classes() const { return model_->step.classes; }

std::optional<std::size_t> Predictor::features() const { return model_->step.inputs.width; }

const std::vector<std::string>& Predictor::feature_names() const {
  return model_->step.inputs.names;
}

std::vector<std::optional<std::size_t>> Predictor::match(
    const std::vector<std::string>& names) const {
  return predict::match_names(model_->step.inputs, names);
}

bool Predictor::takes_documents() const { return model_->step.inputs.documents; }

bool Predictor::is_category(std::string_view text) const { return model_->words.contains(text); }

bool Predictor::couples_rows() const { return model_->couples_rows; }

}  // namespace firkin
