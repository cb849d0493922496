"""Keep what has been computed from a run at one epoch."""

from collections.abc import Callable, Hashable

from engine.api.views.layers import RunAtEpoch
from pages.widgets.common.caching import Result, cached


def cached_for_run(function: Callable[..., Result], at_epoch: RunAtEpoch, *options: Hashable) -> Result:
    """function(at_epoch, *options, progress), computed once."""
    key = (function.__name__, at_epoch.run.run_id, at_epoch.epoch, *options)
    return cached(key, lambda progress: function(at_epoch, *options, progress))
