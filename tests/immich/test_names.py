import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.catalogs import photo
from tests.support.cli import found, json_records
from tests.support.immich import NEEDED, export
from tests.support.library import sql

LEFT, RIGHT = 80, 280  # where the heads of two people are
CROP = {"action": "crop", "parameters": {"x": 40, "y": 10, "width": 320, "height": 200}}


def couple(name):
    entry = photo(name, people=[{"swimming": 0.9}, {"running": 0.9}])
    (moment,) = entry.analysis.moments
    people = tuple(replace(it, parts={}) for it in moment.scene.people)
    moments = (replace(moment, scene=replace(moment.scene, people=people)),)
    return replace(entry, analysis=replace(entry.analysis, moments=moments))


def names():
    return {
        Path(it["path"]).name: [person["name"] for person in it["people"]] for it in json_records()
    }


def test_names_go_to_the_right_people_and_choose_an_albums_photos(user):
    user.upload(couple("swims.jpg"), couple("watches.jpg"), couple("unnamed.jpg"))
    emma, noah, nameless = map(user.add_person, ("Emma", "Noah", ""))
    for name, person, x in [
        ("swims.jpg", emma, LEFT),
        ("swims.jpg", noah, RIGHT),
        ("watches.jpg", emma, RIGHT),
        ("watches.jpg", nameless, LEFT),
        ("unnamed.jpg", nameless, LEFT),
    ]:
        user.add_face(name, person, x)
    said = export("--album", "Emma swimming", "--who", "Emma", "--action", "swimming").stderr
    assert "Names: 2 files updated." in said
    assert user.albums() == {"Emma swimming": {"swims.jpg"}}
    assert names() == {
        "swims.jpg": ["Emma", "Noah"],
        "watches.jpg": [None, "Emma"],
        "unnamed.jpg": [None, None],
    }

    user.call("PUT", f"/people/{emma}", {"isHidden": True})
    user.call("PUT", f"/people/{noah}", {"name": "Noah B"})
    export("--dry-run")
    assert names()["swims.jpg"] == [None, "Noah B"]
    assert names()["watches.jpg"] == [None, None]


def test_boxes_of_a_photo_that_was_edited_in_immich_fit_the_file(user):
    turns = [[{"action": "rotate", "parameters": {"angle": it}}] for it in (90, 180, 270)]
    flips = [
        [{"action": "mirror", "parameters": {"axis": it}}] for it in ("horizontal", "vertical")
    ]
    edits = [*turns, *flips, [CROP], [CROP, *turns[0], *flips[0]], [CROP, *flips[1], *turns[2]]]
    user.upload(*(couple(f"{number}.jpg") for number in range(len(edits))))
    emma = user.add_person("Emma")
    for (name, id), own in zip(user.assets.items(), edits, strict=True):
        user.add_face(name, emma, RIGHT)
        user.call("PUT", f"/assets/{id}/edits", {"edits": own})
    user.server.wait_until_idle()

    user.set_up_tagger("tags = false", keys=[user.server.add_key(user.id, NEEDED)])
    assert "lacks asset.edit.get: 8 files" in export().stderr
    assert sql("SELECT DISTINCT name, box FROM faces") == [("Emma", None)]
    user.set_up_tagger("tags = false")
    export()
    boxes = [json.loads(box) for (box,) in sql("SELECT box FROM faces")]
    assert boxes == [pytest.approx([0.7, 0.1, 0.8, 0.2], abs=0.005)] * len(edits)
    assert len(found("--who", "Emma", "--action", "running")) == len(edits)


def test_faces_are_asked_for_only_where_the_names_have_changed(fake, user):
    user.upload(couple("a.jpg"), couple("b.jpg"), couple("nobody.jpg"))
    emma = user.add_person("Emma")
    user.set_up_tagger("tags = false")
    asked = []
    for name, arguments in (("a.jpg", ()), ("b.jpg", ()), (None, ()), (None, ["--refresh"])):
        if name:
            user.add_face(name, emma, LEFT)
        fake.requests.clear()
        export(*arguments)
        asked.append(fake.requests.count(("GET", "/api/faces")))
    assert asked == [1, 1, 0, 2]
