CREATE TABLE rowtide.format (version integer NOT NULL);

CREATE TABLE rowtide.checkpoints (sink text PRIMARY KEY, head text NOT NULL);

CREATE TABLE rowtide.blobs (sink text, name text, content text NOT NULL, PRIMARY KEY (sink, name));

CREATE TABLE rowtide.tables (
    id bigint GENERATED ALWAYS AS IDENTITY,
    sink text,
    source_database text,
    source_table text,
    -- Not a name: a table that someone else makes under the same name is not the sink's.
    relation regclass NOT NULL,
    columns text[] NOT NULL,
    types text[] NOT NULL,
    key_columns text[] NOT NULL,
    identity_columns text[] NOT NULL,
    recopying boolean NOT NULL DEFAULT false,
    deselected boolean NOT NULL DEFAULT false,
    has_stand_ins boolean NOT NULL DEFAULT false,
    PRIMARY KEY (source_table, source_database, sink),
    UNIQUE (id)
);

CREATE TABLE rowtide.stand_ins (
    table_id bigint,
    staged boolean,
    row_hash bytea,
    column_name text,
    row_key jsonb NOT NULL,
    original bytea NOT NULL,
    copies bigint NOT NULL,
    original_hash bytea GENERATED ALWAYS AS (sha256(original)) STORED,
    PRIMARY KEY (table_id, staged, row_hash, column_name, original_hash)
);
