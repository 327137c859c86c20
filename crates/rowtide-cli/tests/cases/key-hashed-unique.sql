-- A UNIQUE key on long values has a hidden column for its hash.
-- @needs hashed-unique-keys
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, a TEXT, b BLOB, UNIQUE (a), UNIQUE (b, id));
CREATE TABLE m (id INT PRIMARY KEY, a TEXT, UNIQUE (a)) ENGINE=MyISAM;
INSERT INTO t VALUES (1,'one','1');
-- @sync
INSERT INTO t VALUES (2,'two',NULL);
INSERT INTO m VALUES (1,'one'), (2,NULL);
UPDATE t SET a=CONCAT(a,'!');
DELETE FROM m WHERE id=1;
