"""Follow the shift, roll and zoom of a face by laying a template on it (Chapter 14).

This is Lucas and Kanade's method. A small change of pose changes each pixel by an amount that the
template's gradient predicts, so least squares gives the change that best explains the difference.
A stretch is a small zoom and roll as one complex number: it multiplies points by 1 + stretch.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from lipbook.corpus.recordings.geometry import Patch, Pose, Window, shrink_for

_MOST_STEPS = 12
_SETTLED = 0.03  # a step of this many template pixels is the last
_REACH = 8  # template pixels that the face may move on each side
_COARSER = 3  # times fewer pixels across the template that catches a fast movement
_SURE = 0.9  # a likeness that needs no second try
_MOST_STRETCH = 0.5  # a step that zooms or rolls by more has lost the face
_BLANK = 0.01  # grey levels: a view with less contrast shows nothing
_BLUR = 0.7  # in template pixels


class Match(NamedTuple):
    """Where a template fits best, and its correlation with the image there."""

    pose: Pose
    likeness: float


class Template:
    """How one window of the face looks, at `detail` pixels to the unit.

    `weights` (rows, columns) says how much each pixel counts. With `rigid`, only shift is followed.
    """

    def __init__(
        self,
        face: Patch,
        window: Window,
        detail: float,
        weights: np.ndarray | None = None,
        rigid: bool = False,
    ) -> None:
        self.window = window
        self.detail = detail
        self.rigid = rigid
        self.shrink = shrink_for(face.pose, detail)
        look = self._softened(face).view(window, detail)
        down, across = np.gradient(look, 1 / detail)
        points = window.points(detail) - window.centre
        # How each pixel responds to brightness, contrast, a shift across and a shift down
        responses = [np.ones_like(look), look, across, down]
        if not rigid:  # and to zoom and roll about the centre
            responses.append(across * points.real + down * points.imag)
            responses.append(down * points.real - across * points.imag)
        self.responses = np.stack(responses).reshape(len(responses), -1)
        known = np.isfinite(self.responses).all(axis=0)  # the pixels inside the picture
        self.responses[:, ~known] = 0
        self.weights = known * (1.0 if weights is None else weights.ravel())

    def match(self, guess: Patch) -> Match:
        """Improve on the pose that `guess` gives, in steps until it settles."""
        image, start = self._softened(guess)
        pose = start
        for _ in range(_MOST_STEPS):
            seen = Patch(image, pose).view(self.window, self.detail).ravel()
            inside = np.isfinite(seen)
            weights = self.weights * inside
            if weights.sum() <= self.weights.sum() / 2:  # mostly out of the picture
                return Match(guess.pose, 0.0)
            likeness, shift, stretch = self._compare(np.where(inside, seen, 0), weights)
            if likeness <= 0 or abs(stretch) > _MOST_STRETCH:
                return Match(guess.pose, 0.0)
            # The stretch is about the window's centre, and a pose's is about the origin.
            moved = Pose(shift - stretch * self.window.centre, 1 + stretch)
            pose = pose.then(moved.inverse())
            step_at_edge = abs(shift) + abs(stretch) * self.window.width / 2
            if step_at_edge * self.detail < _SETTLED:
                break
        # `start` and `pose` are in the softened cut-out. The change between them holds anywhere.
        correction = start.inverse().then(pose)
        return Match(guess.pose.then(correction), likeness)

    def _compare(self, seen: np.ndarray, weights: np.ndarray) -> tuple[float, complex, complex]:
        """The likeness of a view to the template, and the shift and stretch between the two."""
        shares = weights / weights.sum()
        template = self.responses[1]  # the response to contrast is the picture itself
        look = template - shares @ template  # `shares @` takes a weighted mean
        seen = seen - shares @ seen
        look_contrast = np.sqrt(shares @ look**2)
        seen_contrast = np.sqrt(shares @ seen**2)
        if min(look_contrast, seen_contrast) < _BLANK:
            return 0.0, 0j, 0j
        seen *= look_contrast / seen_contrast
        likeness = shares @ (seen * look) / look_contrast**2

        # A pixel that differs far more than most, as in a blink, is not believed.
        difference = seen - look
        tolerance = 3 * shares @ np.abs(difference) + 1e-6  # three times the mean difference
        belief = shares / (1 + (difference / tolerance) ** 2)
        weighted = self.responses * belief
        # The normal equations of weighted least squares give an amount for each response.
        amounts = np.linalg.lstsq(weighted @ self.responses.T, weighted @ difference)[0]
        _brightness, _contrast, across, down, *zoom_and_roll = amounts
        stretch = 0j if self.rigid else complex(*zoom_and_roll)
        return float(likeness), complex(across, down), stretch

    def _softened(self, face: Patch) -> Patch:
        """The window and its surroundings, blurred so that a gradient holds over a pixel or two."""
        margin = 2 * _REACH / self.detail
        around = Window(self.window.centre, self.window.width + margin, self.window.height + margin)
        image, pose = face.cut_out(around, self.shrink)
        blurred = gaussian_filter(np.asarray(image, np.float32), _BLUR * pose.size / self.detail)
        return Patch(Image.fromarray(blurred), pose)


class Tracker:
    """A fine template, and a coarse one for when the face has moved too far for it."""

    def __init__(
        self,
        face: Patch,
        window: Window,
        detail: float,
        weights: np.ndarray | None = None,
        rigid: bool = False,
    ) -> None:
        self.fine = Template(face, window, detail, weights, rigid)
        self.coarse = Template(face, window, detail / _COARSER, rigid=True)

    def match(self, guess: Patch) -> Match:
        """The pose of the face in an image, starting from the pose that `guess` gives."""
        direct = self.fine.match(guess)
        if direct.likeness >= _SURE:
            return direct
        rough = self.coarse.match(guess)
        second = self.fine.match(Patch(guess.image, rough.pose))
        return max(direct, second, key=lambda match: match.likeness)
