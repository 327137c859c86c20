-- Dates and times in the formats from before MySQL 5.6 and MariaDB 10.1.
-- @needs old-temporal-formats
-- @server own
-- @no-recopy
SET GLOBAL mysql56_temporal_format=OFF;
CREATE TABLE t (id INT PRIMARY KEY, a DATETIME, b TIME, c TIMESTAMP NULL);
INSERT INTO t VALUES (1,'2031-04-05 06:07:08','-838:59:58','2031-04-05 06:07:08');
-- @sync
INSERT INTO t SELECT id+100,a,b,c FROM t;
