"""Make the tour's stops from real runs on the data that ships. Every figure in their sentences is measured here."""

import json
from collections.abc import Callable

import numpy as np

from engine.analysis.sandbox.simulation import simulate
from engine.analysis.sandbox.worlds import ring
from engine.analysis.spectrum import spectrum
from engine.analysis.trajectories import trace
from engine.api.meshes.matching import example_pair, map_meshes
from engine.api.publishing.tour import Stop
from engine.api.runs import baseline_config
from engine.api.training.queue import DEEP
from engine.api.views.depth import open_forward_pass
from engine.api.views.exports import direction_panels
from engine.figures.captions import dataset_credit, percent, scored_caption
from engine.figures.depth.player import trajectory_panel
from engine.figures.meshes.pair import Pair
from engine.figures.meshes.staging import staged_pair
from engine.figures.sandbox import BUMP, bump_panel
from engine.figures.spectra import eigenvalue_figure
from engine.meshes.files.names import BODIES_CREDIT
from engine.runs.run import Run
from engine.tasks.nodes.config import NodeConfig
from engine.training.config import RunConfig

Trainer = Callable[[RunConfig], Run]
"""Gives a finished run with these settings."""


def depth(trained: Trainer) -> Stop:
    gcn, mix = (trained(NodeConfig.resolve({"model": model, "layers": DEEP})) for model in ("gcn", "mix-ad"))
    trained(baseline_config(NodeConfig(mix.config)))  # its score travels with the two
    return Stop(
        title="A deep GCN collapses, and Mix(AD) keeps the classes apart",
        sentences=[
            "Each dot is a handwritten digit, joined to those that look like it, and placed by the direction in which "
            "its features point after each layer of a network.",
            f"After {DEEP} layers a plain GCN has drawn them all together and has {percent(gcn.test_accuracy)} test "
            f"accuracy, while Mix(AD), which lets features flow like a fluid, has {percent(mix.test_accuracy)}.",
        ],
        panels=direction_panels([gcn, mix]),
        unit="Layer",
        caption=f"Two trained runs. Data: {dataset_credit(mix.config)}",
        page="train",
        address=NodeConfig(mix.config).query_params(),
        run_ids=[gcn.run_id, mix.run_id],
    )


def clusters(trained: Trainer) -> Stop:
    config = NodeConfig.resolve(
        {"dataset": "csbm", "homophily": 0.1, "model": "uygcn", "laplacian": "signed", "cns_per_class": 3}
    )
    run, without, mlp = map(trained, (config, config.changed(cns_per_class=0), baseline_config(config)))
    forward_pass = open_forward_pass(run)
    own, signed = (spectrum(forward_pass.data, count) for count in (0, config["cns_per_class"]))
    return Stop(
        title="Collapsing nodes pull a heterophilic graph into clusters",
        sentences=[
            "Here nine edges in ten join different classes, so collapsing nodes (the diamonds) are added, which "
            "attract the training nodes of their own class and repel the others.",
            f"The repulsion gives the graph's Laplacian {signed.negative:,} negative eigenvalues, which are patterns "
            "that grow where plain diffusion would fade them.",
        ],
        panels=[trajectory_panel(scored_caption(run), trace(forward_pass))],
        unit="Layer",
        figure=json.loads(eigenvalue_figure(own, signed).update_layout(template=None).to_json()),
        caption=(
            "A trained run on a generated graph. Test nodes have no edge to a CN: they score "
            f"{percent(run.test_accuracy)}, against {percent(without.test_accuracy)} without CNs and "
            f"{percent(mlp.test_accuracy)} for an MLP."
        ),
        page="train",
        address=config.query_params(),
        run_ids=[run.run_id, without.run_id],
    )


def transport(_: Trainer) -> Stop:
    world = ring()
    start, velocity = world.bump(BUMP["width"]), world.velocity("rotating")
    runs = {
        name: simulate(world.graph, name, start, velocity, BUMP["step"], int(BUMP["steps"]))
        for name in ("diffusion", "advection", "burgers")
    }
    moved = {name: int(np.diff(run.values[[0, -1]].argmax(axis=1))[0]) % len(start) for name, run in runs.items()}
    return Stop(
        title="Advection and Burgers carry a bump that diffusion flattens",
        sentences=[
            "Most graph networks spread features as heat spreads, so a bump on a ring of nodes sinks where it stands.",
            f"Advection carries it {moved['advection']} nodes along, and under Burgers' equation its top outruns its "
            "foot and forms a shock.",
        ],
        panels=[bump_panel(name, world, run) for name, run in runs.items()],
        unit="Step",
        caption="The models' own fluxes, untrained, on a ring that is cut open. The velocity is given, not learned.",
        page="sandbox",
    )


def bodies(_: Trainer) -> Stop:
    pair = Pair.of(meshes := example_pair(), map_meshes(*meshes))
    staged, (first, second) = staged_pair(pair, "Colour"), (f"{len(mesh.vertices):,}" for mesh in meshes)
    staged["figure"] = json.loads(staged["figure"].update_layout(template=None).to_json())
    return Stop(
        title="Two bodies are matched, whatever their triangles",
        sentences=[
            "The same diffusion and transport, taken on a surface, tell each point of a body what it is.",
            f"These two people differ in shape, in pose and in their triangles, with {first} and {second} vertices. "
            "B is painted, and each vertex of A takes the colour of the point that the network found for it.",
        ],
        panels=[],
        unit="Morph",
        meshes=staged,
        caption=f"The matcher that ships with Orrery, on two synthetic bodies that it never saw. {BODIES_CREDIT}",
        page="meshes",
    )


MAKERS = {maker.__name__: maker for maker in (depth, clusters, transport, bodies)}
