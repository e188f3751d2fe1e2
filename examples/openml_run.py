"""Runs a model on an OpenML task, publishes the run with the fitted model, and fetches that.

usage: python examples/openml_run.py SERVER TASK

SERVER is the address of the XML API. The key comes from openml's own configuration.
"""

import sys

import openml
from sklearn.tree import DecisionTreeClassifier

import firkin


def main(server: str, task_id: int) -> None:
    openml.config.server = server
    task = openml.tasks.get_task(task_id)
    model = DecisionTreeClassifier(max_depth=3)
    run = firkin.openml.publish(openml.runs.run_model_on_task(model, task))

    print(firkin.inspect(firkin.openml.download(run.run_id)).provenance["data"]["reference"])
    fitted = firkin.openml.load_model(run.run_id)
    print(
        f"the model of run {run.run_id} scores {fitted.score(*task.get_X_and_y('dataframe')):.2f}"
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
