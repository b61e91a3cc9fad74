"""Whatever a sidecar holds and whatever we write in turn, the user's part survives."""

from xml.sax.saxutils import escape

from hypothesis import given
from hypothesis import strategies as st

from tagger.sidecars.merge.sidecar import FileTags, merge
from tagger.sidecars.merge.sources import Source
from tagger.xmp.packet import FLAT, HIERARCHICAL, TAGS_LIST, Packet, digest
from tests.support.sidecars import bag, xmp

FILES = ("CR2", "JPG")
WORDS = ("running", "reading", "Zoë <&>", "Actions")
NEW_BLOCK = xmp().decode().split("\n", 2)[2].split("\n\n")[0]

words = st.sampled_from(WORDS)
paths = st.lists(words, min_size=1, max_size=2)
actions = st.frozensets(st.sampled_from(WORDS[:3]))
writers = st.tuples(st.sampled_from(["one", "two"]), st.sampled_from(FILES))
writes = st.lists(st.tuples(writers, actions), max_size=5)


@st.composite
def packets(draw):
    lists = {
        "dc:subject": words,
        "lr:hierarchicalSubject": paths.map("|".join),
        "digiKam:TagsList": paths.map("/".join),
        "MicrosoftPhoto:LastKeywordXMP": paths.map("/".join),
    }
    parts = [
        bag(name, *map(escape, draw(st.lists(texts, max_size=3))))
        for name, texts in lists.items()
        if draw(st.booleans())
    ]
    parts.append('<odd:thing xmlns:odd="urn:odd/" odd:a="1&#10;2"></odd:thing>')
    between = draw(st.sampled_from(["", f"</rdf:Description>{NEW_BLOCK}"]))
    rating = draw(st.sampled_from(["", 'xmp:Rating="3"']))
    return xmp(between.join(draw(st.permutations(parts))), rating)


def write(data, embedded, writer, wanted):
    catalog, file = writer
    wish = FileTags(file, tuple(("Actions", word) for word in sorted(wanted)))
    return merge(data, catalog, (wish,), FILES, lambda: (Source(embedded),)).data


def values(data):
    return data and {element.tag: digest(element) for element in Packet(data).properties()}


def keywords(data):
    return [
        sorted(Packet(data).texts(it)) if data else [] for it in (FLAT, HIERARCHICAL, TAGS_LIST)
    ]


@given(st.none() | packets(), st.none() | packets(), writes)
def test_taking_all_back_restores_the_original(original, embedded, history):
    data = original
    for writer, wanted in history:
        data = write(data, embedded, writer, wanted)
    for writer, _ in history:
        data = write(data, embedded, writer, ())
    assert values(data) == values(original)


@given(st.none() | packets(), st.none() | packets(), writes)
def test_writing_the_same_again_changes_no_byte(data, embedded, history):
    for writer, wanted in history:
        data = write(data, embedded, writer, wanted)
        assert write(data, embedded, writer, wanted) == data


@given(packets(), st.none() | packets(), writes)
def test_a_sidecar_holds_the_users_keywords_and_our_latest_and_no_stale_ones(
    mine, embedded, history
):
    data = mine
    for writer, wanted in history:
        data = write(data, embedded, writer, wanted)
    for before, after in zip(keywords(mine), keywords(data), strict=True):
        assert all(after.count(word) >= before.count(word) for word in before)
    latest = {f"Actions|{word}" for wanted in dict(history).values() for word in wanted}
    own = {
        it.replace("/", "|") for each in (mine, embedded) for some in keywords(each) for it in some
    }
    assert latest - own <= set(keywords(data)[1]) <= latest | own


@given(st.none() | packets(), actions.filter(bool))
def test_a_new_sidecar_hides_no_embedded_keyword(embedded, wanted):
    if data := write(None, embedded, ("one", FILES[0]), wanted):
        flat, hierarchical, _ = keywords(data)
        theirs = set(hierarchical) - {f"Actions|{word}" for word in wanted}
        own = {it.replace("/", "|") for some in keywords(embedded)[1:] for it in some}
        levels = {"Actions"} | {level for path in theirs | own for level in path.split("|")}
        assert set(keywords(embedded)[0]) <= set(flat) & levels
        assert set(keywords(embedded)[1]) <= set(hierarchical)


@given(st.none() | packets(), st.none() | packets(), actions, actions)
def test_the_order_of_two_files_does_not_matter(data, embedded, first, second):
    steps = [(("one", FILES[0]), first), (("one", FILES[1]), second)]
    forward = write(write(data, embedded, *steps[0]), embedded, *steps[1])
    backward = write(write(data, embedded, *steps[1]), embedded, *steps[0])
    assert keywords(forward) == keywords(backward)
