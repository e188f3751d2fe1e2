import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import firkin
from sklearn_samples import LABELS, X

MARKUP = '"><img src=x onerror=alert(1)>'


def unchanged(X):
    """</pre><script>alert(2)</script> "><img src=x onerror=alert(1)>"""
    return X


def marked_up_file(folder):
    """A model with markup in every text that a page shows."""
    frame = pd.DataFrame(X, columns=[f"{MARKUP}{i}" for i in range(5)])
    labels = np.array([MARKUP, "\x1b[2J", "\u202e</b>"])[LABELS]
    steps = [(MARKUP, FunctionTransformer(unchanged)), ("tree", DecisionTreeClassifier())]
    model = Pipeline(steps).fit(frame, labels)
    (folder / "train.py").write_text(f"# </pre>{MARKUP}\x1b")
    asked = firkin.Provenance(script=folder / "train.py", reference=MARKUP, scores={MARKUP: [1, 2]})
    file = folder / f"{MARKUP}.firkin"
    firkin.dump({"m": model, MARKUP: np.ones(9)}, file, metadata={MARKUP: MARKUP}, provenance=asked)
    return file
