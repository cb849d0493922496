"""What a search for remedies found, in words, rows and lines of PyG. Importing this loads no numerical library."""

import re
from functools import partial

from engine.experiments.remedies.findings import Remedies, RemedyResult
from engine.figures.captions import function_name, metric_title, score_text
from engine.models.lookup import as_keywords, needs_this_process, reference_of
from engine.models.registry import is_known, model_title
from engine.models.spec import SOURCE
from engine.options import is_argument
from engine.runs.run import Run
from engine.tasks.nodes.config import NodeConfig
from engine.training.functions import functions_in

_IMPORTS = {
    "log": "math",
    "ModuleList": "torch.nn",
    **dict.fromkeys(("BatchNorm", "JumpingKnowledge", "LayerNorm", "Linear", "PairNorm"), "torch_geometric.nn"),
    "dropout_edge": "torch_geometric.utils",
}
_NORMS = {
    "batch": "BatchNorm(channels, track_running_stats=False)",
    "layer": 'LayerNorm(channels, mode="node")',
    "pair": "PairNorm()",
}


def remedy_rows(found: Remedies) -> list[dict[str, str]]:
    """The sick run, and then each remedy that reached the final. A score is the mean over the seeds."""
    finalists = [each for each in found.results if each.is_final] or found.results
    finalists.sort(key=lambda each: (each == found.winner(), each in found.winners), reverse=True)
    return [_row(found, "None: the run as it is", found.sick), *(_row(found, str(x.run.remedy), x) for x in finalists)]


def dropped_sentence(found: Remedies) -> str:
    dropped = [each.run for each in found.results if not each.is_final]
    if not dropped or len(dropped) == len(found.results):
        return ""
    told = (
        f"{run.remedy} ({score_text(run.metric, run.val_score) if run.best_epoch else run.status})" for run in dropped
    )
    return f"Dropped after a short trial, by validation, with ties to the likelier: {'; '.join(told)}."


def remedy_sentence(found: Remedies) -> str:
    if not (best := found.winner()):
        return "No remedy has a score yet."
    text = partial(score_text, found.run.metric)
    before = text(found.sick.val_score) if found.run.best_epoch else "none at all"
    own = found.winner(keeping_layers=True)
    caveat = "" if found.confirmed else " This is not yet confirmed on three seeds: run the search again to go on."
    caveat += " Time cut some trials short, so more minutes may find better." if found.cut_short else ""
    if not found.helps:
        return (
            f"Nothing helps: the best, “{best.run.remedy}”, has a validation {metric_title(found.run.metric)} of "
            f"{text(best.val_score)}, against {before} as it is.{caveat}"
        )
    words = (
        f"“{best.run.remedy}” takes the validation {metric_title(found.run.metric)} from {before} to "
        f"{text(best.val_score)} at the same depth"
    )
    if own and own.run == best.run:
        return f"{words}, and keeps the run's own layers.{caveat}"
    if own and found.gain(own) >= found.least_gain:
        return f"{words}. The best with the run's own layers is “{own.run.remedy}”, at {text(own.val_score)}.{caveat}"
    return f"{words}.{' Nothing helps its own layers.' if own else ''}{caveat}"


def cures(found: Remedies) -> dict[str, Run]:
    """The winners that help, by what they are best of."""
    own, best = found.winner(keeping_layers=True), found.winner()
    winners = {"The best with its own layers": own, "The best of all": best}
    if own and best and own.run == best.run:
        winners = {"The best of all, with its own layers": best}
    return {title: each.run for title, each in winners.items() if each and found.gain(each) >= found.least_gain}


def remedy_command(cured: Run) -> str:
    """Where no command can name its model, loss or optimiser, the call."""
    config = NodeConfig(cured.config)
    if cured.task.command(config) and not functions_in(config):
        return config.command()
    given = config.overrides() if is_known(config["model"]) else dict(config)
    apart = ("dataset", "model", SOURCE.name)
    options = {name: repr(x) for name, x in given.items() if name not in apart and not is_argument(name)}
    options |= {name: function_name(config[name]) for name in functions_in(config)}
    options |= {"set": repr(arguments)} if (arguments := as_keywords(given)) else {}
    name, model = config["model"].partition(":")[2], repr(reference_of(config["model"]))
    if needs_this_process(config):
        model = f"{{{name!r}: model}}" if name == model_title(config["model"]) else name  # the user named it, or not
    return f"engine.train({config['dataset']!r}, {model}{''.join(f', {name}={x}' for name, x in options.items())})"


def pyg_lines(sick: Run, cured: Run) -> str:
    """The change in PyG, for hidden layers of one width. It is empty for a change that has none."""
    new = {name: value for name, value in cured.config.items() if value != sick.config.get(name)}
    if "model" in new:
        return ""
    setup, before, body = [f"# Pass {name}={value!r}" for name, value in as_keywords(new).items()], [], []
    if strength := new.get("identity_mapping"):
        setup += [
            "for layer, conv in enumerate(convs, start=1):",
            f"    beta = log(1 + {strength:g} / layer)",
            "    maps = [part for part in conv.children() if isinstance(part, Linear)]",
            "    for part in maps:",
            "        part.register_forward_hook(lambda _, x, y, b=beta, n=len(maps): (x[0] / n).lerp(y, b))",
        ]
    if (norm := new.get("normalization")) in _NORMS:
        setup.append(f"norms = ModuleList({_NORMS[str(norm)]} for _ in convs)")
        if new.get("residual_connection") and norm != "pair":
            setup += ["for parameter in norms.parameters():", "    parameter.data.zero_()"]
        body.append("z = norms[layer](z)")
    if alpha := new.get("initial_residual"):
        before.append("first = x")
        body.append(f"z = {1 - alpha:g} * z + {alpha:g} * first")
    if new.get("residual_connection"):
        body.append("z = z + x")
    if rate := new.get("edge_dropout"):
        before.append(
            f"edge_index, _ = dropout_edge(edge_index, {rate:g}, force_undirected=True, training=self.training)"
        )
    body, after = [*body, "x = z.relu()"], []
    if mode := new.get("jumping_knowledge"):
        before, body, after = (
            [*before, "kept = []"],
            [*body, "kept.append(x)"],
            [f"x = JumpingKnowledge({mode!r})(kept)"],
        )
    loop = ["for layer, conv in enumerate(convs):", *(f"    {line}" for line in ["z = conv(x, edge_index)", *body])]
    is_round = len(body) > 1 or "identity_mapping" in new or before
    if not is_round:
        return "\n".join(setup)
    lines = ["# convs are the hidden layers, each from `channels` to `channels`.", *setup, "# In forward:"]
    code = "\n".join([*lines, *before, *loop, *after])
    imports = (f"from {module} import {name}" for name, module in _IMPORTS.items() if re.search(rf"\b{name}[()]", code))
    return "\n".join([*imports, code])


def _row(found: Remedies, title: str, result: RemedyResult) -> dict[str, str]:
    run, metric = result.run, metric_title(found.run.metric)
    is_scored = any(each.best_epoch for each in result.seeds)
    return {
        "Remedy": title,
        "Own layers": "yes" if found.keeps_layers(run) else "no",
        f"Validation {metric}": score_text(run.metric, result.val_score) if is_scored else run.status,
        "Test": score_text(run.metric, result.test_score) if is_scored else "–",
        "Seeds": str(len(result.seeds)),
        "Epochs": str(run.epochs),
        "Run": run.run_id,
    }
