"""An animation is shown by its first frame, unless it starts blank, as one that fades in does."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from PIL import Image, ImageSequence, ImageStat

from tagger.media.formats.encoded import EncodedImage, digest_of
from tagger.media.pixels import reduced

_BLANK = 20
"""A frame whose levels, of 255, have a lower standard deviation than this may be blank."""
_MOST_FRAMES, _MOST_PIXELS = 100, 100_000_000
"""No more of an animation is decoded in search of a frame that shows something."""


def past_blank_start(first: EncodedImage, opened: Callable[[], Image.Image]) -> EncodedImage:
    """`first` is the file's first frame, and `opened` gives all of them."""
    most = min(_MOST_FRAMES, _MOST_PIXELS // max(first.size[0] * first.size[1], 1))
    contrasts = _contrasts(opened(), most) if most > 1 else []
    if not contrasts or 2 * contrasts[0] >= max(contrasts):
        return first
    number = next(at for at, it in enumerate(contrasts) if it >= 0.9 * max(contrasts))

    def decode(long_side: int) -> Image.Image:
        (image := opened()).seek(number)
        return reduced(image, long_side)

    # Any number of animations may have the same blank frame.
    digest = digest_of([first.digest, decode(max(first.size)).tobytes()])
    return replace(first, digest=digest, decode=decode, blank_digest=first.digest)


def _contrasts(image: Image.Image, most: int) -> list[float]:
    """Of each frame, or of the first alone if that is not blank."""
    contrasts = []
    with suppress(OSError, EOFError, SyntaxError, ValueError, IndexError):  # up to a damaged frame
        if getattr(image, "is_animated", False):
            for frame in islice(ImageSequence.Iterator(image), most):
                contrasts.append(max(ImageStat.Stat(reduced(frame, 64)).stddev))
                if contrasts[0] >= _BLANK:
                    break
    return contrasts
