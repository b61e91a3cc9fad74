"""SQL views for people who open the catalog with other tools. The product reads none of them.

No migration makes them. They are made again whenever they differ from what is written here, or
from the vocabulary and the thresholds.
"""

from sqlalchemy import Connection, select

from tagger.catalog.storage.tables import FLOOR, verdicts
from tagger.catalog.tags.index import reindex
from tagger.catalog.tags.thresholds import load_rules
from tagger.settings import Settings

# The name of the person in a row of `{0}`. Of several spellings, the first is shown.
_NAME = """(SELECT name FROM file_names AS it
        WHERE it.file_id = library.file_id AND it.person = {0}.person ORDER BY it.rowid) AS name"""
_VIEWS = {
    "library": """
    SELECT files.id AS file_id, picture_id, CAST(path AS TEXT) AS path, kind, width, height,
        duration, nullif(substr(taken, 1, 19), '') AS taken, cameras.name AS camera,
        latitude, longitude, rating, people, taken_source, taken_precision,
        nullif(labels, '') AS labels, description
    FROM files JOIN pictures ON pictures.id = picture_id
    LEFT JOIN cameras ON cameras.id = camera_id WHERE NOT missing""",
    "library_tags": """
    SELECT file_id, path, tag AS action, min(max(score), 1.0) AS score,
        iif(max(score) > 1, 'user', source) AS source
    FROM library JOIN scores USING (picture_id) JOIN pictures ON pictures.id = picture_id
    JOIN tag_rules ON tag_rules.model_id = pictures.model_id AND tag_rules.action = scores.action
    WHERE score >= threshold GROUP BY file_id, tag""",
    "library_segments": """
    SELECT file_id, path, segments.action, start, "end", segments.score
    FROM segments JOIN library USING (picture_id) JOIN scores USING (picture_id, action)
    JOIN tag_rules USING (model_id, action)
    WHERE tag = segments.action AND min(segments.score, scores.score) >= threshold""",
    "library_people": f"""
    SELECT file_id, path, person + 1 AS person, time, x1, y1, x2, y2, score,
        {_NAME.format("people")}
    FROM library JOIN people USING (picture_id)""",
    "library_person_scores": f"""
    SELECT file_id, path, person + 1 AS person, action, score, {_NAME.format("person_scores")}
    FROM library JOIN person_scores USING (picture_id) WHERE score >= {FLOOR}""",
    "library_person_tags": f"""
    SELECT file_id, library.path, person + 1 AS person, tag AS action,
        max(iif(confirmed, 1.0, own.score)) AS score,
        iif(max(confirmed), 'user', tag_rules.source) AS source, {_NAME.format("own")}
    FROM library JOIN library_tags USING (file_id)
    JOIN person_scores AS own USING (picture_id) JOIN pictures ON pictures.id = picture_id
    JOIN tag_rules ON tag_rules.model_id = pictures.model_id AND tag_rules.action = own.action
    WHERE tag = library_tags.action AND coalesce(confirmed, own.score >= threshold)
    GROUP BY file_id, person, tag""",
    "library_verdicts": """
    SELECT file_id, path, action, iif(confirmed, 'confirmed', 'rejected') AS verdict, time,
        round(json_extract(box, '$[0]'), 4) AS x1, round(json_extract(box, '$[1]'), 4) AS y1,
        round(json_extract(box, '$[2]'), 4) AS x2, round(json_extract(box, '$[3]'), 4) AS y2,
        strftime('%Y-%m-%dT%H:%M:%fZ', given / 1e9, 'unixepoch') AS given
    FROM verdicts JOIN library USING (picture_id)""",
    "library_objects": """
    SELECT file_id, path, name AS object FROM objects JOIN library USING (picture_id)""",
    "library_names": """
    SELECT file_id, path, name, person + 1 AS person
    FROM file_names JOIN library USING (file_id)""",
    "library_keywords": """
    SELECT DISTINCT file_id, path, name AS keyword
    FROM file_keywords JOIN keywords ON id = keyword_id JOIN library USING (file_id)""",
}


def views_are_current(connection: Connection) -> bool:
    stored = connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE type = 'view'")
    return set(stored.scalars()).issuperset(_definitions(connection).values())


def refresh_views(connection: Connection) -> None:
    """Also reindexes the pictures with verdicts, since a verdict reaches the actions it implies."""
    for name, definition in _definitions(connection).items():
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        connection.exec_driver_sql(definition)
    reindex(connection, set(connection.scalars(select(verdicts.c.picture_id))))


def _definitions(connection: Connection) -> dict[str, str]:
    views = {"tag_rules": _tag_rules(connection)} | _VIEWS
    return {name: f"CREATE VIEW {name} AS {sql}" for name, sql in views.items()}


def _tag_rules(connection: Connection) -> str:
    """The rules under default settings, as rows. A view cannot read the settings file."""
    rules = load_rules(connection, Settings())
    rows = [
        f"({model_id}, {_quoted(action)}, {rules.threshold(action, model_id)!r}, {_quoted(tag)}, "
        f"{_quoted(rules.source(tag))})"
        for model_id in rules.models
        for action in sorted(rules.known)
        for tag in rules.tags_given_by(action)
    ]
    return f"""
    SELECT column1 AS model_id, column2 AS action, column3 AS threshold, column4 AS tag,
        column5 AS source
    FROM (VALUES {", ".join(rows) or "(NULL, NULL, NULL, NULL, NULL)"})"""


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
