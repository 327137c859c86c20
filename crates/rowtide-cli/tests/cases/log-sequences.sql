-- A sequence logs rows, but is no table.
-- @needs sequences
-- @no-recopy
CREATE SEQUENCE s NOCACHE;
CREATE TABLE t (id INT PRIMARY KEY DEFAULT NEXTVAL(s), n INT);
-- @sync
INSERT INTO t (n) VALUES (1), (2);
-- @sync
INSERT INTO t (n) VALUES (3);
