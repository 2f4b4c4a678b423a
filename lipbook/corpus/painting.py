"""How the synthetic mouth looks: skin, lips, teeth and tongue, painted over one another.

Coordinates are those of the upright mouth, in pixels from its centre: u across and v down. Tones
run from 0 (black) to 1 (white). Arrays are (frames, height, width), or broadcast to that.
The bare numbers are the drawing itself: sizes in pixels and depths of shading, from no formula.
"""

import copy
from dataclasses import dataclass

import numpy as np

TEXTURE_SIDE = 256
Box = tuple[slice, slice, slice]  # of frames, rows and columns


@dataclass
class Face:
    """One speaker's looks, habits and usual place before the camera."""

    half_width: float  # of the mouth at rest
    upper: float  # the thickness of the upper lip
    lower: float  # and of the lower
    bow: float  # the depth of the dip in the upper lip
    smile: float  # how far the corners droop; a smile is negative
    slant: float  # how far the right corner lies below the middle
    nose: float  # its distance above the mouth
    tooth: float  # the width of one
    bite: float  # how far the upper teeth reach down
    skin: float  # its tone
    lip: float  # their tone, as a share of the skin's
    gloss: float  # the strength of the shine on the lower lip
    stubble: float  # none if it is negative
    side_light: float  # positive if the lamp is on the right
    effort: float  # how large the movements are
    pace: float  # above 1 for a fast talker
    accent: np.ndarray  # (sounds, 6) departures from the usual shape of each sound
    pose: np.ndarray  # dx, dy, angle and the logarithm of the scale
    texture: np.ndarray  # (TEXTURE_SIDE, TEXTURE_SIDE) pores and blotches


