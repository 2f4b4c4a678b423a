"""One chapter run at every point of a grid."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import nbformat

from lipbook.publish.execute import failure, headline, run_all
from lipbook.publish.folders import check_free, install
from lipbook.publish.grid import check_distinct, describe, grid_points
from lipbook.publish.jobs import Fingerprint, prepare
from lipbook.publish.parameters import overrides
from lipbook.publish.sources import has_tag, read_notebook
from lipbook.publish.sweep_report import PLOT, TABLE, Outcome, chapter_plot, to_csv


def sweep(
    path: Path,
    grid: Mapping[str, list[Any]],
    fixed: Mapping[str, Any],
    out: Path,
    fingerprint: Fingerprint,
    with_clips: Callable[[dict[str, Any]], dict[str, Any]],
) -> list[str]:
    """Write results.csv, results.png and each point's notebook to `out`; return the failures.

    `with_clips` may put a file of clips in place of a point's corpus, once all points are checked.
    """
    points = grid_points(grid)
    if not any(has_tag(cell, "results") for cell in read_notebook(path).cells):
        raise ValueError(f"{path.name} has no cell tagged `results` for a sweep to read")
    all_values = [overrides(path, {**fixed, **point}) for point in points]
    check_distinct(all_values)
    file_names = [f"points/{number:03}.ipynb" for number in range(1, len(points) + 1)]
    check_free(out, [TABLE, PLOT, *file_names])

    jobs = [prepare(path, with_clips(values), fingerprint) for values in all_values]
    notebooks = run_all(jobs, remote=True)

    files = {}
    outcomes = []
    failures = []
    for values, notebook, file_name in zip(all_values, notebooks, file_names, strict=True):
        files[file_name] = nbformat.writes(notebook).encode()
        point = {name: values[name] for name in grid}
        report = failure(notebook)
        if report:
            failures.append(f"At {describe(point)}: {report}")
        error = report.strip().split("\n")[-1]  # a traceback ends with the error
        outcomes.append(Outcome(point, headline(notebook), {"notebook": file_name, "error": error}))
    files[TABLE] = to_csv(outcomes)
    files[PLOT] = chapter_plot(outcomes)
    install(out, files, replaces=("points/",))
    return failures
