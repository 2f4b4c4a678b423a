"""Several results as one table (chapter 4)."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from lipbook.experiments.statistics import paired


def score_table(results: Mapping[Any, Any], against: Hashable | None = None) -> pd.DataFrame:
    """Each result's accuracy with its 95% interval, and perhaps its difference from one of them.

    Parameters
    ----------
    results
        `{label: result}`, as from `evaluate_many` or `learning_curve`.
    against
        A label. Each row then also has its accuracy minus that one's, by `statistics.paired`,
        so all must be results on the same clips of single words.

    Returns
    -------
    DataFrame
        A row for each label, in fractions: `accuracy`, `accuracy_low` and `accuracy_high`, and
        with `against` also `difference`, `difference_low` and `difference_high`.

    Examples
    --------
    >>> import lipbook
    >>> from lipbook.experiments import learning_curve
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})
    >>> curve = learning_curve(lipbook.recognizer("dct", n_components=8), corpus)
    >>> score_table(curve, against=3).shape
    (3, 6)
    """
    if against is not None and against not in results:
        raise ValueError(f"against={against!r}: expected one of the labels {list(results)}")
    rows = []
    for label, result in results.items():
        low, high = result.interval()
        row = {"accuracy": result.accuracy, "accuracy_low": low, "accuracy_high": high}
        if against is not None:
            row["difference"] = 0.0
            if label != against:  # a result's difference from itself has no interval
                found = paired(result, results[against])
                row["difference"] = found.mean
                row["difference_low"] = found.low
                row["difference_high"] = found.high
        rows.append(row)
    return pd.DataFrame(rows, index=pd.Index(list(results)))
