"""Places by name, and the place of a position.

The gazetteer has towns but no borders, so a position lies in the region and country of its
nearest town. A city also takes in the circle that its people would fill, within its own region.
"""

import json
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from tagger.base.spelling import one_slip_from
from tagger.places.index import BANDS_A_DEGREE, CITY, key_of, rows

PEOPLE_A_SQUARE_KM = 3000
TOWN_REACH_KM = 20
"""Further from its nearest town, a position is only in that town's region."""

_KM_A_DEGREE = 111.2
_SEARCHED_DEGREES = (0.06, 0.3, 2.0)
_LARGEST_CITY_DEGREES = 0.5
_COLUMNS = """places.id, places.name, kind, population, latitude, longitude,
    continent, subcontinent, country, region, district"""


class Place(NamedTuple):
    id: int
    name: str
    kind: str
    """`continent`, `country`, `region` or `town`."""
    population: int
    latitude: float
    longitude: float
    """For an area, those of its largest town."""
    continent: int | None
    subcontinent: int | None
    country: int | None
    region: int | None
    district: int | None

    @property
    def is_well_known(self) -> bool:
        return self.kind in ("country", "continent") or self.population >= CITY

    @property
    def radius_km(self) -> float:
        return math.sqrt(self.population / PEOPLE_A_SQUARE_KM / math.pi)

    @property
    def full_name(self) -> str:
        wholes = (_by_id(it).name for it in (self.region, self.country) if it)
        return ", ".join(dict.fromkeys([self.name, *wholes]))

    def lies_in(self, area: "Place") -> bool:
        wholes = self.continent, self.subcontinent, self.country, self.region, self.district
        return area.id in wholes

    def bounds(self) -> tuple[float, float, float, float]:
        """South, north, west and east of all that it holds. The last two may pass 180."""
        if self.kind == "town":
            south = north = self.latitude
            west = east = self.longitude
            reach = max(self.radius_km, TOWN_REACH_KM) / _KM_A_DEGREE + 0.01
        else:
            [(south, north, west, east)] = rows(
                "SELECT south, north, west, east FROM bounds WHERE id = ?", self.id
            )
            reach = _SEARCHED_DEGREES[-1]
        across = reach / _squeeze(max(-south, north) + reach)
        return south - reach, north + reach, west - across, east + across


def places_named(text: str) -> tuple[Place, ...]:
    """The most populous first. `Paris, Texas` or `Paris Texas` leaves out the other Parises."""
    found = next(_readings(key_of(text).split()), [])
    # Lisbon is the city, and not the district that is named after it.
    cities = [it for it in found if it.kind == "town" and it.is_well_known]
    return tuple(
        it for it in found if it.kind != "region" or not any(c.lies_in(it) for c in cities)
    )


def _readings(words: list[str]) -> Iterator[list[Place]]:
    """For each way to read the words as a name and the areas around it, the longest name first."""
    for cut in range(len(words), 0, -1):
        found = _named(" ".join(words[:cut]))
        if found and words[cut:]:
            areas = list(chain.from_iterable(_readings(words[cut:])))
            found = [it for it in found if any(map(it.lies_in, areas))]
        if found:
            yield found


def place_spelt_like(text: str) -> str | None:
    found = rows(
        """SELECT names.name FROM names JOIN places USING (id)
        WHERE names.name IN (SELECT value FROM json_each(?)) AND population >= ?
        ORDER BY population DESC LIMIT 1""",
        json.dumps(one_slip_from(key_of(text)[:60])),
        CITY,
    )
    return found[0][0].title() if found else None


def name_at(latitude: float, longitude: float) -> str | None:
    """Such as `Munich, Bayern, Germany`. None far out at sea."""
    return _name_at(round(latitude, 2), round(longitude, 2))


def is_in(latitude: float | None, longitude: float | None, place_id: int) -> bool:
    """For SQL. Positions are taken to about a kilometre, so that a day's photos are one look-up."""
    if latitude is None or longitude is None:
        return False
    return _holds(place_id, round(latitude, 2), round(longitude, 2))


@lru_cache(1 << 16)
def _holds(place_id: int, latitude: float, longitude: float) -> bool:
    place, nearest = _by_id(place_id), _nearest_town(latitude, longitude)
    if nearest is None or place.kind != "town":
        return nearest is not None and nearest.lies_in(place)
    reach = max(place.radius_km, TOWN_REACH_KM) if place == nearest else place.radius_km
    same_region = (place.country, place.region) == (nearest.country, nearest.region)
    return same_region and _km(place, latitude, longitude) <= reach


@lru_cache(1 << 16)
def _name_at(latitude: float, longitude: float) -> str | None:
    if not (nearest := _nearest_town(latitude, longitude)):
        return None
    cities = _around(latitude, longitude, _LARGEST_CITY_DEGREES, f"population >= {CITY}", -1)
    near = [it for it in cities if _km(it, latitude, longitude) <= it.radius_km]
    towns = [it for it in (*near, nearest) if _holds(it.id, latitude, longitude)]
    whole = _by_id(nearest.region or nearest.country)
    return max(towns, key=lambda it: it.population, default=whole).full_name


@lru_cache(1 << 16)
def _nearest_town(latitude: float, longitude: float) -> Place | None:
    for degrees in _SEARCHED_DEGREES:
        towns = _around(latitude, longitude, degrees, "kind = 'town'", 1)
        nearest = min(towns, key=lambda it: _km(it, latitude, longitude), default=None)
        # One in a corner of the square may be further than one just outside it.
        if nearest and _km(nearest, latitude, longitude) <= degrees * _KM_A_DEGREE:
            return nearest
    return None


def _around(latitude: float, longitude: float, degrees: float, test: str, most: int) -> list[Place]:
    """The nearest towns in a square, on each side of the date line."""
    low, high = (math.floor((latitude + it) * BANDS_A_DEGREE) for it in (-degrees, degrees))
    squeeze = _squeeze(latitude)
    statement = f"""SELECT {_COLUMNS} FROM places WHERE id IN (
        SELECT id FROM places WHERE {test} AND band IN (SELECT value FROM json_each(?1))
        AND longitude BETWEEN ?3 - ?4 AND ?3 + ?4
        ORDER BY (latitude - ?2) * (latitude - ?2) + (longitude - ?3) * (longitude - ?3) * ?5
        LIMIT {most})"""
    bands, across = str(list(range(low, high + 1))), degrees / squeeze
    return [
        Place(*row)
        for east in (longitude, longitude - 360, longitude + 360)
        if abs(east) - across <= 180
        for row in rows(statement, bands, latitude, east, across, squeeze**2)
    ]


def _named(key: str) -> list[Place]:
    statement = f"SELECT {_COLUMNS} FROM names JOIN places USING (id) WHERE names.name = ?"
    return [Place(*row) for row in rows(f"{statement} ORDER BY population DESC", key)]


@lru_cache(4096)
def _by_id(place_id: int) -> Place:
    return Place(*rows(f"SELECT {_COLUMNS} FROM places WHERE id = ?", place_id)[0])


def _km(town: Place, latitude: float, longitude: float) -> float:
    """As on a flat map, which will do for a few degrees."""
    across = ((town.longitude - longitude + 180) % 360 - 180) * _squeeze(latitude)
    return _KM_A_DEGREE * math.hypot(town.latitude - latitude, across)


def _squeeze(latitude: float) -> float:
    """A degree of longitude there, in degrees of latitude."""
    return max(math.cos(math.radians(latitude)), 0.02)
