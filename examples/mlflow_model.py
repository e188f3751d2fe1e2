"""Logs a model to MLflow, registers it, and loads it again both ways.

usage: python examples/mlflow_model.py TRACKING_URI
"""

import sys

import mlflow
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

import firkin


def main(server: str) -> None:
    mlflow.set_tracking_uri(server)
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = RandomForestClassifier(30, random_state=0).fit(X, y)
    with mlflow.start_run():
        logged = firkin.mlflow.log_model(
            model, name="model", input_example=X[:5], registered_model_name="wine"
        )

    uri = f"models:/wine/{logged.registered_model_version}"
    print("as itself:", firkin.mlflow.load_model(uri).score(X, y))
    print("as a pyfunc:", firkin.mlflow.load_pyfunc(uri).predict(X[:3]))


if __name__ == "__main__":
    main(sys.argv[1])
