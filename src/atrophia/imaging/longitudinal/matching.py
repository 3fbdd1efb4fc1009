"""The order in which two aligned scans are matched: from coarse to fine, and made alike."""

from dataclasses import replace

import numpy as np

from atrophia.imaging.longitudinal.cavities import Cavities, fill_cavities
from atrophia.imaging.longitudinal.flow import Level, Match, sharpened, upsampled
from atrophia.imaging.longitudinal.halfway import Halfway
from atrophia.imaging.longitudinal.intensity import Window, blurred
from atrophia.volume import Volume

#: A larger difference of blur has already misled the coarse level, so the sharper scan is blurred.
_FAR_BLUR_MM2 = 0.1


def match_scans(
    images: tuple[Volume, Volume],
    masks: tuple[Volume, Volume],
    labels: tuple[Volume, Volume],
    space: Halfway,
    window: Window,
) -> tuple[Match, Cavities]:
    """Two scans at 1 mm, deformed onto each other within `masks`, and their cavities."""

    def start(images: tuple[Volume, Volume]) -> tuple[np.ndarray, Level, Match]:
        coarse, fine = (Level(images, masks, space, window, mm) for mm in (2, 1))
        shift = coarse.improve(coarse.match(coarse.no_shift))
        return shift, fine, fine.match(2 * upsampled(shift))

    shift, level, match = start(images)
    evened = np.where(np.abs(match.blur).max() > _FAR_BLUR_MM2, match.blur, 0)
    if evened.any():
        images = blurred(images[0], evened), blurred(images[1], -evened)
    images, cavities = fill_cavities(images, labels, space, shift, window)
    if evened.any() or any(cavities):
        _, level, match = start(images)
    match = level.match(sharpened(level.improve(match)))
    return replace(match, blur=match.blur + evened), cavities
