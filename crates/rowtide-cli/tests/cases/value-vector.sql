-- Vectors, which the table map lists among the columns with a character set.
-- @needs vector
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, v VECTOR(3), c CHAR(2) CHARSET latin1);
INSERT INTO t VALUES (1,STRING_TO_VECTOR('[1.5,-2,0]'),'é'), (2,NULL,NULL);
-- @sync
INSERT INTO t SELECT id+100,v,c FROM t;
UPDATE t SET v=STRING_TO_VECTOR('[0.1]') WHERE id=2;
