-- An index on an expression has a hidden column.
-- @needs expression-indexes
-- @no-recopy
CREATE TABLE h (id INT PRIMARY KEY, n INT, j JSON, KEY ((n+2)), KEY ((CAST(j AS CHAR(9) ARRAY))));
INSERT INTO h VALUES (1,1,'["x","y"]');
-- @sync
INSERT INTO h VALUES (2,5,'["z"]');
UPDATE h SET n=n+1;
