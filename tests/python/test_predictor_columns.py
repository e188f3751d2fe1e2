"""Frames, categories and text go through a Predictor as they do through scikit-learn."""

import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

import firkin
from predictor_support import FULL, assert_agrees, documents, draw, native, people

pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS = range(400 if FULL else 30)
BOTH = [False, True]


def encoder_for(seed):
    rare = {"min_frequency": [None, 20], "max_categories": [None, 3]}
    if seed % 3 == 0:
        space = {
            "handle_unknown": ["ignore", "infrequent_if_exist"],
            "drop": [None, "first", "if_binary"],
            "sparse_output": BOTH,
            "dtype": [np.float64, np.float32, int],
        }
        return OneHotEncoder(**draw(seed, space | rare))
    if seed % 3 == 1:
        space = {"unknown_value": [-1, np.nan], "encoded_missing_value": [-2, np.nan]}
        return OrdinalEncoder(handle_unknown="use_encoded_value", **draw(seed, space | rare))
    return TargetEncoder(**draw(seed, {"smooth": ["auto", 2.0]}))


@pytest.mark.parametrize("seed", SEEDS)
def test_encoders_with_random_parameters(seed):
    columns = ["town", "rooms", "owns"]
    y = np.arange(200) % (2 + seed % 2)
    model = encoder_for(seed).fit(people(seed)[columns], y)
    new = people(seed + 1, strangers=True)[columns]
    predictor = assert_agrees(model, new)
    for form in (new.astype({"town": "category"}), new.astype(object), new.to_numpy()):
        assert_agrees(model, form, predictor=predictor)


@pytest.mark.parametrize("seed", SEEDS)
def test_column_transformers_with_random_parameters(seed):
    space = {
        "numbers": [["Age", "weight"], [1, -3], slice("Age", "Age"), slice(3, 5)],
        "fill": ["most_frequent", "constant"],
        "rest": ["drop", "passthrough"],
        "threshold": [0, 1],
        "last": [lambda: LogisticRegression(), lambda: RandomForestClassifier(5, random_state=0)],
    }
    it = draw(seed, space)
    parts = [
        ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), it["numbers"]),
        (
            "town",
            make_pipeline(SimpleImputer(strategy=it["fill"]), encoder_for(3 * seed)),
            ["town"],
        ),
        ("note", TfidfVectorizer(), "note"),
        ("flags", it["rest"], make_column_selector(dtype_include=bool)),
    ]
    columns = ColumnTransformer(
        parts, sparse_threshold=it["threshold"], transformer_weights={"note": 2}
    )
    model = make_pipeline(columns, it["last"]).fit(people(seed), np.arange(200) % 3)
    new = people(seed + 1, strangers=True)
    assert_agrees(model, new, 1e-6)
    assert_agrees(columns, new, 1e-6)


def test_a_pipeline_that_hands_frames_from_step_to_step():
    first = ColumnTransformer(
        [
            ("fill", SimpleImputer(strategy="most_frequent"), ["town"]),
            ("age", SimpleImputer(), ["Age"]),
        ],
        verbose_feature_names_out=False,
    )
    second = ColumnTransformer([("codes", OrdinalEncoder(), ["town"])], remainder="passthrough")
    model = make_pipeline(first, second, LogisticRegression()).set_output(transform="pandas")
    assert_agrees(model.fit(people(0), np.arange(200) % 2), people(1))
    assert_agrees(first, people(1))


