-- The log carries a compressed column as it is stored.
-- @needs compressed-columns
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, a TEXT COMPRESSED, b VARCHAR(255) COMPRESSED CHARSET latin1, c VARBINARY(200) COMPRESSED, d LONGBLOB COMPRESSED);
INSERT INTO t VALUES (1,REPEAT('河',999),REPEAT('é',255),REPEAT(x'00FF',100),REPEAT('z',70000)), (2,'','short',x'00',NULL);
-- @sync
INSERT INTO t SELECT id+100,a,b,c,d FROM t;
SET SESSION column_compression_zlib_wrap=ON;
UPDATE t SET a=REPEAT('wrapped',99);
