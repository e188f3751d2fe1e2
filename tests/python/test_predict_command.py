"""`firkin predict` on CSV files as people save them."""

import csv
import io
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

import firkin
from commands import firkin_command, json_lines

FRAME = pd.DataFrame(
    {
        "Unit price": [1234.5, -0.25, 7.125, np.nan, 1e6],
        "count": [1234, 2, 3, 4, 5],
        "town": ["Köln", 'Le "Mans", FR', "NA", np.nan, "Köln"],
    }
)
NUMBERS = np.array([[1.5, 2, 3], [-4.25, 5, 6], [7, 8.125, 9]])
CLEAN = FRAME.to_csv(index=False)
PLAIN = "1.5,2,3\n-4.25,5,6\n7,8.125,9\n"
FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =x", "\t=x", "a;=b", "-7"]
DOCUMENTS = ["good, very good", 'a "bad" one', "1,234", "NA", "two\nlines"]


def fit_all():
    town = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder())
    parts = [("numbers", SimpleImputer(), ["Unit price", "count"]), ("town", town, ["town"])]
    return {
        "named": make_pipeline(ColumnTransformer(parts), Ridge()).fit(FRAME.assign(id=0), range(5)),
        "plain": Ridge().fit(NUMBERS, [1, 5, 2]),
        "single": Ridge().fit(NUMBERS[:, :1], [1, 5, 2]),
        "labels": DecisionTreeClassifier().fit(np.arange(8)[:, None], FORMULAS),
        "text": make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
            DOCUMENTS, [0, 1, 2, 0, 1]
        ),
    }


MODELS = fit_all()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("models")
    for name, model in MODELS.items():
        firkin.dump(model, made / name)
    return made


@pytest.fixture
def predict(folder):
    def run(model, data, *options):
        data = data if isinstance(data, bytes) else data.encode()
        return firkin_command("predict", folder / model, *options, input=data)

    return run


def assert_predicts(done, expected):
    status, output, errors = done
    assert status == 0, errors
    found = pd.read_csv(io.StringIO(output), float_precision="round_trip")
    np.testing.assert_allclose(found.squeeze(axis=1), expected, 1e-12)


GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "sep line": "sep=;\r\n" + GERMAN,
    "bars": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces": CLEAN.replace(",2,", " , 2 , ").replace(",Köln", ", Köln "),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "titles": 'Sales; all towns\n"count",5\nExported 2024,,\n\n' + CLEAN,
    "a rule under the header": CLEAN.replace("town\n", "town\n---,-,\n"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "header case": CLEAN.replace("Unit price,count,town", " UNIT_PRICE,Count\u00a0, Town"),
    "reordered": FRAME[["town", "count", "Unit price"]].to_csv(index=False),
    "extra columns": FRAME.assign(note="a\nb", when="1.2.2024").to_csv(),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "thousands": CLEAN.replace("1234.5,1234", '"1,234.5","1,234"').replace(
        "1000000.0", '"1,000,000"'
    ),
    "German thousands": GERMAN.replace("1234,5;1234", "1.234,5;1.234").replace(
        "1000000", "1\u202f000\u202f000"
    ),
    "signs and exponents": CLEAN.replace("-0.25", "\u22122.5E-01").replace("7.125", "+7.125"),
    **{
        f"missing as {word}": FRAME.to_csv(index=False, na_rep=word)
        for word in ("N/A", "NaN", "null", "NULL", "None", "#N/A", "?", "-", " ", "<NA>", "\\N")
    },
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_gives_the_clean_result(predict, form):
    assert_predicts(predict("named", SAME_AS_CLEAN[form]), MODELS["named"].predict(FRAME))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (PLAIN, []),
        ("a,b,c\n" + PLAIN, []),
        ("Report\n\na,b,c\n" + PLAIN, []),
        ("Report,,\n" + PLAIN, []),
        (pd.DataFrame(NUMBERS).to_csv(), []),
        (pd.DataFrame(NUMBERS).to_csv(index=False), []),
        (PLAIN.replace(",", ";").replace(".", ","), []),
        ("# a b c\n" + PLAIN.replace(",", "   "), []),
        ("2020,2021,2022\n" + PLAIN, ["--header"]),
        ("a,b,c,y\n" + PLAIN.replace("\n", ",x\n"), ["--columns", "1-3"]),
        (
            pd.DataFrame(NUMBERS, columns=list("abc"))[["c", "a", "b"]].to_csv(),
            ["--columns", "a,B,c"],
        ),
    ],
)
def test_a_model_without_names_takes_columns_in_order(predict, data, options):
    assert_predicts(predict("plain", data, *options), MODELS["plain"].predict(NUMBERS))


