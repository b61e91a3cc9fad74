"""The next scan reads every file's metadata and sidecars again, which needs no new analysis.

More of what they say is understood, and more names are known to belong to one shot.
"""

import os

from alembic import op

from tagger.catalog.files.shots import shot_columns

revision = "read_again"
down_revision = "kept_out"


def upgrade() -> None:
    op.execute(
        "UPDATE files SET due = 0 WHERE due IS NULL AND picture_id IS NOT NULL AND NOT placeholder"
    )
    op.execute("UPDATE folders SET listing = NULL")  # so that files and sidecars are matched anew
    run = op.get_bind().exec_driver_sql
    for id_, path, stem in run("SELECT id, path, stem FROM files").all():
        if (new := shot_columns(os.fsdecode(path))["stem"]) != stem:
            run("UPDATE files SET stem = ? WHERE id = ?", (new, id_))
