-- The catalog at revision 0001. A new one starts from this, and migrations bring it further.

CREATE TABLE properties (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE models (
    id INTEGER NOT NULL,
    version TEXT NOT NULL,
    vision TEXT NOT NULL,
    thresholds JSON NOT NULL,
    PRIMARY KEY (id)
);
CREATE UNIQUE INDEX models_by_version ON models (version, vision);

CREATE TABLE pictures (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    identity BLOB NOT NULL,
    model_id INTEGER NOT NULL,
    people INTEGER NOT NULL,
    best FLOAT NOT NULL,
    scores BLOB NOT NULL,
    UNIQUE (identity),
    FOREIGN KEY(model_id) REFERENCES models (id)
);
CREATE INDEX ix_pictures_best ON pictures (best);
CREATE INDEX ix_pictures_model_id ON pictures (model_id);
CREATE INDEX ix_pictures_people ON pictures (people);

CREATE TABLE moments (
    picture_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    time FLOAT,
    scores BLOB NOT NULL,
    scene BLOB NOT NULL,
    PRIMARY KEY (picture_id, number),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
);

CREATE TABLE appearances (
    picture_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    appearance BLOB NOT NULL,
    PRIMARY KEY (picture_id, number),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
);

CREATE TABLE like_codes (
    picture_id INTEGER NOT NULL,
    person INTEGER NOT NULL,
    code BLOB NOT NULL,
    PRIMARY KEY (picture_id, person),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE objects (
    picture_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (picture_id, name),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX ix_objects_name ON objects (name);

CREATE TABLE segments (
    picture_id INTEGER NOT NULL,
    action TEXT NOT NULL,
    start FLOAT NOT NULL,
    "end" FLOAT NOT NULL,
    score FLOAT NOT NULL,
    time FLOAT NOT NULL,
    person INTEGER NOT NULL,
    PRIMARY KEY (picture_id, action, start),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE scores (
    picture_id INTEGER NOT NULL,
    action TEXT NOT NULL,
    score FLOAT NOT NULL,
    model_id INTEGER,
    PRIMARY KEY (picture_id, action),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX scores_by_action ON scores (action, score, picture_id, model_id);

CREATE TABLE roots (
    id INTEGER NOT NULL,
    path BLOB NOT NULL,
    excludes JSON DEFAULT '[]' NOT NULL,
    scanned_at FLOAT,
    PRIMARY KEY (id),
    UNIQUE (path)
);

CREATE TABLE folders (
    id INTEGER NOT NULL,
    path BLOB NOT NULL,
    volume BLOB,
    listing INTEGER,
    offline TEXT,
    PRIMARY KEY (id),
    UNIQUE (path)
);

CREATE TABLE cameras (
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (name)
);

CREATE TABLE files (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    folder_id INTEGER NOT NULL,
    path BLOB NOT NULL,
    stem INTEGER NOT NULL,
    raw BOOLEAN NOT NULL,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    ctime_ns INTEGER DEFAULT 0 NOT NULL,
    due INTEGER,
    missing_since FLOAT,
    sidecar_names BLOB DEFAULT (x'') NOT NULL,
    sidecar_stamp INTEGER DEFAULT 0 NOT NULL,
    missing BOOLEAN DEFAULT 0 NOT NULL,
    placeholder BOOLEAN DEFAULT 0 NOT NULL,
    problem TEXT,
    picture_id INTEGER,
    kind TEXT,
    width INTEGER,
    height INTEGER,
    orientation INTEGER,
    duration FLOAT,
    camera_id INTEGER,
    embedded_taken TEXT,
    embedded_latitude FLOAT,
    embedded_longitude FLOAT,
    embedded_rating INTEGER,
    sidecar_taken TEXT,
    sidecar_latitude FLOAT,
    sidecar_longitude FLOAT,
    sidecar_rating INTEGER,
    taken TEXT GENERATED ALWAYS AS (coalesce(sidecar_taken, embedded_taken, '')) STORED,
    latitude FLOAT GENERATED ALWAYS AS (coalesce(sidecar_latitude, embedded_latitude)) STORED,
    longitude FLOAT GENERATED ALWAYS AS (coalesce(sidecar_longitude, embedded_longitude))
        STORED,
    rating INTEGER GENERATED ALWAYS AS (coalesce(sidecar_rating, embedded_rating)) STORED,
    FOREIGN KEY(folder_id) REFERENCES folders (id) ON DELETE CASCADE,
    UNIQUE (path),
    FOREIGN KEY(picture_id) REFERENCES pictures (id),
    FOREIGN KEY(camera_id) REFERENCES cameras (id)
);
CREATE INDEX files_by_path ON files (path, id, taken, picture_id, missing, kind, camera_id,
    rating, latitude, longitude);
CREATE INDEX files_by_picture ON files (picture_id, missing);
CREATE INDEX files_by_stamp ON files (ctime_ns, size);
CREATE INDEX files_by_taken ON files (taken, id, path, picture_id, missing, kind, camera_id,
    rating, latitude, longitude);
CREATE INDEX files_due ON files (kind, due) WHERE due IS NOT NULL;
CREATE INDEX files_failed ON files (problem) WHERE problem IS NOT NULL;
CREATE INDEX files_missing ON files (missing_since) WHERE missing_since IS NOT NULL;
CREATE INDEX ix_files_folder_id ON files (folder_id);
CREATE INDEX ix_files_stem ON files (stem);

CREATE TABLE keywords (
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (name)
);

CREATE TABLE file_keywords (
    file_id INTEGER NOT NULL,
    keyword_id INTEGER NOT NULL,
    in_sidecar BOOLEAN NOT NULL,
    PRIMARY KEY (file_id, keyword_id, in_sidecar),
    FOREIGN KEY(file_id) REFERENCES files (id) ON DELETE CASCADE,
    FOREIGN KEY(keyword_id) REFERENCES keywords (id)
) WITHOUT ROWID;
CREATE INDEX ix_file_keywords_keyword_id ON file_keywords (keyword_id);

CREATE TABLE verdicts (
    id INTEGER NOT NULL,
    picture_id INTEGER NOT NULL,
    action TEXT NOT NULL,
    confirmed BOOLEAN NOT NULL,
    box JSON,
    time FLOAT,
    given INTEGER NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY(picture_id) REFERENCES pictures (id)
);
CREATE INDEX ix_verdicts_action ON verdicts (action);
CREATE INDEX ix_verdicts_given ON verdicts (given);
CREATE INDEX ix_verdicts_picture_id ON verdicts (picture_id);

CREATE TABLE taught_actions (
    name TEXT NOT NULL,
    within TEXT,
    classifier BLOB NOT NULL,
    vision TEXT NOT NULL,
    library_size INTEGER NOT NULL,
    taught_at FLOAT NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE taught_examples (
    action TEXT NOT NULL,
    identity BLOB NOT NULL,
    positive BOOLEAN NOT NULL,
    name BLOB NOT NULL,
    vision TEXT NOT NULL,
    scene BLOB NOT NULL,
    preview BLOB NOT NULL,
    PRIMARY KEY (action, identity),
    FOREIGN KEY(action) REFERENCES taught_actions (name) ON DELETE CASCADE
);

CREATE TABLE taught_scores (
    picture_id INTEGER NOT NULL,
    action TEXT NOT NULL,
    scores BLOB NOT NULL,
    PRIMARY KEY (picture_id, action),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE,
    FOREIGN KEY(action) REFERENCES taught_actions (name) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX ix_taught_scores_action ON taught_scores (action);

CREATE TABLE exported (
    file_id INTEGER NOT NULL,
    sidecars TEXT NOT NULL,
    vanished INTEGER DEFAULT 0 NOT NULL,
    PRIMARY KEY (file_id),
    FOREIGN KEY(file_id) REFERENCES files (id) ON DELETE CASCADE
);

CREATE TABLE retagged (
    picture_id INTEGER NOT NULL,
    PRIMARY KEY (picture_id),
    FOREIGN KEY(picture_id) REFERENCES pictures (id) ON DELETE CASCADE
);

-- For people who open the catalog with other tools. The product reads none of them.

CREATE VIEW library AS
    SELECT files.id AS file_id, picture_id, CAST(path AS TEXT) AS path, kind, width, height,
        duration, nullif(taken, '') AS taken, cameras.name AS camera, latitude, longitude,
        rating, people
    FROM files JOIN pictures ON pictures.id = picture_id
    LEFT JOIN cameras ON cameras.id = camera_id WHERE NOT missing;

CREATE VIEW library_tags AS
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
    FROM tags JOIN library USING (picture_id) GROUP BY file_id, action;

CREATE VIEW library_segments AS
    SELECT file_id, path, action, start, "end", segments.score
    FROM segments JOIN library USING (picture_id)
    JOIN pictures ON pictures.id = segments.picture_id
    JOIN models ON models.id = pictures.model_id
    JOIN scores USING (picture_id, action)
    WHERE min(segments.score, scores.score) >= json_extract(thresholds, '$."' || action || '"');

CREATE VIEW library_objects AS
    SELECT file_id, path, name AS object FROM objects JOIN library USING (picture_id);

CREATE VIEW library_keywords AS
    SELECT DISTINCT file_id, path, name AS keyword
    FROM file_keywords JOIN keywords ON id = keyword_id JOIN library USING (file_id);

INSERT INTO properties VALUES ('id', lower(hex(randomblob(16))));

CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY);
INSERT INTO alembic_version VALUES ('0001');
