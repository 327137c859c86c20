-- A write that is logged as a statement changes a table that it does not name.
-- @server own
-- @tables audit
CREATE TABLE t (id INT PRIMARY KEY);
CREATE TABLE audit (id INT PRIMARY KEY);
CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id);
-- @sync
SET SESSION binlog_format='STATEMENT';
INSERT INTO t VALUES (2);
