-- `examples/record.rs` made the two logs beside this file from it.
SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00';
CREATE TABLE numbers (a TINYINT, b SMALLINT UNSIGNED, c MEDIUMINT, d INT, e BIGINT, f FLOAT, g DOUBLE,
  h DECIMAL(65,30), i DECIMAL(4,0), j BIT(1), k BIT(41), l YEAR);
INSERT INTO numbers VALUES (-1, 2, -3, 4, -5, 0.5, 1e300, -12345678901.0625, 9999, 1, 5, 2031), (NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
UPDATE numbers SET d = 7;
CREATE TABLE times (a DATE, b DATETIME, c DATETIME(3), d TIMESTAMP(1) NULL, e TIME, f TIME(2), g TIME(6),
  h TIMESTAMP(6) NULL, i TIMESTAMP(6) NULL);
INSERT INTO times VALUES ('2031-04-05', '2031-04-05 06:07:08', '0000-00-00', '2031-04-05 06:07:08.9', '838:59:59',
  '-00:00:00.01', '-01:02:03.000004', '2031-04-05', '2038-01-19 03:14:07.999999');
UPDATE times SET e = 1;
UPDATE times SET i = '2032-01-01';
DELETE FROM times;
CREATE TABLE texts (a CHAR(4), b CHAR(100), c VARCHAR(9) CHARSET gbk, d TINYTEXT, e LONGBLOB, f BINARY(4),
  g ENUM('a','b'), h SET('a','b','c'), i POINT, j JSON);
INSERT INTO texts VALUES ('é', '🙂', '潮水', 'a"\n', x'00ff', 'a', 'b', 'a,c', POINT(1, 2), '{"a": [1], "pad": "pppppppppppppppppppppp"}');
XA START 'x';
UPDATE texts SET a = 'b';
XA END 'x';
XA PREPARE 'x';
XA COMMIT 'x';

/*!80400 SET GLOBAL binlog_row_metadata = FULL, SESSION binlog_row_value_options = PARTIAL_JSON */;
UPDATE texts SET j = JSON_SET(j, '$.a[0]', 2);
/*!80400 CREATE TABLE named (c0 INT, c1 TEXT, c2 TEXT CHARSET latin1, c3 JSON, KEY ((CAST(c3 AS CHAR(3) ARRAY)))) */;
/*!80400 INSERT INTO named VALUES (1, 'a', 'b', '["a"]') */;
/*!80400 CREATE TABLE documents (j JSON) */;
/*!80400 INSERT INTO documents VALUES ('null'), ('-32769'), ('"a\\u0001\\n\\"🙂"'), ('[[], {}, {"": [true, false]}]'),
  ('[65535, 4294967295, -4294967296, 18446744073709551615, 1.5, 1e15, 1e-7, -2.5e300]'),
  (JSON_ARRAY(CAST('2031-04-05' AS DATE), CAST('-01:02:03' AS TIME), TIMESTAMP '2031-04-05 06:07:08.9', -12345678901.50)),
  (JSON_ARRAY(x'00ff', b'101', CAST(REPEAT('ab', 40) AS BINARY))),
  (JSON_OBJECT('k', 1, 'gone', REPEAT('p', 130), 'a "b"', JSON_ARRAY(1, 'two', JSON_OBJECT('x', 3), 4))) */;
/*!80400 UPDATE documents SET j = JSON_SET(j, '$."a \\"b\\""[last-1].x', NULL, '$."a \\"b\\""[1]', '2') WHERE j->'$.k' */;
/*!80400 UPDATE documents SET j = JSON_REMOVE(j, '$."a \\"b\\""[0]', '$."a \\"b\\""[last]', '$.k') WHERE j->'$.k' */;
/*!80400 SET binlog_transaction_compression = ON, gtid_next = 'AUTOMATIC:tag' */;
/*!80400 INSERT INTO documents VALUES (JSON_ARRAY(REPEAT('ab', 200))) */;

/*M! CREATE TABLE addresses (a UUID, b INET4, c INET6, d TEXT COMPRESSED, e VARCHAR(300) COMPRESSED) WITH SYSTEM VERSIONING */;
/*M! INSERT INTO addresses VALUES ('01234567-89ab-1def-8123-456789abcdef', '1.2.3.0', '1::2:0', REPEAT('ab', 99), 'c') */;
/*M! UPDATE addresses SET c = '::ffff:1.2.3.4' */;
/*M! SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10, GLOBAL mysql56_temporal_format = OFF */;
/*M! SET binlog_alter_two_phase = ON */;
/*M! CREATE TABLE old (a DATETIME, b TIMESTAMP NULL, c TIME) */;
/*M! INSERT INTO old VALUES ('2031-04-05 06:07:08', '2031-04-05 06:07:08', '-01:02:03') */;
/*M! ALTER TABLE numbers ADD m INT */;
/*M! UPDATE numbers SET m = 1 */;
/*M! DELETE FROM addresses */;
