#include "models/svm.h"

#include "models/elements.h"

namespace firkin {
namespace {

/// Whether libsvm is handed a matrix of kernel values, in which it looks up each support vector.
bool is_precomputed(const Value& kernel) {
  if (kernel.kind() == Kind::Str) return kernel.is_text("precomputed");
  if (kernel.kind() != Kind::Scalar) return true;
  // A numpy string, as a search over an array of kernels leaves behind.
  constexpr std::u32string_view kName = U"precomputed";
  return kernel.graph().text(kernel.graph().child(kernel.id(), 1)) ==
         as_text(std::as_bytes(std::span(kName)));
}

void expect_sparse_shape(const Value& matrix, std::int64_t rows, std::int64_t columns) {
  if (!matrix.class_name().starts_with("csr_")) matrix.unexpected("a CSR matrix");
  const Value shape = matrix["_shape"];
  if (shape.item(0).integer() != rows || shape.item(1).integer() != columns) {
    invalid("{} is not {} by {}", matrix.name(), rows, columns);
  }
}

}  // namespace

SvmView::SvmView(const Value& estimator)
    : classes_(estimator["_n_support"].shape(1)[0]), vectors_(estimator["support_"].shape(1)[0]) {
  // libsvm counts the pairs of classes in an int.
  constexpr std::int64_t kMostClasses = 46'340;
  if (classes_ < 2 || classes_ > kMostClasses) invalid("it has {} classes", classes_);
  check_class_sizes(estimator);
  estimator["_intercept_"].expect_shape({classes_ * (classes_ - 1) / 2});
  Integers(estimator["support_"]).expect_within(0, estimator["shape_fit_"].item(0).integer());
  const bool sparse = estimator["_sparse"].integer() != 0;
  if (sparse) {
    check_sparse(estimator);
  } else {
    check_dense(estimator);
  }
  check_probabilities(estimator, sparse);
}

void SvmView::check_class_sizes(const Value& estimator) const {
  if (!estimator.class_name().ends_with("SVC")) return estimator["_n_support"].expect_shape({2});
  const Integers sizes(estimator["_n_support"]);
  sizes.expect_within(0, vectors_ + 1);
  std::int64_t total = 0;
  for (std::int64_t i = 0; i < classes_; ++i) total += sizes[i];
  if (total != vectors_)
    invalid("its classes have {} support vectors in all, but it has {}", total, vectors_);
  estimator["classes_"].expect_shape({classes_});
}

void SvmView::check_dense(const Value& estimator) const {
  estimator["_dual_coef_"].expect_shape({classes_ - 1, vectors_});
  const Value kernel = estimator["kernel"];
  if (!is_precomputed(kernel)) {
    return estimator["support_vectors_"].expect_shape(
        {vectors_, estimator["n_features_in_"].integer()});
  }
  if (kernel.kind() == Kind::Str || kernel.kind() == Kind::Scalar) return;
  // The kernel gives one column for each of these rows.
  const Value rows = estimator["_BaseLibSVM__Xfit"];
  const std::int64_t count = rows.is_array() ? (rows.shape().empty() ? 0 : rows.shape()[0])
                             : rows.kind() == Kind::Object
                                 ? rows["_shape"].item(0).integer()
                                 : static_cast<std::int64_t>(rows.item_count());
  if (count != estimator["shape_fit_"].item(0).integer())
    invalid("it keeps {} training rows, not all that it saw", count);
}

void SvmView::check_sparse(const Value& estimator) const {
  if (is_precomputed(estimator["kernel"]))
    invalid("it is sparse, and yet its kernel is precomputed");
  expect_sparse_shape(estimator["support_vectors_"], vectors_,
                      estimator["n_features_in_"].integer());
  // libsvm takes the stored values for the whole matrix.
  const Value coefficients = estimator["_dual_coef_"];
  if (vectors_ > 0) expect_sparse_shape(coefficients, classes_ - 1, vectors_);
  coefficients["data"].expect_shape({(classes_ - 1) * vectors_});
}

void SvmView::check_probabilities(const Value& estimator, bool sparse) const {
  const auto effective = estimator.find("_effective_probability");
  const Value wanted = effective ? *effective : estimator["probability"];
  const bool passed = estimator["_probA"].size() != 0 || (sparse && wanted.integer() != 0);
  const std::int64_t pairs = passed ? classes_ * (classes_ - 1) / 2 : 0;
  estimator["_probA"].expect_shape({pairs});
  estimator["_probB"].expect_shape({pairs});
}

}  // namespace firkin
