"""The choices and ranges of the chapters' parameters, as named types.

papermill cannot parse `Literal[...]` in a `parameters` cell, but it can parse a name. Listing a
chapter's parameters imports this module, so it must import nothing slow.
"""

from typing import Annotated, Literal

from annotated_types import Interval

MOST_STATES = 256
MOST_GAUSSIANS = 256
MOST_ITERATIONS = 10_000

# Every chapter
Framing = Literal["face", "loose", "mouth"]
Preset = Literal["quick", "paper"]

# Testing, and the HMMs
Protocol = Literal["unseen-speaker", "seen-speaker"]
FoldCount = Annotated[int, Interval(ge=2)]
Covariance = Literal["diag", "tied-diag", "tied-spherical"]
StateCount = Annotated[int, Interval(gt=0, le=MOST_STATES)]
MixtureCount = Annotated[int, Interval(gt=0, le=MOST_GAUSSIANS)]
UpdateCount = Annotated[int, Interval(gt=0, le=MOST_ITERATIONS)]

# The first paper
Scaling = Literal["pooled", "centered"]
KernelMethod = Literal["pca", "ica"]
ICAKernel = Literal["basis", "filter"]
FilterBorder = Literal["reflect", "zero"]

# The second paper
GaborBorder = Literal["zero", "reflect", "nearest", "wrap", "neighbors"]
ScaleRatio = Annotated[float, Interval(gt=1, le=4)]
WindowWidth = Annotated[float, Interval(gt=1, le=12.57)]  # up to 4π
RoundCount = Annotated[int, Interval(ge=1, le=160)]  # each round uses up one of the sub-vectors
BoostingRule = Literal["samme", "m1"]
Combination = Literal["log-likelihood", "likelihood", "posterior", "vote"]
LearningRate = Annotated[float, Interval(gt=0, le=1)]

# Beyond the papers
Shrinkage = Annotated[float, Interval(ge=0.001, le=1000)]
