-- Everyday statements that a sink can follow without the rows.
CREATE TABLE t (id INT PRIMARY KEY, a INT, b VARCHAR(10), e ENUM('x','y'), KEY ka (a));
INSERT INTO t VALUES (1,1,'one','y');
-- @sync
/* migration 12 */ ALTER TABLE t ADD COLUMN (c INT, d TEXT CHARSET latin1), DROP KEY ka, COMMENT='a, b', ENGINE=InnoDB;
INSERT INTO t VALUES (2,2,'two','x',2,'deux');
ALTER TABLE t CHANGE a amount BIGINT, MODIFY b VARCHAR(300), MODIFY e ENUM('x','y','z'), DROP c;
/*!40000 ALTER TABLE t DISABLE KEYS */;
CREATE INDEX kb ON t (b(10));
INSERT INTO t VALUES (3,5000000000,REPEAT('w',300),'z','trois');
ALTER TABLE t ADD q POINT SRID 3857;
OPTIMIZE TABLE t;
