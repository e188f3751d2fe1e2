"""Small XGBoost and LightGBM models, as expressions. Runs on Python 2.7 too."""

PRELUDE = """
import numpy as np, pandas as pd
def rows(seed, count):
    X = np.random.RandomState(seed).randint(-8, 9, (count, 3)) / 4.0
    X[::7, 1] = np.nan
    return X
def as_frame(X, categories=False):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    if categories:
        frame["c"] = pd.Categorical.from_codes((X[:, 2] + 2).astype(int), list("vwxyz"))
    return frame
X = rows(0, 120)
score = X[:, 0] + np.nan_to_num(X[:, 1]) * X[:, 2] + (X[:, 2] // 1 % 2)
two, three, amount = (score > 0) * 1, np.digitize(score, [-0.5, 1]), np.exp(score / 3)
noise = np.random.RandomState(1).randint(0, 2, 120) * (np.arange(120) % 3 > 0) + two * (np.arange(120) % 3 == 0)
def xgb(kind, y, X=X, fit={}, **options):
    options = dict(dict(n_estimators=3, max_depth=2), **options)
    return getattr(__import__("xgboost"), "XGB" + kind)(**options).fit(X, y, **fit)
def xgb_train(y, X=X, rounds=3, fit={}, **options):
    import xgboost
    options = dict(dict(max_depth=2, silent=1), **options)
    data = xgboost.DMatrix(X, y)
    return xgboost.train(options, data, rounds, [(xgboost.DMatrix(X, noise), "v")], verbose_eval=False, **fit)
def xgb_stopped():
    stop, watch = dict(early_stopping_rounds=2), dict(eval_set=[(X, noise)], verbose=False)
    if __import__("xgboost").__version__ < "1.6":
        return xgb("Classifier", two, n_estimators=20, learning_rate=0.5, fit=dict(watch, **stop))
    return xgb("Classifier", two, n_estimators=20, learning_rate=0.5, fit=watch, **stop)
def lgb(kind, y, X=X, fit={}, **options):
    options = dict(dict(n_estimators=3, num_leaves=4, min_child_samples=5, verbose=-1), **options)
    return getattr(__import__("lightgbm"), "LGBM" + kind)(**options).fit(X, y, **fit)
def lgb_train(y, X=X, **options):
    import lightgbm
    options = dict(dict(num_leaves=4, min_data_in_leaf=5, verbose=-1), **options)
    return lightgbm.train(options, lightgbm.Dataset(X, y), 3)
def searched(model):
    from scipy import stats
    from sklearn import model_selection, pipeline, preprocessing
    steps = pipeline.Pipeline([("same", preprocessing.FunctionTransformer(validate=False)), ("model", model)])
    space = {"model__learning_rate": stats.uniform(0.1, 0.3), "model__max_depth": stats.randint(1, 3)}
    return model_selection.RandomizedSearchCV(steps, space, n_iter=2, cv=2, random_state=0).fit(X, two)
def lgb_stopped():
    stop = __import__("lightgbm").early_stopping(2, verbose=False)
    return lgb("Classifier", two, n_estimators=20, learning_rate=0.5, fit=dict(eval_set=[(X, noise)], callbacks=[stop]))
"""

