-- The log carries these as bytes without their last zeros, and a copy as text.
-- @needs uuid-and-inet
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, u UUID, a INET4, b INET6);
INSERT INTO t VALUES (1,'11223344-5566-1788-99aa-bbccddee0000','1.2.0.0','::ffff:1.2.3.0'), (2,'00000000-0000-0000-0000-000000000000','0.0.0.0','::'), (3,'11223344-5566-7788-99aa-bbccddeeff11','255.255.255.255','1:0:2:3:4:5:6:7'), (4,NULL,NULL,'::1.2.3.4'), (5,NULL,NULL,'::100'), (6,NULL,NULL,'1:0:0:2:0:0:3:4'), (7,NULL,NULL,'1:2:3:4:5:6:7:0'), (8,NULL,NULL,'a:b:c:d:e:f:10:ffff'), (9,NULL,NULL,'1:0:2:0:0:3:0:0');
-- @sync
INSERT INTO t SELECT id+100,u,a,b FROM t;
DELETE FROM t WHERE id<100;
