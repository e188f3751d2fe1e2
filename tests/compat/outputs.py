"""Asks a model for its outputs, as plain JSON values, and compares them. Runs under Python 2.7."""

import numpy as np

# All the unseen rows; those with nothing very negative; the ordinary ones.
ROW_COUNTS = (13, 11, 8)

METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "predict_joint_log_proba",
    "decision_function",
    "transform",
    "inverse_transform",
    "score_samples",
    "mahalanobis",
    "kneighbors",
    "radius_neighbors_graph",
    "apply",
    "staged_predict",
    "staged_predict_proba",
    "staged_decision_function",
    "predict:return_std",
    "predict:return_cov",
    "get_support",
    "get_feature_names_out",
)


def offered(model):
    names = []
    for name in METHODS:
        try:
            getattr(model, name.partition(":")[0])
        except Exception:  # Old releases hide a method behind any kind of error.
            continue
        names.append(name)
    return names


def ask(model, name, rows):
    method, _, flag = name.partition(":")
    function = getattr(model, method)
    if method.startswith("get_"):
        return plain(function())
    if method == "inverse_transform":
        rows = model.transform(rows)
    result = function(rows, **({flag: True} if flag else {}))
    if method.startswith("staged_"):
        return [plain(stage) for stage in result][:3]
    return plain(result)


def _item(value):
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return sorted([_item(key), _item(item)] for key, item in value.items())
    # Python 2's text must come back as text, so bytes are only let through there.
    if isinstance(value, bytes):
        return value.decode("utf-8") if bytes is str else repr(value)
    return value


def plain(result):
    if isinstance(result, (list, tuple)):
        return [plain(part) for part in result]
    columns = [_item(name) for name in getattr(result, "columns", ())]
    array = np.asarray(result.toarray() if hasattr(result, "toarray") else result)
    if array.dtype.kind == "O" and array.size and isinstance(array.flat[0], np.ndarray):
        return [plain(part) for part in array]
    values = array.ravel().tolist()
    encoded = {"shape": list(array.shape), "values": values}
    if array.dtype.kind in "OS":
        encoded["values"] = [_item(value) for value in values]
    if array.dtype == np.float32:
        encoded["single"] = True
    if columns:
        encoded["columns"] = columns
    return encoded


def _is_number(value):
    return isinstance(value, (int, float))


def _close(got, want, shape, single):
    """Rounding is relative to a row's largest value, since its small ones may be differences."""
    relative, absolute = (1e-4, 1e-6) if single else (1e-6, 1e-9)
    rows = shape[0] if shape else 1
    got, want = (np.array(each, dtype=float).reshape(rows, -1) for each in (got, want))
    scale = np.where(np.isfinite(want), np.abs(want), 0).max(axis=1, keepdims=True).clip(1, None)
    with np.errstate(all="ignore"):
        near = np.abs(got - want) <= relative * np.abs(want) + absolute * scale
    return ((near & np.isfinite(want)) | (got == want) | (np.isnan(got) & np.isnan(want))).ravel()


def difference(got, want, single=False):
    """Says how two results of `ask` differ by more than rounding, or returns ""."""
    if isinstance(got, list) or isinstance(want, list):
        if type(got) is not type(want) or len(got) != len(want):
            return "another number of parts"
        found = (difference(got[i], want[i], single) for i in range(len(want)))
        return next((text for text in found if text), "")
    for key in ("shape", "columns"):
        if got.get(key) != want.get(key):
            return "%s %s, not %s" % (key, got.get(key), want.get(key))
    a, b = got["values"], want["values"]
    if a == b:
        return ""
    single = single or "single" in got or "single" in want
    numeric = [_is_number(a[i]) and _is_number(b[i]) for i in range(len(b))]
    numbers = [[each[i] if numeric[i] else 0 for i in range(len(b))] for each in (a, b)]
    close = _close(numbers[0], numbers[1], want["shape"], single)
    bad = [i for i in range(len(b)) if not (close[i] if numeric[i] else a[i] == b[i])]
    if not bad:
        return ""
    first = bad[0]
    row = first * (want["shape"] or [1])[0] // len(b)
    return "%d of %d differ; row %d has %r, not %r" % (len(bad), len(b), row, a[first], b[first])
