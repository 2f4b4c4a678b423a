"""Pictures of the Gabor pool (chapter 9) and of boosting's rounds (chapter 10)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from lipbook.features.gabor import BLOCKS, DELTA, N_DIRECTIONS, N_SCALES, POOL_SHAPE, wave_vectors
from lipbook.hmm.boosting import Round
from lipbook.plots.style import COLORS, ORANGE, SKY, VERMILION, figure

_INNER_SIDE = 0.84  # of a tile, so that our outline shows inside the paper's
_WHITE_LEVEL = 1.2  # above a scale's peak of 1, so that no tile melts into the white gaps
_COLOR_PERCENTILES = (0, 98)  # the few worst errors would use up the colour scale


def join_blocks(blocks: np.ndarray) -> np.ndarray:
    """Four (height, width) blocks, put back where they lie in the mouth."""
    return np.block([[blocks[0], blocks[1]], [blocks[2], blocks[3]]])


def frequency_plane(ratios: Sequence[float], delta: float = DELTA) -> Figure:
    """For each f, the discs in which the kernels pass at least half of their peak amplitude."""
    fig, axes = figure(1, len(ratios), height=2.7, sharey=True, squeeze=False)
    half_height_at = np.sqrt(2 * np.log(2))  # deviations from a Gaussian's peak
    legend = {}
    for ax, f in zip(axes[0], ratios, strict=True):
        for scale, directions in enumerate(wave_vectors(f)):
            for k in directions:
                radius = half_height_at * abs(k) / delta
                disc = Circle((k.real, k.imag), radius, color=COLORS[scale], alpha=0.7, linewidth=0)
                legend[str(scale)] = ax.add_patch(disc)
        # The finest scale lies pi / 2 from the origin. Show its discs whole, with 5% to spare.
        reach = max(2, 1.05 * np.pi / 2 * (1 + half_height_at / delta))
        bottom = 1.6 - reach  # no wave points downwards, so crop most of the lower half
        ax.set(xlim=(-reach, reach), ylim=(bottom, reach), aspect=1, title=f"f = {f:.3g}")
    axes[0, 0].set_ylabel("vertical")
    fig.supxlabel("horizontal frequency (radians a pixel)", size=11)
    fig.legend(legend.values(), legend, title="scale", loc="outside upper center", ncols=N_SCALES)
    return fig


def pool(magnitudes: np.ndarray, ours: Any = (), paper: Any = ()) -> Figure:
    """One frame's (4, 5, 8, height, width) outputs, with (block, scale, direction) rows outlined.

    Each scale has its own grey levels. Our selections are numbered by round.
    """
    fig, axes = figure(2, 2, height=3.9 if len(ours) else 3.6, sharex=True, sharey=True)
    block_axes = axes.ravel()
    scale_peaks = magnitudes.max(axis=(0, 2, 3, 4), keepdims=True)
    scaled = magnitudes / np.where(scale_peaks > 0, scale_peaks, 1)
    for ax, name, tiles in zip(block_axes, BLOCKS, scaled, strict=True):
        _draw_tiles(ax, tiles)
        ax.set_title(name)

    legend = {}
    for block, scale, direction in paper:
        ax = block_axes[block]
        legend["the paper’s eight"] = _outline(ax, direction, scale, SKY, side=1, style="--")
    for number, (block, scale, direction) in enumerate(ours, 1):
        ax = block_axes[block]
        legend["ours, by round"] = _outline(ax, direction, scale, ORANGE, side=_INNER_SIDE)
        _tag(ax, direction, scale, number, ORANGE)
    fig.supxlabel("direction", size=11)
    fig.supylabel("scale", size=11)
    if legend:
        fig.legend(legend.values(), legend, loc="outside upper center", ncols=2)
    return fig


def boosting_round(rounds: Sequence[Round], number: int) -> Figure:
    """Round `number`, from 1: every candidate's error above, and the clips' weights below."""
    fig, (top, bottom) = figure(2, 1, height=5.2, height_ratios=[1.7, 1])
    image = _draw_errors(top, rounds, number)
    fig.colorbar(image, label="weighted error (%)", extend="max")
    _draw_weights(bottom, rounds, number)
    return fig


def _draw_tiles(ax: Axes, tiles: np.ndarray) -> None:
    """(scales, directions, height, width) images as one mosaic, with a gap round each."""
    framed = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    mosaic = np.vstack([np.hstack(row) for row in framed])
    extent = (-0.5, N_DIRECTIONS - 0.5, N_SCALES - 0.5, -0.5)
    ax.imshow(mosaic, extent=extent, vmin=0, vmax=_WHITE_LEVEL, aspect=0.7, interpolation="nearest")
    ax.set(xticks=range(N_DIRECTIONS), yticks=range(N_SCALES), frame_on=False)
    ax.tick_params(length=0)


def _draw_errors(ax: Axes, rounds: Sequence[Round], number: int) -> Any:
    current = rounds[number - 1]
    # All rounds share one colour scale, so that they can be compared.
    low, high = 100 * np.nanpercentile([each.errors for each in rounds], _COLOR_PERCENTILES)
    errors = join_blocks(100 * current.errors.reshape(POOL_SHAPE))
    high = max(high, low + 1)  # equal errors would leave the scale no range
    image = ax.imshow(errors, cmap="viridis_r", vmin=low, vmax=high, aspect="auto")
    ax.axvline(N_DIRECTIONS - 0.5, color="white", linewidth=3)
    ax.axhline(N_SCALES - 0.5, color="white", linewidth=3)
    for index in range(number):
        x, y = _place_in_pool(rounds[index].choice)
        _tag(ax, x, y, index + 1, "white")
    x, y = _place_in_pool(current.choice)
    _outline(ax, x, y, VERMILION, side=1)
    ax.set_xticks(range(2 * N_DIRECTIONS), np.tile(range(N_DIRECTIONS), 2))
    ax.set_yticks(range(2 * N_SCALES), np.tile(range(N_SCALES), 2))
    ax.set(xlabel="direction", ylabel="scale")
    ax.set_title(f"Round {number}: error {current.error:.1%}, vote {current.vote:.2f}")
    return image


def _draw_weights(ax: Axes, rounds: Sequence[Round], number: int) -> None:
    missed = rounds[number - 1].wrong
    clips = np.arange(len(missed))
    all_weights = len(clips) * np.array([each.weights for each in rounds])  # the average is 1
    weights = all_weights[number - 1]
    ax.plot(clips[~missed], weights[~missed], ".", ms=4, label="recognised")
    ax.plot(clips[missed], weights[missed], "x", ms=4, label="missed")
    ax.set(xlabel="training clip", ylabel="weight ÷ average", yscale="log")
    ax.minorticks_off()  # dozens of them take longer to draw than all the rest
    # All rounds share one range, which always takes in the ticks at 0.1 and 10.
    lowest = min(all_weights.min() / 1.5, 0.09)
    highest = max(all_weights.max() * 1.5, 11)
    ax.set_ylim(lowest, highest)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 0.95), ncols=2, markerscale=1.5)


def _place_in_pool(sub_vector: int) -> tuple[int, int]:
    """The (x, y) of a sub-vector, when the four blocks' tables of scale by direction are joined."""
    block, scale, direction = np.unravel_index(sub_vector, POOL_SHAPE)
    block_row, block_column = divmod(block, 2)
    return int(block_column * N_DIRECTIONS + direction), int(block_row * N_SCALES + scale)


def _tag(ax: Axes, x: float, y: float, number: int, color: str) -> None:
    box = {"boxstyle": "square,pad=0.05", "color": color}
    ax.text(x, y, str(number), ha="center", va="center", size=9, bbox=box)


def _outline(ax: Any, x: float, y: float, color: str, side: float, style: str = "-") -> Rectangle:
    box = Rectangle((x - side / 2, y - side / 2), side, side, fill=False, color=color)
    box.set(linewidth=2, linestyle=style, clip_on=False, zorder=4)
    return ax.add_patch(box)
