-- Two different keys that convert to the same Unicode text stay two rows.
-- @keyless copied,logged
CREATE TABLE copied (k VARCHAR(4) CHARSET cp932 COLLATE cp932_bin PRIMARY KEY, n INT);
CREATE TABLE logged LIKE copied;
INSERT INTO copied VALUES (_cp932 x'8790',1), (_cp932 x'81E0',2);
INSERT INTO logged VALUES (_cp932 x'81E0',2);
-- @sync
INSERT INTO logged VALUES (_cp932 x'8790',1);
-- @sync
DELETE FROM copied WHERE n=1;
UPDATE logged SET n=3 WHERE n=2;
