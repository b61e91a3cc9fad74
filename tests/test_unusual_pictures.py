"""Sound files that a decoder's usual way gets wrong."""

import pytest
from PIL import Image, ImageOps

from tagger.catalog.tags.turned import follow_turn
from tagger.media.opening import open_media
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import found, tagger
from tests.support.library import sql
from tests.support.pictures import astronaut, difference, encoded


@pytest.mark.parametrize(("matrix", "primaries"), [(8, 1), (10, 9), (12, 1), (12, 12), (13, 1)])
def test_a_heic_has_its_colours_whatever_its_matrix(matrix, primaries):
    colours = {"matrix_coefficients": matrix, "color_primaries": primaries}
    data = encoded(astronaut(), "HEIF", tile_size=192, save_nclx_profile=True, **colours)
    assert difference(open_media(data).image(480), astronaut()) < 3


def fading_in(picture, format, levels=(0, 0.3, 1, 0.95)):
    first, *rest = (Image.blend(Image.new("RGB", picture.size), picture, it) for it in levels)
    return open_media(encoded(first, format, save_all=True, append_images=rest, lossless=True))


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG"])
def test_an_animation_that_starts_blank_is_known_by_what_it_then_shows(format):
    picture = astronaut().reduce(4)
    one, other = (fading_in(it, format) for it in (picture, ImageOps.mirror(picture)))
    assert difference(one.image(480), picture) < 5
    assert one.identity != other.identity
    dim = fading_in(picture, format, levels=(0.6, 1))
    assert difference(dim.image(480), picture.point(lambda level: level * 0.6)) < 5


def test_a_verdict_on_a_blank_first_frame_carries_over():
    identities = fading_in(astronaut().reduce(4), "GIF").turned_identities()
    catalog = make_catalog(photo("before.gif"), photo("now.gif"))
    sql("UPDATE pictures SET identity = ? WHERE id = 1", identities[0])
    tagger("confirm", "skiing", "/photos/before.gif")
    with catalog, catalog.write() as connection:
        follow_turn(connection, 2, 2, 1, identities)
    assert "now.gif" in found("--action", "skiing")