@pytest.mark.parametrize("data", ["x\n1.5\n-4.25\n7\n", "1.5\n-4.25\n7", "x\n1,5\n-4,25\n7\n"])
def test_a_file_of_one_column(predict, data):
    assert_predicts(predict("single", data), MODELS["single"].predict(NUMBERS[:, :1]))


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (
            "named",
            CLEAN.replace("7.125", "7 kg"),
            "line 4, column 1 ('Unit price'): '7 kg' is not a number",
        ),
        (
            "named",
            CLEAN.replace("NA", "Rome"),
            "line 4, column 3 ('town'): 'Rome' is not a category",
        ),
        (
            "named",
            "Unit price;count;town\n1,234;2;NA",
            "line 2, column 1 ('Unit price'): '1,234' could be 1.234 or 1234",
        ),
        (
            "named",
            "Unit price;count;town\n1;2.500;NA",
            "line 2, column 2 ('count'): '2.500' could be 2.5 or 2500",
        ),
        ("named", CLEAN.replace("count", "amount"), "line 1: the model needs the column 'count'"),
        (
            "named",
            FRAME.assign(COUNT=1).rename(columns={"count": "Count"}).to_csv(),
            "could both be",
        ),
        (
            "named",
            CLEAN + "Total,9\n",
            "line 7, column 3 ('town'): the row has 2 fields instead of 3",
        ),
        ("named", CLEAN + "1,5,2,NA\n", "line 7, column 4: the row has 4 fields instead of 3"),
        (
            "named",
            CLEAN + '1,2,"NA\n',
            "line 7, column 3 ('town'): a quote opens and is never closed",
        ),
        (
            "named",
            CLEAN.encode("cp1252"),
            "line 2, column 3 ('town'): 'K\\xf6ln' is not UTF-8. Name the",
        ),
        (
            "named",
            FRAME.to_csv() + "Total,9,9,\n",
            "line 7, column 1: the last row looks like a total",
        ),
        ("named", b"PK\3\4", "it is a workbook"),
        ("named", "", "it has no rows"),
        ("plain", "1,x,3\n" + PLAIN, "line 1, column 2: 'x' is not a number"),
        ("plain", "a,b,c\n1,,3\n", "line 2, column 2 ('b'): Ridge cannot take a missing value"),
        ("plain", "0,1,2\n3,4,5\n", "line 1 could be a header or a row of data"),
        ("plain", "1,2,3,4\n", "it has 4 columns, but the model takes 3"),
        (
            "plain",
            PLAIN * 9000 + '"1,5",2,3',
            "line 27001, column 1: '1,5' does not have the decimal mark '.'",
        ),
        ("text", "good\nbad\n", "line 1 could be a header or a row of data"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_unclear_is_an_error_with_its_place(predict, model, data, message):
    status, _, errors = predict(model, data)
    assert (status, message in errors) == (2, True), errors


def test_options_settle_what_is_unclear(predict):
    data = "Unit price;count;town\n1,234;2.500;Köln".encode("cp1252")
    for mark, numbers in (("comma", [1.234, 2500]), ("point", [1234, 2.5])):
        expected = MODELS["named"].predict(
            pd.DataFrame([[*numbers, "Köln"]], columns=FRAME.columns)
        )
        assert_predicts(predict("named", data, "--decimal", mark, "--encoding", "cp1252"), expected)


def test_rows_that_are_left_out_are_counted(predict):
    assert (
        "left out 2 empty rows"
        in predict("plain", ",,\n,,\n" + PLAIN[:8] + ",,\n,,\n" + PLAIN + ",,")[2]
    )


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(min_samples_leaf=1),
        LGBMRegressor(min_child_samples=1, min_data_per_group=1, min_data_in_bin=1, verbose=-1),
        XGBRegressor(enable_categorical=True),
    ],
)
def test_a_boosters_categories_are_read_by_their_names(model, tmp_path):
    numbers = np.random.default_rng(0)
    choices = {"the kind": ["b", "a", "NA", None], "size": [30, 10, 20], "x": [0.5, 1.5, np.nan]}
    frame = pd.DataFrame({name: numbers.choice(it, 200) for name, it in choices.items()})
    frame = frame.astype({"the kind": "category", "size": "category"})
    firkin.dump(model.fit(frame, numbers.random(200)), tmp_path / "model")
    data = frame[["x", "size", "the kind"]].to_csv().encode()
    status, output, errors = firkin_command("predict", tmp_path / "model", input=data)
    assert status == 0, errors
    expected = model.predict(frame)
    np.testing.assert_array_equal(np.array(output.split()[1:], expected.dtype), expected)


