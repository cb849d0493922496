"""The graphs of web pages that Pei et al. published with Geom-GCN, and their ten splits."""

from engine.data.spec import GENERATED_SPLITS, DatasetSpec, FileSet

_GEOM_GCN = "graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f"
_CORRECTED_WEBKB = "bingzhewei/geom-gcn/1124af17444d7fd09686504ec46caa3f39f4f632"
_WEBKB_CREDIT = "CMU WebKB project; Pei et al. 2020."


def ten_splits(folder: str, stem: str) -> FileSet:
    return FileSet(folder, f"{_GEOM_GCN}/splits", tuple(f"{stem}_split_0.6_0.2_{number}.npz" for number in range(10)))


def _geom_gcn(name: str, title: str, summary: str, credit: str, folder: str, source: str) -> DatasetSpec:
    stem = name.split("-")[0]
    return DatasetSpec(
        name,
        title,
        summary,
        credit,
        "engine.data.readers.benchmarks:read_geom_gcn",
        ("geom-gcn", *GENERATED_SPLITS),
        FileSet(folder, f"{source}/new_data/{stem}", ("out1_node_feature_label.txt", "out1_graph_edges.txt")),
        ten_splits(folder, stem),
    )


def _webkb(title: str) -> DatasetSpec:
    name = title.lower()
    summary = f"Web pages of the computer science department at {title}, joined by their links."
    return _geom_gcn(name, title, summary, _WEBKB_CREDIT, f"WebKB/{name}/raw", _CORRECTED_WEBKB)


SPECS = (
    _webkb("Cornell"),
    _geom_gcn(
        "cornell-pre2022",
        "Cornell (before 2022)",
        "Cornell as published until July 2022, with Texas's features and labels. For comparing with older papers.",
        _WEBKB_CREDIT,
        "WebKB_pre2022/cornell/raw",
        _GEOM_GCN,
    ),
    _webkb("Texas"),
    _webkb("Wisconsin"),
    _geom_gcn(
        "chameleon",
        "Chameleon",
        "Wikipedia pages, classed by traffic. Its duplicate nodes leak between training and test.",
        "Rozemberczki, Allen and Sarkar 2021; Pei et al. 2020.",
        "WikipediaNetwork/chameleon/geom_gcn/raw",
        _GEOM_GCN,
    ),
)
