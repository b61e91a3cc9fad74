"""Pictures' codes are made again, without the last byte, which the matcher has no use for."""

from alembic import op

revision = "shorter_codes"
down_revision = "immich_tags"

_ROWS_A_READ = 4096


def upgrade() -> None:
    run = op.get_bind().exec_driver_sql
    run("DELETE FROM picture_codes")
    stored = run("SELECT picture_id, number, embedding FROM picture_embeddings")
    for rows in stored.partitions(_ROWS_A_READ):
        # Imported here, since a new catalog has no rows and can do without NumPy.
        from tagger.actions.picture_codes import picture_codes
        from tagger.vision.embeddings import vectors

        codes = picture_codes(vectors(row.embedding for row in rows))
        values = [(row.picture_id, row.number, it) for row, it in zip(rows, codes, strict=True)]
        run("INSERT INTO picture_codes (picture_id, number, code) VALUES (?, ?, ?)", values)
