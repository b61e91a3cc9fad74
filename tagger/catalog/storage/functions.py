"""Python functions that queries call from SQL."""

import math

from tagger.catalog.storage.packing import unpack_scores
from tagger.places.gazetteer import is_in

EARTH_RADIUS_KM = 6371.0


def distance_km(
    latitude: float, longitude: float, to_latitude: float, to_longitude: float
) -> float:
    north, to_north = math.radians(latitude), math.radians(to_latitude)
    across = math.sin(math.radians(to_longitude - longitude) / 2) ** 2
    haversine = math.sin((to_north - north) / 2) ** 2
    haversine += math.cos(north) * math.cos(to_north) * across
    return 2 * EARTH_RADIUS_KM * math.asin(min(math.sqrt(haversine), 1.0))


def packed_score(packed: bytes, column: int | None) -> float | None:
    if column is None or not packed:
        return None
    return unpack_scores(packed[2 * column : 2 * column + 2])[0]


FUNCTIONS = (distance_km, packed_score, is_in)
