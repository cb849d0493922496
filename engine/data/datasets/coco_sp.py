"""COCO-SP. We hold no checksum of its files, so the user supplies them."""

from engine.data.spec import DatasetSpec, Supplied
from engine.options import Option

PART = Option("part", "Part", "Which of COCO-SP's files holds the image.", "val", choices=("train", "val", "test"))
IMAGE = Option("image", "Image", "Its place in that file, from 0.", 0, (0, 1_000_000))

SPECS = (
    DatasetSpec(
        "coco-sp",
        "COCO-SP",
        "The superpixels of one photograph, joined where they touch, and classed by the object that they show.",
        "Dwivedi et al. 2022; labels by COCO's annotators, Lin et al. 2014 (CC BY 4.0).",
        "engine.data.readers.large:read_coco_sp",
        ("sparse", "random", "balanced"),
        supplied=Supplied(
            ("coco-sp/raw",),
            "Fetch it as PyG's LRGBDataset does, and put coco-sp/raw, with its train, val and test pickles,",
        ),
        options=(PART, IMAGE),
        metric="macro_f1",
    ),
)