class Mouth:
    """A face's mouth in the shapes (frames, 6) of `speech.articulate`, with its outlines."""

    def __init__(self, face: Face, shapes: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
        # Each column becomes (frames, 1, 1), to broadcast over the pixels.
        gap, width, pout, lift, tongue, tuck = shapes.astype(np.float32).T[..., None, None]
        self.u = u
        self.v = v
        self.gap = 21 * gap.clip(0)  # in pixels; lips pressed together have none
        self.pout = pout
        self.tongue = tongue
        self.tuck = tuck
        self.half_width = face.half_width * width
        self.across = u / self.half_width  # -1 and 1 at the corners

        # How full the lips, and the opening between them, are at each place across
        squared = self.across * self.across
        self.outer = (1 - squared).clip(0) ** (0.85 - 0.25 * pout)
        opening_reach = 0.92 - 0.3 * pout.clip(0, 1.2)  # a pout keeps it from the corners
        inner = (1 - (self.across / opening_reach) ** 2).clip(0) ** 0.7

        # The upper lip rises a little, and the jaw drops by the rest of the gap.
        rise = self.gap * (0.2 + 0.2 * lift.clip(0, 1))
        self.drop = self.gap - rise
        droop = face.smile * (1 - pout) * squared.clip(max=1.3)
        line = -1.5 + droop + face.slant * self.across
        line = line + 0.3 * (self.drop - rise) * (1 - self.outer)  # the corners follow the jaw
        self.below = v - line  # how far each pixel is below the line where the lips meet

        # The four edges of the lips, from top to bottom, on the scale of `below`
        upper = face.upper * (1 + 0.3 * pout) * (1 - face.bow * _bump(u, 3.5))
        self.lower = face.lower * (1 + 0.25 * pout - 0.4 * tuck)
        self.top = -(rise + upper) * self.outer
        self.roof = -rise * inner
        self.floor = self.drop * inner
        self.bottom = (self.drop + self.lower) * self.outer

    def within(self, box: Box) -> "Mouth":
        """The same mouth, described only at the pixels of `box`."""
        part = copy.copy(self)
        for name, values in vars(self).items():
            if values.shape == self.below.shape:  # the others hold one number a frame
                setattr(part, name, values[box])
        return part


def paint(face: Face, shapes: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The tones of a face whose mouth takes the shapes (frames, 6)."""
    mouth = Mouth(face, shapes, u, v)
    below = mouth.below
    side = np.abs(mouth.across)

    within_height = _step(below - mouth.top, 1.6) * _step(mouth.bottom - below, 2.4)
    within_corners = _step(1 - side, 0.1)
    on_lips = within_height * within_corners
    image = _skin(face, mouth)
    box = _box_around(on_lips)  # most pixels are skin, so each layer is painted only where it shows
    image[box] = _over(image[box], _lips(face, mouth.within(box)), on_lips[box])
    image *= face.skin

    # A dark line along the inner edge of each lip, as far as the corners
    inner_edges = _bump(below - mouth.roof, 1) + _bump(below - mouth.floor, 1)
    image *= 1 - 0.55 * inner_edges / 2 * _step(1.04 - side, 0.15)

    opening = _step(below - mouth.roof, 1) * _step(mouth.floor - below, 1)
    opening = opening * (mouth.floor - mouth.roof).clip(0, 1)  # a gap under a pixel fades away
    box = _box_around(opening)
    image[box] = _over(image[box], _inside(face, mouth.within(box)), opening[box])
    return image


def _skin(face: Face, mouth: Mouth) -> np.ndarray:
    """The shading of the skin, around 1."""
    u = mouth.u
    v = mouth.v
    below = mouth.below
    side = np.abs(u)
    jaw = mouth.drop * _step(v, 12)  # the grain below the mouth moves with it
    grain = face.texture[_texel(1.5 * (v - jaw)), _texel(1.5 * u)]

    skin = 1 - 0.16 * (u / 50) ** 2 + 0.016 * grain  # the cheeks curve away from the light
    # The shadow under the lower lip, and the light on the chin
    skin -= 0.24 * _bump(below - mouth.bottom - 3.5, 4.5) * _bump(u, 0.75 * mouth.half_width)
    skin += 0.09 * _bump(below - mouth.drop - mouth.lower - 18, 9) * _bump(u, 18)
    # The groove above the upper lip, and the light along its edge
    skin += (0.05 * _bump(side - 5, 2.5) - 0.07 * _bump(u, 2.8)) * _step(mouth.top - below, 2)
    skin += 0.06 * _bump(below - mouth.top + 1.2, 1.5) * mouth.outer
    # The nostrils, and the shadow of the nose
    skin -= 0.6 * _bump(v + face.nose + 2, 3) * _bump(side - 8, 4.5)
    skin -= 0.2 * _bump(v + face.nose, 5) * _bump(u, 17)
    # The folds beside the mouth
    from_fold = side - mouth.half_width - 8 + 0.012 * (v - 4) ** 2
    skin -= 0.1 * _bump(from_fold, 3.5) * _bump(v + 5, 22)

    moustache = _bump(below - mouth.top + 7, 6)
    beard = _step(below - mouth.bottom - 9, 12)
    whiskers = _bump(u, 34) * (moustache + beard)
    skin -= max(face.stubble, 0) * whiskers * (1 + 0.22 * grain)
    return skin


def _lips(face: Face, mouth: Mouth) -> np.ndarray:
    """The tone of the lips, as a share of the skin's. The lower one catches the light."""
    # 0 at the lower lip's top and 1 at its bottom. The 0.01 saves the corners from 0 / 0.
    down_lower_lip = (mouth.below - mouth.floor) / (mouth.bottom - mouth.floor + 0.01)
    shine = face.gloss * _bump(down_lower_lip - 0.42, 0.24)
    shine = shine * _bump(mouth.across - face.side_light, 0.45)
    lower = 0.98 + 1.6 * shine
    upper = 0.86 - 0.14 * _bump(mouth.below - mouth.roof, 3.5)
    # Any one row of the texture, repeated downwards, gives upright creases.
    creases = 0.018 * face.texture[7, _texel(75 * mouth.across)]
    lips = np.where(mouth.below > 0, lower, upper) + creases
    return face.lip * lips * (0.8 + 0.2 * mouth.outer)  # darker towards the corners


def _inside(face: Face, mouth: Mouth) -> np.ndarray:
    """The dark of the mouth, then the lower teeth, the tongue and the upper teeth."""
    u = mouth.u
    v = mouth.v
    light = _bump(u, 0.72 * mouth.half_width) * (1 - 0.45 * mouth.pout.clip(0, 1))
    between_teeth = np.cos(np.pi / face.tooth * u) ** 8  # a narrow peak after each tooth
    teeth = (0.5 + 0.42 * face.skin) * light * (1 - 0.3 * between_teeth)

    # The v at which the upper teeth end, the lower teeth begin, and the tongue begins
    upper_edge = face.bite - 4 + 2.5 * mouth.tuck - 0.003 * u * u + 1.5
    lower_edge = upper_edge + 1 + 0.75 * (mouth.gap - 4).clip(0) + 3 * mouth.pout.clip(0)
    tongue_tip = lower_edge - (2.5 + mouth.tongue * 0.6 * mouth.gap) * (1 - (u / 15) ** 2)

    dark = np.float32(0.06)
    inside = _over(dark, 0.75 * teeth, _step(v - lower_edge, 1))
    on_tongue = _step(v - tongue_tip, 2.5) * _step(lower_edge + 5 * mouth.tongue - 1 - v, 1.5)
    inside = _over(inside, (0.2 + 0.3 * mouth.tongue) * light, on_tongue)
    shaded_teeth = teeth * (1 - 0.35 * _bump(mouth.below - mouth.roof, 1.5))
    return _over(inside, shaded_teeth, _step(upper_edge - v, 1))


def _box_around(cover: np.ndarray) -> Box:
    """The smallest box outside which `cover` is 0 in every frame."""
    rows, columns = np.nonzero(cover.max(axis=0))
    if len(rows) == 0:
        return np.s_[:, :0, :0]
    return np.s_[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def _texel(offset: np.ndarray) -> np.ndarray:
    """The row or column of the texture at an offset from its middle."""
    return (offset + TEXTURE_SIDE // 2).clip(0, TEXTURE_SIDE - 1).astype(np.intp)


def _bump(x: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """1 at x = 0, fading to nothing on either side."""
    return np.exp(-((x / width) ** 2).clip(max=20))  # the cap keeps float32 from underflowing


def _step(x: np.ndarray, width: float) -> np.ndarray:
    """0 below x = 0 and 1 above it, with a soft edge."""
    return (x / width + 0.5).clip(0, 1)


def _over(back: np.ndarray | np.float32, front: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """`front` laid over `back`, hiding the share `cover` of it."""
    return back + (front - back) * cover
