"""Named faces, as apps write them."""

from dataclasses import replace
from html import escape

from tagger.faces.face import Face
from tagger.geometry import Box
from tests.support.catalogs import photo

LEFT, RIGHT = Box(0.1, 0.2, 0.35, 0.9), Box(0.6, 0.3, 0.85, 0.95)
"""Two people, placed so that no turn or mirror puts one's face on the other."""

_PACKET = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#"
 xmlns:stDim="http://ns.adobe.com/xap/1.0/sType/Dimensions#">
<mwg-rs:Regions rdf:parseType="Resource">{size}<mwg-rs:RegionList><rdf:Bag>{regions}</rdf:Bag>
</mwg-rs:RegionList></mwg-rs:Regions></rdf:Description></rdf:RDF></x:xmpmeta>"""
_SIZE = '<mwg-rs:AppliedToDimensions stDim:w="{}" stDim:h="{}" stDim:unit="pixel"/>'
_REGION = """<rdf:li><rdf:Description mwg-rs:Name="{}" mwg-rs:Type="Face"><mwg-rs:Area
 stArea:x="{}" stArea:y="{}" stArea:w="{}" stArea:h="{}"/></rdf:Description></rdf:li>"""


def face_of(name, body, aspect=4 / 3):
    """At the top of that box."""
    x = body.centre[0]
    return Face(name, Box(x - 0.04, body.y1 + 0.02, x + 0.04, body.y1 + 0.14), aspect)


def family_photo(name, *doings, boxes=(LEFT, RIGHT), **more):
    """For `make_catalog`: a person with each of these scores, and without parts."""
    entry = photo(name, people=list(doings), boxes=boxes[: len(doings)], **more)
    (moment,) = entry.analysis.moments
    people = tuple(replace(person, parts={}) for person in moment.scene.people)
    moment = replace(moment, scene=replace(moment.scene, people=people))
    return replace(entry, analysis=replace(entry.analysis, moments=(moment,)))


def regions_xmp(faces, size=None):
    """As Lightroom lays them out."""
    regions = "".join(
        _REGION.format(escape(name), *box.centre, box.width, box.height) for name, box, _ in faces
    )
    return _PACKET.format(size=_SIZE.format(*size) if size else "", regions=regions).encode()
