"""A HEIC's thumbnail saves decoding its tiles, and no preview stands in for another picture."""

import struct
from contextlib import suppress

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

from tagger.analysis.files import analyse
from tagger.geometry import Box
from tagger.media.errors import UnreadableError
from tagger.media.formats.heif_items import primary_item
from tagger.media.formats.heif_tiles import _TileDecoder
from tagger.media.opening import open_media
from tests.support.pictures import astronaut, difference, encoded, exif_for, with_mpf_preview

LARGE, PREVIEW = (2048, 1536), (640, 480)


@pytest.mark.parametrize("side", [64, 480, 600])
def test_a_jpegs_preview_never_shows_what_was_blacked_out(side):
    redacted = astronaut().resize(LARGE)
    redacted.paste("black", (0, LARGE[1] // 8 + 16, *LARGE))
    photo = open_media(with_mpf_preview(redacted, astronaut().resize(PREVIEW)))
    assert difference(photo.image(side), redacted) < 3
    assert photo.identity == open_media(encoded(redacted, "JPEG", quality=90)).identity


def heic(photo, thumbnail_of=None, side=320, **options):
    """48 tiles and a thumbnail, as an iPhone writes them."""

    def saved(image):
        return encoded(
            image.resize((1024, 768)), "HEIF", tile_size=128, thumbnails=[side], **options
        )

    if thumbnail_of is None:
        return saved(photo)
    data, other = saved(photo), saved(thumbnail_of)
    own, stale = (primary_item(it).attachments(b"thmb")[0].data for it in (data, other))
    # The stale one is appended, and the table of contents is pointed at it.
    place, moved = (struct.pack(">I", at) for at in (data.index(own), len(data) + 8))
    entry = data.index(struct.pack(">I", len(own)), data.index(place, data.index(b"iloc")))
    head = data[:entry].replace(place, moved) + struct.pack(">I", len(stale))
    return head + data[entry + 4 :] + struct.pack(">I4s", len(stale) + 8, b"mdat") + stale


@pytest.fixture
def decoded(monkeypatch):
    """The sizes of the tiles and thumbnails that have been decoded."""
    sizes, decode = [], _TileDecoder.decode
    monkeypatch.setattr(
        _TileDecoder, "decode", lambda self, tile: sizes.append(tile.size) or decode(self, tile)
    )
    return sizes


@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
def test_only_the_tiles_of_a_region_are_decoded(orientation, decoded):
    photo, region = (
        open_media(heic(astronaut(), exif=exif_for(orientation))),
        (0.05, 0.3, 0.2, 0.55),
    )
    first, sharp = photo.look(lambda pixels, sharpen: (pixels, sharpen(Box(*region))), print)
    assert max(first.shape) == 320 and len(decoded) <= 1 + 7 + 6

    whole = photo.pixels()
    left, top, right, bottom = (np.array(region) * (whole.shape[1::-1] * 2)).astype(int)
    assert (sharp == whole)[top:bottom, left:right].all() and (sharp != whole).any()


@pytest.mark.parametrize("side", [64, 320, 480])
def test_no_picture_to_store_or_share_is_taken_from_a_thumbnail(side):
    redacted = astronaut().copy()
    redacted.paste("black", (0, 0, 120, 90))  # between the tiles that are always compared
    image = open_media(heic(redacted, thumbnail_of=astronaut())).image(side)
    assert max(image.getpixel((image.width // 9, image.height // 9))) < 9


def test_no_embedding_comes_from_a_thumbnail_that_shows_what_was_blacked_out():
    redacted = astronaut().copy()
    redacted.paste("black", (0, 340, 130, 512))  # no tile there is always compared
    photo = open_media(heic(redacted, thumbnail_of=astronaut()))
    assert (photo.look(lambda pixels, sharpen: pixels, print) == photo.pixels()).all()


@pytest.fixture
def rider(data):
    with Image.open(data / "fullsize/people-nikon-d3s-horse-rider.jpg") as full:
        full.draft("RGB", (1064, 708))
        return ImageOps.fit(full, (1024, 768))


def test_a_heic_is_tagged_from_a_part_of_its_tiles(rider, decoded):
    assert riding(analyse(heic(rider)))
    assert len(decoded) < 36


def test_a_stale_thumbnail_neither_gives_a_tag_nor_hides_one(rider):
    painted = rider.copy()
    painted.paste(rider.crop((0, 0, 200, 150)).resize((640, 700)), (200, 40))
    assert not riding(analyse(heic(painted, thumbnail_of=rider)))
    assert riding(analyse(heic(rider, thumbnail_of=painted)))


@pytest.mark.parametrize("side", [320, 512])
def test_someone_who_is_only_in_the_thumbnail_is_not_found(side):
    """She stands between the tiles that are always compared."""
    empty = Image.fromarray(skimage.data.grass()).convert("RGB").resize((1024, 768))
    before = empty.copy()
    before.paste(astronaut().resize((250, 250)), (770, 260))
    assert analyse(heic(before, side=side)).moments[0].scene.people
    assert not analyse(heic(empty, thumbnail_of=before, side=side)).moments[0].scene.people


def test_a_sound_thumbnail_does_not_hide_a_lost_tile():
    data = heic(astronaut())
    tile = primary_item(data).sources[0].data
    with pytest.raises(UnreadableError, match="damaged"):
        analyse(data.replace(tile, b"\x55" * len(tile)))


@pytest.mark.parametrize("fill", [b"\0", b"\xff"])
def test_a_thumbnail_is_not_used_once_a_tile_has_lost_a_sector(fill):
    data = heic(astronaut())
    tile = primary_item(data).sources[0].data
    photo = open_media(data.replace(tile, tile[:40] + fill * 128 + tile[168:]))
    with suppress(UnreadableError):
        assert photo.look(lambda pixels, sharpen: sharpen, print) is None


def test_a_small_edit_is_noticed_once_its_tile_is_decoded():
    edited = astronaut().copy()
    edited.paste("green", (10, 10, 50, 50))
    looks = []

    def corner(pixels, sharpen):
        looks.append(max(pixels.shape))
        return sharpen(Box(0, 0, 0.1, 0.1)) if sharpen else pixels

    found = open_media(heic(edited, thumbnail_of=astronaut())).look(corner, print)
    assert looks == [320, 512] and difference(Image.fromarray(found), edited) < 4


def riding(analysis):
    return (
        analysis.moments[0].scores[:, analysis.actions.index("riding_horse")].max(initial=0) > 0.9
    )
