"""ogbn-arxiv. We hold no checksum of its archive, so the user supplies it."""

from engine.data.spec import GENERATED_SPLITS, DatasetSpec, Supplied

SPECS = (
    DatasetSpec(
        "arxiv",
        "Arxiv",
        "Computer science papers on arXiv, joined by citations. The older ones are for training.",
        "ogbn-arxiv: Hu et al. 2020 (ODC-BY); Wang et al. 2020.",
        "engine.data.readers.large:read_arxiv",
        ("public", *GENERATED_SPLITS),
        supplied=Supplied(
            ("arxiv.zip", "arxiv", "ogbn_arxiv"),
            "Fetch http://snap.stanford.edu/ogb/data/nodeproppred/arxiv.zip, and put it",
        ),
        nodes=170_000,
    ),
)
