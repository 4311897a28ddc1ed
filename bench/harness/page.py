"""Puts the tables and the chart into the manual."""

from pathlib import Path

from . import chart, table
from .results import BenchError, Results

START, END = "<!-- bench:start -->", "<!-- bench:end -->"
CHART = "images/cost.svg"


def around_markers(path: Path) -> tuple[str, str]:
    text = path.read_text(encoding="utf-8")
    before, _, rest = text.partition(f"{START}\n")
    if text.count(START) != 1 or text.count(END) != 1 or END not in rest:
        raise BenchError(f"{path} needs one line {START}, and later one line {END}")
    return before, rest.partition(END)[2]


def write(path: Path, results: Results) -> None:
    before, after = around_markers(path)
    body = table.render(results)
    if svg := chart.render(results):
        (path.parent / CHART).parent.mkdir(exist_ok=True)
        (path.parent / CHART).write_text(svg, encoding="utf-8")
        body = f"![CPU for a player against the number of players, for each server]({CHART})\n\n{body}"
    path.write_text(f"{before}{START}\n\n{body}\n\n{END}{after}", encoding="utf-8")
