"""The scores of dense correspondence, as rows of text. Importing this loads no numerical library."""

from collections.abc import Sequence

from engine.data.meshes.names import is_faust
from engine.figures.captions import model_caption, percent
from engine.runs.run import Run

QUOTED = "Table 8, quoted"
TABLE_8 = {
    **{"mix-aw": 0.989, "mix-ad": 0.782, "advection": 0.722, "burgers": 0.804},
    **{"diffusion": 0.642, "wave": 0.999, "monet": 0.891},
}
OTHERS_QUOTED = "The advection paper's Table 8 also has ACNN at 63.8%, FMNet at 98.2% and SplineCNN at 99.2% (quoted)."


def score_rows(runs: Sequence[Run]) -> list[dict[str, str]]:
    """Each cell has the exact matches and the mean geodesic error. The paper's figure stands only beside FAUST."""
    rows = []
    for run in runs:
        row = {"Model": model_caption(run.config)}
        for title, ending in (("Test meshes", ""), ("Renumbered", "_renumbered"), ("Edges flipped", "_flipped")):
            exact, error = run.scores.get(f"exact{ending}"), run.scores.get(f"geodesic_error{ending}")
            row[title] = run.status if exact is None else f"{percent(exact)} · {error:.4f}"
        if is_faust(run.config["meshes"]):
            row[QUOTED] = percent(TABLE_8.get(run.config["model"]))
        rows.append(row)
    return rows
