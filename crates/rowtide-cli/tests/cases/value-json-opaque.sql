-- Scalars at the top, empty containers, long bytes, escapes, and a document that was shortened in place.
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, j JSON);
INSERT INTO t VALUES (1,'"a\\u0001\\n\\"\\\\/\\u007f🙂"'), (2,'[[],{},{"":[{}]}]'), (3,'-32769'), (4,'true'), (5,JSON_ARRAY(CAST(REPEAT('ab',90) AS BINARY),CAST('2031-04-05' AS DATE),b'101',CAST(-12345678901234567890.123456789 AS DECIMAL(40,12)),0.0,65535,4294967296)), (6,JSON_OBJECT('k',REPEAT('p',70000),'n',70000,'z',-70000));
-- @sync
INSERT INTO t SELECT id+100,j FROM t;
UPDATE t SET j=JSON_REPLACE(j,'$.k','short') WHERE id=6;
