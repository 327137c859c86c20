-- A transaction larger than the assembler keeps in memory, with a part of it undone.
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, v TEXT);
CREATE TABLE m (id INT PRIMARY KEY) ENGINE=MyISAM;
-- @sync
BEGIN;
INSERT INTO t SELECT n,REPEAT(SHA2(n,256),100) FROM $numbers WHERE n<=900;
SAVEPOINT half;
UPDATE t SET v=REVERSE(v);
INSERT INTO m VALUES (1);
ROLLBACK TO half;
DELETE FROM t WHERE id%3=0;
COMMIT;
