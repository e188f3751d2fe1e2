"""The figures on a model's page are the model's own. test_page_browser.py looks at them drawn."""

import html
import io
import pickle
import re
from html.parser import HTMLParser

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import firkin
from commands import firkin_command
from page_support import MARKUP, marked_up_file
from sklearn_samples import ESTIMATORS, LABELS, TARGET, X, fitted
from support import Reduces, quiet, run_example
from test_environment import old  # noqa: F401

FRAME = pd.DataFrame(X, columns=list("abcde"))


def page_of(model, **options):
    return firkin.inspect(firkin.dumps(model, sample=False, **options)).html()


def section(page, name):
    found = re.search(rf"<section id={name}>(.*?)</section>", page, re.DOTALL)
    return found[1] if found else ""


def bars(page, name):
    rows = re.findall(
        r"<tr><th>([^<]*)<td class=track>.*?<td class=value>([^<]*)", section(page, name)
    )
    return {html.unescape(label): float(value) for label, value in rows}


def nodes(page):
    """Of the first tree, depth first."""
    first = section(page, "trees").partition("</details>")[0]
    return [html.unescape(text) for text in re.findall("<b>(.*?)</b>", first)]


@pytest.mark.parametrize(
    "model",
    [
        fitted("DecisionTreeClassifier")[0],
        fitted("RandomForestClassifier")[0],
        fitted("GradientBoostingClassifier")[0],
        fitted("AdaBoostRegressor")[0],
        xgboost.XGBClassifier(n_estimators=4),
        lightgbm.LGBMClassifier(n_estimators=4, min_child_samples=3, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_importances_are_the_librarys(model):
    model.fit(FRAME, LABELS)
    own = {name: it for name, it in zip(FRAME, model.feature_importances_, strict=True) if it}
    assert bars(page_of(model), "importances") == pytest.approx(own, rel=1e-3)


def test_coefficients_are_named_through_the_preprocessing():
    frame = FRAME.assign(town=np.array(["Oslo", "Rome", "Köln"])[np.arange(60) // 20])
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["c", "a"]),
            ("towns", OneHotEncoder(drop="first"), ["town"]),
            ("squares", PolynomialFeatures(include_bias=False), ["b"]),
            ("unused", "drop", ["d"]),
        ],
        remainder="passthrough",
    )
    model = make_pipeline(columns, LogisticRegression()).fit(frame, LABELS > 0)
    names = ["c", "a", "town = Oslo", "town = Rome", "squares[0]", "squares[1]", "e"]
    page = page_of(model)
    own = dict(zip(names, model[-1].coef_[0], strict=True))
    assert bars(page, "coefficients") == pytest.approx(own, rel=1e-3)
    assert re.findall("<b>(\\w+)</b>", section(page, "model"))[:4] == [
        "Pipeline",
        "ColumnTransformer",
        "Pipeline",
        "SimpleImputer",
    ]
    assert "<th>drop<td>&#39;first&#39;" in page


def test_support_vectors_are_counted_for_each_class():
    model = fitted("SVC")[0]
    assert bars(page_of(model), "support") == dict(zip("012", model.n_support_, strict=True))


def test_a_tree_is_drawn_node_for_node():
    model = DecisionTreeClassifier(random_state=0).fit(FRAME, np.array(["x", "y", "z"])[LABELS])
    tree = model.tree_
    assert nodes(page_of(model)) == [
        f"{FRAME.columns[feature]} ≤ {threshold:.6g}"
        if feature >= 0
        else f"{model.classes_[value.argmax()]} (100%)"
        for feature, threshold, value in zip(tree.feature, tree.threshold, tree.value, strict=True)
    ]


def test_each_kind_of_tree_starts_with_its_own_first_split():
    booster = xgboost.XGBRegressor(n_estimators=2).fit(FRAME, TARGET)
    root = booster.get_booster().trees_to_dataframe().iloc[0]
    assert nodes(page_of(booster))[0] == f"{root.Feature} < {root.Split:.6g}"

    booster = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(FRAME, TARGET)
    root = booster.booster_.trees_to_dataframe().iloc[0]
    assert nodes(page_of(booster))[0] == f"{root.split_feature} ≤ {root.threshold:.6g}"

    # Both of these show their trees the columns in another order.
    only_d = FRAME.assign(a=0.0, b=0.0, c=0.0, e=pd.Categorical([0] * 60))
    model = HistGradientBoostingRegressor(max_iter=2).fit(only_d, X[:, 3])
    assert nodes(page_of(model))[0].startswith("d ≤")
    model = BaggingClassifier(max_features=4, random_state=0).fit(FRAME, LABELS)
    column = model.estimators_features_[0][model.estimators_[0].tree_.feature[0]]
    assert nodes(page_of(model))[0].startswith(f"{FRAME.columns[column]} ≤")


def test_a_large_tree_is_cut_and_says_so():
    random = np.random.default_rng(0)
    page = page_of(
        DecisionTreeClassifier().fit(random.random((9000, 3)), random.random(9000) < 0.5)
    )
    assert 500 < len(nodes(page)) <= 1023
    assert "more is not drawn" in page


def test_histograms_show_the_range_and_what_is_not_finite():
    weights = np.r_[-1e308, np.zeros(20), 1e308, np.nan, np.inf]
    shown = section(page_of({"layer": {"w": weights}, "steps": np.arange(99)}), "weights")
    assert re.findall("<figcaption>(.*?)<", shown) == ["layer.w"]
    assert all(part in shown for part in (">-1e+308<", ">1e+308<", "2 not finite"))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_has_a_page(name):
    page = page_of(fitted(name)[0])
    assert f"<b>{name}</b>" in section(page, "model")
    assert "Safe: it loads with no trust" in page


def test_odd_graphs_have_a_page():
    loop, chain, wide = [], [], [np.ones(9)]
    loop.append(loop)
    for _ in range(50_000):
        chain = [chain]
    for _ in range(80):
        wide = [wide, wide]
    for model in (None, "text", np.ones(9), loop, chain, wide):
        assert section(page_of(model), "structure")


def test_an_untrusted_pickle_is_shown_and_nothing_runs(tmp_path):
    data = pickle.dumps([fitted("Ridge")[0], Reduces(open, (str(tmp_path / "marker"), "w"))])
    found = firkin.inspect(data)
    with quiet():
        page = found.html()
    assert "io.open" in section(page, "audit")
    assert len(bars(page, "coefficients")) == 5
    assert not (tmp_path / "marker").exists()


def test_an_old_pickle_is_shown_as_it_would_load(old):  # noqa: F811
    assert "Safe" in section(firkin.inspect(old("0.18")).html(), "audit")


def test_an_impossible_model_is_shown_without_its_tree():
    model = fitted("DecisionTreeClassifier")[0]
    model.tree_.children_left[0] = 0
    page = firkin.inspect(pickle.dumps(model)).html()
    assert "It cannot be loaded" in page
    assert not section(page, "trees")


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_text_from_the_file_stays_text(tmp_path):
    page = firkin.inspect(marked_up_file(tmp_path)).html()
    for name in ("model", "scores", "importances", "trees", "weights", "code", "provenance"):
        assert MARKUP in Tags(section(page, name)).text, name
    tags = Tags(page)
    assert not tags.names & {"script", "img", "a", "link", "iframe"}
    assert not tags.attributes & {"src", "href", "onerror"}
    assert not set(page) & {"\x1b", "\u202e"}


def test_the_command_the_method_and_the_notebook_give_one_page(tmp_path):
    file = tmp_path / "m.firkin"
    firkin.dump(fitted("Pipeline")[0], file)
    found = firkin.inspect(file)
    assert firkin_command("inspect", "--html", file)[:2] == (0, found.html())
    assert firkin_command("inspect", "--html", file, "-o", tmp_path / "m.html")[:2] == (0, "")
    assert (tmp_path / "m.html").read_text() == found.html()
    assert firkin_command("inspect", "--html", file, "-o", file)[0] == 2
    assert html.unescape(found._repr_html_().partition('srcdoc="')[2]).startswith(found.html())
    assert "Pipeline" in firkin.inspect(io.BytesIO(file.read_bytes())).html()
    assert pickle.loads(pickle.dumps(found)) == found

    store = firkin.Store(tmp_path / "store")
    store.put("churn", file)
    assert "<h1>churn</h1>" in store.inspect("churn").html()


def test_the_example(tmp_path):
    assert "max_depth" in run_example("look_inside", tmp_path)
    assert "proline" in (tmp_path / "depth-5.html").read_text()