def test_names_that_are_numbers(tmp_path):
    frame = pd.DataFrame(NUMBERS, columns=["2019", "2020", "2021"])
    firkin.dump(Ridge().fit(frame, [1, 5, 2]), tmp_path / "model")
    for data in (frame[["2021", "2019", "2020"]].to_csv(index=False), PLAIN):
        done = firkin_command("predict", tmp_path / "model", input=data.encode())
        assert_predicts(done, MODELS["plain"].predict(NUMBERS))


def test_documents(predict):
    frame, expected = pd.DataFrame({"text": DOCUMENTS}), MODELS["text"].predict_proba(DOCUMENTS)
    for data, options in [
        (frame.to_csv(index=False), []),
        (frame.to_csv(index=False, header=False), ["--no-header"]),
        (frame.assign(stars=1).to_csv(), ["--columns", "text"]),
    ]:
        assert_predicts(predict("text", data, "-m", "predict_proba", *options), expected)


def test_text_stays_text_in_a_spreadsheet_and_exact_in_json(predict):
    data = pd.DataFrame({"=id": FORMULAS[::-1], "x": range(8)}).to_csv(index=False)
    options = ["--columns", "x", "--keep", "=id", "-m", "predict,predict_proba"]
    rows = list(csv.reader(io.StringIO(predict("labels", data, *options)[1])))
    assert [row[1] for row in rows] == [
        "prediction",
        *(f"'{it}" for it in FORMULAS[:6]),
        "a;=b",
        "-7",
    ]
    assert (rows[0][0], rows[-1][0]) == ("'=id", "'=1+1")
    found = json_lines(predict("labels", data, "--json", *options)[1])
    assert [each["prediction"] for each in found] == FORMULAS
    assert [each[f"probability_{each['prediction']}"] for each in found] == [1] * 8


def test_a_header_alone_gives_a_header_alone(predict):
    assert predict("named", CLEAN.splitlines()[0]) == (0, "prediction\n", "")


def test_an_output_file_appears_only_whole_and_never_replaces_an_input(folder, tmp_path):
    data, output = tmp_path / "data.csv", tmp_path / "out.csv"
    data.write_text(PLAIN * 9000 + "1,2,x")
    output.write_text("before")
    assert firkin_command("predict", folder / "plain", data, "-o", output)[0] == 2
    assert (output.read_text(), len(list(tmp_path.iterdir()))) == ("before", 2)
    data.write_text(PLAIN * 9000)
    assert "would be lost" in firkin_command("predict", folder / "plain", data, "-o", data)[2]
    assert firkin_command("predict", folder / "plain", data, "-o", output) == (0, "", "")
    assert_predicts((0, output.read_text(), ""), np.tile(MODELS["plain"].predict(NUMBERS), 9000))


def test_rows_that_straddle_the_reads_are_whole(predict):
    many = pd.concat([FRAME] * 9000).assign(note='say "ä",\r\nthen')
    for encoding in ("utf-8", "utf-16"):
        data = many.to_csv(index=False, lineterminator="\r\n").encode(encoding)
        assert_predicts(predict("named", data), MODELS["named"].predict(many))


def test_it_answers_and_shows_progress_before_its_input_ends(folder, tmp_path):
    executable, output = Path(sys.executable).with_name("firkin"), tmp_path / "out.csv"
    terminal, errors = pty.openpty()
    os.set_blocking(terminal, False)
    with output.open("wb") as sink:
        command = [executable, "predict", folder / "plain"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sink, stderr=errors)
    with process:
        for _ in range(5000):
            process.stdin.write(PLAIN.encode() * 1000)
            if select.select([terminal], [], [], 0.01)[0]:
                break
        assert b"predicting: " in os.read(terminal, 1000)
        assert output.stat().st_size > 0
    assert process.returncode == 0
    os.close(terminal)
    os.close(errors)
