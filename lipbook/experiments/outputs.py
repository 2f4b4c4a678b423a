"""The output of a feature step: made only when it is needed, and kept on disk when that pays.

A rerun that changes only the HMMs then finds each fold's features ready, and never touches a pixel.
"""

import time
from collections.abc import Callable
from typing import Any

from lipbook import cache

Features = dict[int, Any]  # by the clip's position

LARGEST_KEPT = 100e6  # bytes
# Output that is made faster than this, in bytes a second, is not worth the disk that it would take.
FASTEST_KEPT = 40e6


class Output:
    """Features that are at hand."""

    def __init__(self, features: Features | None) -> None:
        self.features = features
        self.seconds = 0.0  # how long another run would take to get them again

    def get(self) -> Features:
        assert self.features is not None
        return self.features


class StepOutput(Output):
    """What `step` makes of `source`. Without a `cache_key` it never goes to the disk."""

    def __init__(
        self, step: Callable[[Features], Features], source: Output, cache_key: str | None
    ) -> None:
        super().__init__(None)
        self.step = step
        self.source = source
        self.cache_key = cache_key

    def get(self) -> Features:
        if self.features is None and self.cache_key:
            self.features = cache.load(self.cache_key)
        if self.features is None:
            self.features = self._make()
        return self.features

    def _make(self) -> Features:
        inputs = self.source.get()
        start = time.perf_counter()
        features = self.step(inputs)
        self.seconds = self.source.seconds + time.perf_counter() - start
        if self.cache_key and self._is_worth_keeping(features):
            cache.store(self.cache_key, features)
            self.seconds = 0.0
        return features

    def _is_worth_keeping(self, features: Features) -> bool:
        n_bytes = sum(clip.nbytes for clip in features.values())
        return n_bytes <= min(LARGEST_KEPT, FASTEST_KEPT * self.seconds)
