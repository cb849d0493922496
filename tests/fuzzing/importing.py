"""An import that stores nothing, for the targets that read graphs."""

from unittest.mock import patch

import engine
from engine.data.importing.limits import LIMITS

# Low, so that an input which is within them is quick, and one which gets round them meets the cap on memory.
LOW_LIMITS = {"bytes": 10**7, "nodes": 10**4, "edges": 10**5, "cells": 10**6, "feature values": 10**6}


def read(path, *others):
    with patch.dict(LIMITS, LOW_LIMITS), patch("engine.api.data.importing.write_graph"):
        engine.import_graph([path, *others], "fuzzed")
