"""The initial catalog."""

from alembic import op

from tagger.catalog.tables import metadata

revision = "0001"
down_revision = None

# For people who open the catalog with other tools. The product reads none of them.
VIEWS = {
    "library": """
        SELECT files.id AS file_id, picture_id, CAST(path AS TEXT) AS path, kind, width, height,
            duration, nullif(taken, '') AS taken, cameras.name AS camera, latitude, longitude,
            rating, people
        FROM files JOIN pictures ON pictures.id = picture_id
        LEFT JOIN cameras ON cameras.id = camera_id WHERE NOT missing""",
    "library_tags": """
        WITH implies(action, implied) AS (VALUES
            ('cutting_vegetables', 'cooking'), ('playing_guitar', 'playing_instrument'),
            ('playing_violin', 'playing_instrument'), ('walking_dog', 'walking')
        ), passed AS (
            SELECT picture_id, action, score, model_id
            FROM scores LEFT JOIN models ON models.id = model_id
            WHERE score >= coalesce(json_extract(thresholds, '$."' || action || '"'), 0.5)
        ), tags AS (
            SELECT * FROM passed UNION ALL
            SELECT picture_id, implied, score, model_id FROM passed JOIN implies USING (action)
        )
        SELECT file_id, path, action, min(max(score), 1.0) AS score, CASE
            WHEN max(score) > 1 THEN 'user' WHEN model_id IS NULL THEN 'taught' ELSE 'model'
        END AS source
        FROM tags JOIN library USING (picture_id) GROUP BY file_id, action""",
    "library_segments": """
        SELECT file_id, path, action, start, "end", segments.score
        FROM segments JOIN library USING (picture_id)
        JOIN pictures ON pictures.id = segments.picture_id
        JOIN models ON models.id = pictures.model_id
        JOIN scores USING (picture_id, action)
        WHERE min(segments.score, scores.score) >= json_extract(thresholds, '$."' || action || '"')
        """,
    "library_objects": """
        SELECT file_id, path, name AS object FROM objects JOIN library USING (picture_id)""",
    "library_keywords": """
        SELECT DISTINCT file_id, path, name AS keyword
        FROM file_keywords JOIN keywords ON id = keyword_id JOIN library USING (file_id)""",
}


def upgrade() -> None:
    metadata.create_all(op.get_bind())
    for name, statement in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {statement}")
    op.execute("INSERT INTO properties VALUES ('id', lower(hex(randomblob(16))))")
