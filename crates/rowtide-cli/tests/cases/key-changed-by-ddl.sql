-- A table gains a key, gets another, and loses it. A transaction that changes nothing comes in between.
CREATE TABLE t (a INT NOT NULL, b INT NOT NULL);
INSERT INTO t VALUES (1,10), (2,20);
-- @sync
ALTER TABLE t ADD PRIMARY KEY (a);
BEGIN;
UPDATE t SET b=b;
COMMIT;
-- @sync
ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (b);
INSERT INTO t VALUES (1,30);
-- @sync
ALTER TABLE t DROP PRIMARY KEY;
INSERT INTO t VALUES (1,30);
