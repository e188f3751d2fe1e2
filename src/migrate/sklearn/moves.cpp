#include "migrate/sklearn/moves.h"

#include <algorithm>
#include <array>

namespace firkin::migration {
namespace {

/// 0.22 put an underscore before these modules of each package.
constexpr std::pair<std::string_view, std::string_view> kMadePrivate[]{
    {"cluster", "birch bicluster mean_shift spectral"},
    {"covariance", "elliptic_envelope robust_covariance"},
    {"decomposition",
     "base dict_learning factor_analysis incremental_pca kernel_pca nmf pca sparse_pca "
     "truncated_svd"},
    {"ensemble", "bagging base forest iforest voting weight_boosting"},
    {"feature_extraction", "dict_vectorizer stop_words"},
    {"feature_selection", "base from_model rfe univariate_selection variance_threshold"},
    {"gaussian_process", "gpc gpr"},
    {"linear_model",
     "base bayes cd_fast coordinate_descent huber least_angle logistic omp passive_aggressive "
     "perceptron ransac ridge sag sgd_fast stochastic_gradient theil_sen"},
    {"manifold", "isomap locally_linear mds t_sne"},
    {"metrics", "base classification ranking regression scorer"},
    {"metrics.cluster", "bicluster supervised unsupervised"},
    {"mixture", "base bayesian_mixture gaussian_mixture"},
    {"neighbors",
     "ball_tree base classification graph kd_tree kde lof nca nearest_centroid regression "
     "unsupervised"},
    {"neural_network", "multilayer_perceptron rbm"},
    {"preprocessing", "data label"},
    {"semi_supervised", "label_propagation"},
    {"svm", "base classes"},
};

/// All names are below `sklearn.`. With no `names` the whole module moved.
struct Move {
  Release release;
  std::string_view from;
  std::string_view to;
  std::string_view names = {};
};

/// In order of release, since a name may move more than once.
constexpr Move kMoves[]{
    {{0, 20}, "preprocessing._data", "preprocessing._encoders", "OneHotEncoder"},
    {{0, 21}, "ensemble.voting_classifier", "ensemble._voting"},
    {{0, 21}, "impute", "impute._base", "MissingIndicator SimpleImputer"},
    {{0, 22}, "cluster.affinity_propagation_", "cluster._affinity_propagation"},
    {{0, 22}, "cluster.dbscan_", "cluster._dbscan"},
    {{0, 22}, "cluster.hierarchical", "cluster._agglomerative"},
    {{0, 22}, "cluster._hierarchical", "cluster._agglomerative"},
    {{0, 22}, "cluster.k_means_", "cluster._kmeans"},
    {{0, 22}, "cluster._k_means", "cluster._kmeans"},
    {{0, 22}, "cluster.mean_shift_", "cluster._mean_shift"},
    {{0, 22}, "cluster.optics_", "cluster._optics"},
    {{0, 22}, "covariance.empirical_covariance_", "covariance._empirical_covariance"},
    {{0, 22}, "covariance.graph_lasso_", "covariance._graph_lasso"},
    {{0, 22}, "covariance.outlier_detection", "covariance._elliptic_envelope"},
    {{0, 22}, "covariance.shrunk_covariance_", "covariance._shrunk_covariance"},
    {{0, 22}, "cross_decomposition.cca_", "cross_decomposition._pls"},
    {{0, 22}, "cross_decomposition.pls_", "cross_decomposition._pls"},
    {{0, 22}, "decomposition.fastica_", "decomposition._fastica"},
    {{0, 22}, "decomposition.online_lda", "decomposition._lda"},
    {{0, 22}, "decomposition._online_lda", "decomposition._lda", "LatentDirichletAllocation"},
    {{0, 22}, "ensemble.gradient_boosting", "ensemble._gb"},
    {{0, 22},
     "ensemble._gb",
     "ensemble._gb_losses",
     "BinomialDeviance ExponentialLoss HuberLossFunction LeastAbsoluteError LeastSquaresError "
     "MultinomialDeviance QuantileLossFunction"},
    {{0, 22}, "feature_extraction.hashing", "feature_extraction._hash"},
    {{0, 22}, "feature_extraction._hashing", "feature_extraction._hash", "FeatureHasher"},
    {{0, 22}, "feature_selection.mutual_info_", "feature_selection._mutual_info"},
    {{0, 22}, "manifold.spectral_embedding_", "manifold._spectral_embedding"},
    {{0, 22}, "neighbors.dist_metrics", "neighbors._dist_metrics"},
    {{0, 22}, "tree.tree", "tree._classes"},
    {{0, 24}, "cross_decomposition._cca", "cross_decomposition._pls"},
    {{1, 0}, "neighbors._dist_metrics", "metrics._dist_metrics"},
    {{1, 0}, "preprocessing._data", "preprocessing._polynomial", "PolynomialFeatures"},
    {{1, 1}, "datasets.base", "utils._bunch", "Bunch"},
    {{1, 1}, "utils", "utils._bunch", "Bunch"},
    {{1, 6}, "model_selection._classification_threshold", "metrics._scorer", "_CurveScorer"},
};

constexpr std::string_view kPackage = "sklearn.";

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(words_of(words), word) != 0;
}

bool covers(const Move& move, std::string_view name) {
  return move.names.empty() || is_among(name, move.names);
}

std::string newest_module(std::string module, std::string_view name) {
  if (const std::size_t dot = module.rfind('.'); dot != std::string::npos) {
    const auto was_public = [&](const auto& row) {
      return module.substr(0, dot) == row.first && is_among(module.substr(dot + 1), row.second);
    };
    if (std::ranges::any_of(kMadePrivate, was_public)) module.insert(dot + 1, "_");
  }
  for (const Move& move : kMoves) {
    if (module == move.from && covers(move, name)) module = move.to;
  }
  return module;
}

std::string module_in(Release release, std::string module, std::string_view name) {
  for (std::size_t i = std::size(kMoves); i-- > 0 && kMoves[i].release > release;) {
    if (module == kMoves[i].to && covers(kMoves[i], name)) module = kMoves[i].from;
  }
  return module;
}

template <class Rule>
void move_name(Workshop& workshop, NodeId id, Rule rule) {
  const GlobalNode global(workshop.graph, id);
  if (!is_library_module(global.module)) return;
  const std::string module =
      std::string(kPackage) + rule(std::string(global.module.substr(kPackage.size())), global.name);
  if (module == global.module || module.size() >= Graph::kLongText) return;
  workshop.graph.set_child(id, 0, workshop.text(module));
}

}  // namespace

void move_names_up(Workshop& workshop, const std::vector<NodeId>& names) {
  if (workshop.installed < kOldestTarget) return;
  for (const NodeId id : names) move_name(workshop, id, newest_module);
}

void move_names_down(Workshop& workshop) {
  if (workshop.installed < kOldestTarget || workshop.installed >= std::end(kMoves)[-1].release)
    return;
  for (NodeId id = 0; id < workshop.graph.size(); ++id) {
    if (workshop.graph.kind(id) != Kind::Global) continue;
    move_name(workshop, id, [&](std::string module, std::string_view name) {
      return module_in(workshop.installed, std::move(module), name);
    });
  }
}

}  // namespace firkin::migration
