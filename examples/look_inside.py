"""Writes a page on a model, and says what changed when it was trained again.

usage: python examples/look_inside.py [FOLDER]
"""

import sys
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import firkin


def main(folder: Path) -> None:
    wine = load_wine(as_frame=True)
    for depth in (3, 5):
        tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
        model = make_pipeline(StandardScaler(), tree).fit(wine.data, wine.target_names[wine.target])
        firkin.dump(model, folder / f"depth-{depth}.firkin")

    # In a notebook, `firkin.inspect(file)` as the last line of a cell shows the same page.
    page = folder / "depth-5.html"
    page.write_text(firkin.inspect(folder / "depth-5.firkin").html(), encoding="utf-8")
    print(f"wrote {page}")
    print(firkin.diff(folder / "depth-3.firkin", folder / "depth-5.firkin"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