XGBOOST = """
xgb("Classifier", two)
xgb("Classifier", three)
xgb("Classifier", np.array(["no", "yes"])[two])
xgb("Classifier", three * 2 + 1)
xgb("Classifier", two, base_score=0.2)
xgb("Classifier", two, objective="binary:logitraw", base_score=0.2)
xgb("Classifier", three, objective="multi:softmax")
xgb("Classifier", two, as_frame(X))
xgb("Classifier", two, as_frame(X, True), enable_categorical=True, tree_method="hist")
xgb("Classifier", np.c_[two, noise])
xgb_stopped()
xgb("Regressor", score)
xgb("Regressor", score, missing=0.25, tree_method="hist")
xgb("Regressor", score, gamma=8, max_depth=4, tree_method="exact")
xgb("Regressor", score, booster="gblinear")
xgb("Classifier", three, booster="gblinear")
xgb("Regressor", score, booster="dart", rate_drop=0.5)
xgb("Regressor", amount, objective="count:poisson")
xgb("Regressor", amount, objective="reg:gamma", base_score=2)
xgb("Regressor", amount, objective="reg:tweedie")
xgb("Regressor", score, monotone_constraints="(1,0,0)")
xgb("RFClassifier", three)
xgb("Ranker", three, fit=dict(group=[60, 60]))
__import__("xgboost").XGBClassifier(max_depth=2)
xgb_train(two, objective="binary:logistic", base_score=0.3)
xgb_train(two, objective="reg:logistic", eval_metric="auc")
xgb_train(two, objective="binary:hinge")
xgb_train(three, objective="multi:softprob", num_class=3, num_parallel_tree=2)
xgb_train(three, objective="multi:softmax", num_class=3)
xgb_train(amount, objective="survival:cox")
xgb_train(three, objective="rank:ndcg")
xgb_train(score, objective="reg:pseudohubererror")
xgb_train(amount, objective="reg:squaredlogerror")
xgb_train(score, as_frame(X))
xgb_train(two, rounds=20, fit=dict(early_stopping_rounds=2), objective="binary:logistic")
searched(xgb("Classifier", two))
xgb("RFClassifier", three * 2.0)
"""

LIGHTGBM = """
lgb("Classifier", two)
lgb("Classifier", np.array(["a", "b", "c"])[three])
lgb("Classifier", three, objective="multiclassova")
lgb("Classifier", two, as_frame(X, True), min_data_per_group=2, cat_smooth=1)
lgb("Classifier", two, class_weight="balanced")
lgb_stopped()
lgb("Regressor", score)
lgb("Regressor", score, as_frame(X))
lgb("Regressor", score, boosting_type="dart")
lgb("Regressor", score, boosting_type="rf", subsample=0.7, subsample_freq=1, colsample_bytree=0.7)
lgb("Classifier", two, boosting_type="rf", subsample=0.7, subsample_freq=1, colsample_bytree=0.7)
lgb("Regressor", amount, objective="poisson")
lgb("Regressor", score, objective="huber")
lgb("Regressor", score, linear_tree=True)
lgb("Regressor", score, min_child_samples=200)
lgb("Ranker", three, fit=dict(group=[60, 60]))
__import__("lightgbm").LGBMClassifier(num_leaves=4)
lgb_train(two, objective="binary", sigmoid=2)
lgb_train(three, objective="multiclass", num_class=3)
lgb_train(two, objective="xentropy")
lgb_train(two, objective="xentlambda")
lgb_train(amount, objective="regression", reg_sqrt=True)
lgb_train(amount, objective="tweedie", zero_as_missing=True)
lgb_train(score, as_frame(X, True), min_data_per_group=2, cat_smooth=1)
searched(lgb("Classifier", two))
"""


def expressions():
    return {"xgboost": XGBOOST.strip().splitlines(), "lightgbm": LIGHTGBM.strip().splitlines()}


def predictions(model, expression):
    names = {}
    exec(PRELUDE, names)
    X = names["rows"](2, 12)
    if "as_frame" in expression:
        X = names["as_frame"](X, "True)" in expression)
    if type(model).__name__ == "Booster":
        is_xgboost = type(model).__module__.startswith("xgboost")
        return model.predict(__import__("xgboost").DMatrix(X) if is_xgboost else X).tolist()
    if getattr(model, "_Booster", None) is None and "searched" not in expression:
        return model.get_params()["max_depth"]
    if not hasattr(model, "predict_proba"):
        return model.predict(X).tolist()
    return [model.predict(X).tolist(), model.predict_proba(X).tolist(), model.classes_.tolist()]