@pytest.mark.parametrize("seed", SEEDS)
def test_vectorizers_with_random_parameters(seed):
    space = {
        "analyzer": ["word", "word", "char", "char_wb"],
        "ngram_range": [(1, 1), (1, 3), (2, 2)],
        "lowercase": BOTH,
        "strip_accents": [None, "ascii", "unicode"],
        "stop_words": [None, "english", ["cat", "42"]],
        "token_pattern": [
            r"(?u)\b\w\w+\b",
            r"\b\w+\b",
            r"\S+",
            r"(?a)\b\w+",
            r"[a-z]+|\d+",
            r"(\w)\w*",
            r"[^\W\d]+",
        ],
        "binary": BOTH,
        "min_df": [1, 2],
    }
    weighted = {
        "norm": ["l1", "l2", None],
        "use_idf": BOTH,
        "sublinear_tf": BOTH,
        "dtype": [np.float32, np.float64],
    }
    model = (
        TfidfVectorizer(**draw(seed, space | weighted))
        if seed % 2
        else CountVectorizer(**draw(seed, space))
    )
    assert_agrees(model.fit(documents(seed, 60)), documents(seed + 1, 40) + documents(seed, 20))


def test_the_english_stop_words_are_scikit_learns():
    words = sorted(ENGLISH_STOP_WORDS | {"cat", "said", "just", "like", "does", "did", "doing"})
    assert_agrees(CountVectorizer(stop_words="english", vocabulary=words).fit(["cat"]), words)


def test_every_character_is_lowered_and_classed_as_python_does():
    letters = [
        chr(code) for code in range(0x20000) if unicodedata.ucd_3_2_0.category(chr(code)) != "Cn"
    ]
    texts = [
        " ".join(f"a{x}b {x}{x}" for x in letters[at : at + 500]) for at in range(0, 20_000, 500)
    ]
    for accents in (None, "unicode"):
        assert_agrees(CountVectorizer(strip_accents=accents).fit(texts), texts)


@pytest.fixture(scope="module")
def town_model():
    parts = [("town", OneHotEncoder(), ["town"]), ("age", SimpleImputer(), ["Age", "rooms"])]
    model = make_pipeline(ColumnTransformer(parts), LogisticRegression())
    return model.fit(people(0), np.arange(200) % 2)


def test_columns_are_found_by_name_in_any_kind_of_table(town_model):
    new, predictor = people(1), native(town_model)
    expected = town_model.predict_proba(new)
    some = new[["rooms", "town", "Age"]]
    for form in (
        some,
        some.assign(extra="x"),
        some.rename(columns={"Age": " age", "town": "TOWN"}),
        some.convert_dtypes(),
        some.to_records(),
        some.to_dict("list"),
        some.astype(object).where(some.notna(), None).to_dict("records"),
        {name: some[name] for name in some},
        new.assign(id=0).to_numpy().tolist(),
    ):
        np.testing.assert_allclose(predictor.predict_proba(form), expected, 1e-12)
    whole = some["town"].notna().to_numpy()
    np.testing.assert_allclose(
        predictor.predict_proba(pa.table(some[whole])), expected[whole], 1e-12
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda it: it.drop(columns="rooms"),
            "needs the column 'rooms', but the columns are 'id', ",
        ),
        (lambda it: it.assign(age=1, AGE=2).drop(columns="Age"), "could both be the model's 'Age'"),
        (lambda it: it.assign(town="Rome"), "row 0, column 'town': 'Rome' is not a category"),
        (lambda it: it.assign(Age=[1, 2, "old"]), "row 2, column 'Age': 'old' is not a number"),
        (
            lambda it: it.assign(Age=[1, np.inf, 3]),
            "row 1, column 'Age': SimpleImputer cannot take inf",
        ),
        (lambda it: it.assign(Age=it["id"]), "a column holds times"),
        (lambda it: np.zeros((2, 3)), "takes 7 columns, but there are 3"),
        (lambda it: np.zeros(7), r"For one row, pass \[row\]"),
        (lambda it: [[1, 2], [3]], "the rows differ in length"),
        (lambda it: np.zeros((1, 7), complex), "not complex128"),
        (lambda it: "text", "not one text"),
        (lambda it: [{"Age": 1}, {"town": "Oslo"}], "row 1 has other keys"),
    ],
)
def test_rows_that_do_not_fit_are_explained(town_model, change, message):
    with pytest.raises(firkin.InputError, match=message):
        native(town_model).predict(change(people(1, 3)))
