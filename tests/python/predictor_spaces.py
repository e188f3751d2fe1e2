"""For each estimator that runs natively, the parameters from which the sweep draws."""

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import chi2, f_classif
from sklearn.gaussian_process import kernels
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

BOTH = [False, True]
_TREE = {"max_depth": [None, 1, 3], "min_samples_leaf": [1, 4], "max_features": [None, "sqrt"]}
_FOREST = {**_TREE, "n_estimators": [1, 7, 40], "bootstrap": BOTH}
_WEIGHTED = {"class_weight": [None, "balanced"]}
_LINEAR = {"fit_intercept": BOTH}
_KERNEL = {
    "kernel": ["linear", "poly", "rbf", "sigmoid"],
    "gamma": ["scale", "auto", 0.03],
    "degree": [2, 3],
    "coef0": [0.0, 0.5],
    "max_iter": [500],
}
_SVC = {**_KERNEL, "decision_function_shape": ["ovo", "ovr"], "break_ties": BOTH}
_METRIC = {
    "algorithm": ["auto", "brute", "kd_tree", "ball_tree"],
    "metric": ["minkowski", "minkowski", "manhattan", "chebyshev", "cosine"],
    "p": [1, 2, 3],
    "leaf_size": [3, 30],
}
_NEAR = {**_METRIC, "weights": ["uniform", "distance"]}
_NETWORK = {
    "hidden_layer_sizes": [(), (5,), (19, 4)],
    "activation": ["identity", "logistic", "tanh", "relu"],
}
_MIXTURE = {"n_components": [1, 3], "covariance_type": ["full", "tied", "diag", "spherical"]}
_HISTOGRAM = {"max_iter": [3, 20], "max_bins": [8, 255], "min_samples_leaf": [2, 10]}
_BAGGING = {"max_features": [1.0, 0.6], "bootstrap_features": BOTH, "max_samples": [1.0, 0.2]}
_SCORED = {"score_func": [f_classif, chi2]}
_IMPORTANT = [lambda: LogisticRegression(), lambda: ExtraTreesClassifier(5, random_state=0)]
_SMOOTH = {"alpha": [0.1, 1.0], "fit_prior": BOTH}

