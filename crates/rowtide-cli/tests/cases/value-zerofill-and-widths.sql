-- ZEROFILL is only for display. Lengths take one to four bytes, and a long CHAR hides some of its length in its type.
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, z INT(8) ZEROFILL, d DECIMAL(9,2) ZEROFILL, c CHAR(255), n CHAR(0), v VARCHAR(64), a TINYTEXT, m MEDIUMBLOB, l LONGTEXT CHARSET utf32, u CHAR(3) CHARSET ucs2, b BINARY(255));
INSERT INTO t VALUES (1,42,0.5,REPEAT('é',255),'',REPEAT('🙂',64),' a ',REPEAT(x'FF',70000),REPEAT('ü',300),'a ',x'01'), (2,0,0,'pad  ',NULL,'','',x'','','',x'');
-- @sync
INSERT INTO t SELECT id+100,z,d,c,n,v,a,m,l,u,b FROM t;
