-- Statements and rows that are compressed one event at a time, and an ALTER that is logged twice.
-- @needs compressed-events
-- @server own
-- @no-recopy
SET GLOBAL log_bin_compress=ON, GLOBAL log_bin_compress_min_len=10, SESSION binlog_alter_two_phase=ON;
CREATE TABLE t (id INT PRIMARY KEY, v TEXT);
-- @sync
INSERT INTO t VALUES (1,REPEAT('ab',5000)), (2,REPEAT('x',50));
ALTER TABLE t ADD n INT;
UPDATE t SET v=REPEAT('cd',5000), n=1;
DELETE FROM t WHERE id=2;