SPACES = {
    **dict.fromkeys(["DecisionTreeClassifier", "ExtraTreeClassifier"], _TREE | _WEIGHTED),
    **dict.fromkeys(["DecisionTreeRegressor", "ExtraTreeRegressor"], _TREE),
    **dict.fromkeys(["RandomForestClassifier", "ExtraTreesClassifier"], _FOREST | _WEIGHTED),
    **dict.fromkeys(["RandomForestRegressor", "ExtraTreesRegressor"], _FOREST),
    "IsolationForest": {
        "max_features": [1.0, 0.6],
        "max_samples": ["auto", 20],
        "contamination": ["auto", 0.2],
    },
    "GradientBoostingClassifier": {
        "loss": ["log_loss", "exponential"],
        "init": [None, "zero", lambda: LogisticRegression()],
        "subsample": [1.0, 0.5],
        "n_estimators": [2, 15],
    },
    "GradientBoostingRegressor": {
        "loss": ["squared_error", "absolute_error", "huber", "quantile"],
        "init": [None, "zero", lambda: Ridge()],
        "n_estimators": [2, 15],
    },
    "HistGradientBoostingClassifier": _HISTOGRAM | _WEIGHTED,
    "HistGradientBoostingRegressor": {
        **_HISTOGRAM,
        "loss": ["squared_error", "absolute_error", "gamma", "poisson"],
    },
    "AdaBoostClassifier": {"estimator": [None, lambda: GaussianNB()], "learning_rate": [0.3, 1]},
    "AdaBoostRegressor": {"estimator": [None, lambda: Ridge()], "loss": ["linear", "square"]},
    "BaggingClassifier": {
        **_BAGGING,
        "estimator": [None, lambda: LogisticRegression(), lambda: LinearSVC()],
    },
    "BaggingRegressor": {**_BAGGING, "estimator": [None, lambda: Ridge()]},
    "VotingClassifier": {
        "voting": ["hard", "soft"],
        "weights": [None, [1, 2.5]],
    },
    "VotingRegressor": {"weights": [None, [1, 2.5]]},
    "StackingClassifier": {
        "passthrough": BOTH,
        "stack_method": ["auto", "predict"],
        "final_estimator": [None, lambda: SVC()],
        "cv": [2],
    },
    "StackingRegressor": {"passthrough": BOTH, "cv": [2]},
    "CalibratedClassifierCV": {
        "estimator": [None, lambda: GaussianNB(), lambda: DecisionTreeClassifier(max_depth=2)],
        "method": ["sigmoid", "isotonic", "temperature"],
        "ensemble": BOTH,
        "cv": [2],
    },
    "DummyClassifier": {"strategy": ["prior", "most_frequent"]},
    "DummyRegressor": {"strategy": ["mean", "median"]},
    **dict.fromkeys(
        [
            "LinearRegression",
            "Ridge",
            "RidgeCV",
            "Lasso",
            "LassoCV",
            "ElasticNet",
            "ElasticNetCV",
            "Lars",
            "LarsCV",
            "LassoLars",
            "LassoLarsCV",
            "LassoLarsIC",
            "OrthogonalMatchingPursuit",
            "BayesianRidge",
            "OrthogonalMatchingPursuitCV",
            "ARDRegression",
            "HuberRegressor",
            "QuantileRegressor",
            "LinearSVR",
            "SGDRegressor",
            "MultiTaskLasso",
            "MultiTaskLassoCV",
            "MultiTaskElasticNet",
            "MultiTaskElasticNetCV",
            "PoissonRegressor",
            "GammaRegressor",
            "SGDOneClassSVM",
            "RidgeClassifier",
            "RidgeClassifierCV",
            "Perceptron",
            "LogisticRegression",
        ],
        _LINEAR,
    ),
    "TheilSenRegressor": {"max_subpopulation": [30]},
    "TweedieRegressor": {"power": [0, 1.5], "link": ["auto", "identity", "log"]},
    "RANSACRegressor": {"estimator": [None, lambda: Ridge()], "min_samples": [20]},
    "LogisticRegressionCV": {"Cs": [2], "cv": [2]},
    "LinearSVC": {**_LINEAR, "multi_class": ["ovr", "crammer_singer"]},
    "SGDClassifier": {**_LINEAR, "loss": ["hinge", "log_loss", "modified_huber"], "average": BOTH},
    "SVC": _SVC | {"probability": BOTH},
    "NuSVC": _SVC | {"nu": [0.3]},
    **dict.fromkeys(["SVR", "NuSVR", "OneClassSVM"], _KERNEL),
    "MLPClassifier": _NETWORK,
    "MLPRegressor": _NETWORK | {"loss": ["squared_error", "poisson"]},
    "GaussianNB": {"var_smoothing": [1e-9, 0.1]},
    "MultinomialNB": _SMOOTH,
    "ComplementNB": _SMOOTH | {"norm": BOTH},
    "BernoulliNB": _SMOOTH | {"binarize": [0.0, 1.5]},
    "CategoricalNB": _SMOOTH | {"min_categories": [12]},
    "LinearDiscriminantAnalysis": {"solver": ["svd", "eigen"], "n_components": [None, 1]},
    "QuadraticDiscriminantAnalysis": {"reg_param": [0.0, 0.3]},
    **dict.fromkeys(
        ["KNeighborsClassifier", "KNeighborsRegressor"], _NEAR | {"n_neighbors": [1, 4]}
    ),
    "RadiusNeighborsClassifier": {
        **_NEAR,
        "metric": ["euclidean", "cosine"],
        "radius": [0.05, 2.0, 4.0],
        "outlier_label": ["most_frequent"],
    },
    "RadiusNeighborsRegressor": _NEAR | {"radius": [2.0, 4.0]},
    "LocalOutlierFactor": _METRIC | {"n_neighbors": [3, 20]},
    "NearestCentroid": {
        "metric": ["euclidean", "manhattan"],
        "shrink_threshold": [None, 0.2],
        "priors": ["uniform", "empirical"],
    },
    "GaussianProcessRegressor": {
        "kernel": [
            None,
            2 * kernels.RBF(np.arange(1.0, 6)) + kernels.WhiteKernel(),
            *(kernels.Matern(2, nu=nu) for nu in (0.5, 1.5, 2.5, np.inf)),
            kernels.RationalQuadratic(2, 0.7) * kernels.ExpSineSquared(3, 40),
            kernels.DotProduct(0.5) ** 2,
        ],
        "normalize_y": BOTH,
        "optimizer": [None],
        "alpha": [0.5],
    },
    "KMeans": {"n_clusters": [1, 3, 11]},
    "MiniBatchKMeans": {"n_clusters": [1, 3, 11]},
    "GaussianMixture": _MIXTURE,
    "BayesianGaussianMixture": {
        **_MIXTURE,
        "weight_concentration_prior_type": ["dirichlet_process", "dirichlet_distribution"],
    },
    "PCA": {"n_components": [None, 2, 0.9], "whiten": BOTH},
    "IncrementalPCA": {"n_components": [None, 2], "whiten": BOTH},
    "TruncatedSVD": {"n_components": [1, 3]},
    "StandardScaler": {"with_mean": BOTH, "with_std": BOTH},
    "RobustScaler": {"with_centering": BOTH, "with_scaling": BOTH, "unit_variance": BOTH},
    "MinMaxScaler": {"feature_range": [(0, 1), (-2, 5)], "clip": BOTH},
    "MaxAbsScaler": {"clip": BOTH},
    "Normalizer": {"norm": ["l1", "l2", "max"]},
    "Binarizer": {"threshold": [0.0, 1.5]},
    "PowerTransformer": {"method": ["yeo-johnson", "box-cox"], "standardize": BOTH},
    "QuantileTransformer": {"n_quantiles": [7, 50], "output_distribution": ["uniform", "normal"]},
    "FunctionTransformer": {"func": [None, np.log1p, np.sqrt, np.exp]},
    "PolynomialFeatures": {
        "degree": [1, 3, (2, 3)],
        "interaction_only": BOTH,
        "include_bias": BOTH,
    },
    "KBinsDiscretizer": {
        "encode": ["onehot", "onehot-dense", "ordinal"],
        "strategy": ["uniform", "quantile", "kmeans"],
    },
    "SimpleImputer": {
        "strategy": ["mean", "median", "most_frequent", "constant"],
        "add_indicator": BOTH,
    },
    "MissingIndicator": {"features": ["missing-only", "all"], "sparse": ["auto", *BOTH]},
    "KNNImputer": {
        "n_neighbors": [1, 4],
        "weights": ["uniform", "distance"],
        "add_indicator": BOTH,
    },
    "IterativeImputer": {
        "estimator": [None, lambda: KNeighborsRegressor(), lambda: DecisionTreeRegressor()],
        "max_iter": [2],
        "min_value": [-np.inf, 1],
        "add_indicator": BOTH,
    },
    "SelectKBest": _SCORED | {"k": [1, 3, "all"]},
    "SelectPercentile": _SCORED | {"percentile": [30, 60]},
    **dict.fromkeys(["SelectFpr", "SelectFdr", "SelectFwe"], _SCORED | {"alpha": [1e-9, 0.05]}),
    "GenericUnivariateSelect": {"mode": ["k_best", "percentile"], "param": [2, 50]},
    "VarianceThreshold": {"threshold": [0.0, 1.0]},
    "SelectFromModel": {
        "estimator": _IMPORTANT,
        "threshold": [None, "median", "1.1*mean"],
        "max_features": [None, 2],
    },
    "RFE": {"estimator": _IMPORTANT, "n_features_to_select": [1, 3]},
    "RFECV": {"cv": [2]},
    "SequentialFeatureSelector": {"estimator": [lambda: DummyClassifier()], "cv": [2]},
    "ColumnTransformer": {"remainder": ["drop", "passthrough"]},
    "FeatureUnion": {"transformer_weights": [None, {"a": 0.5}]},
    "Pipeline": {},
    "FrozenEstimator": {},
    **{
        name: {"cv": [2]}
        for name in [
            "GridSearchCV",
            "RandomizedSearchCV",
            "HalvingGridSearchCV",
            "HalvingRandomSearchCV",
        ]
    },
}
