-- A unique key only, a prefix key, a SET key, and generated columns.
-- @no-recopy
CREATE TABLE u (a INT, b INT NOT NULL, UNIQUE (a), UNIQUE (b));
CREATE TABLE p (k TEXT NOT NULL, n INT, PRIMARY KEY (k(3)));
CREATE TABLE s (k SET('a','b') PRIMARY KEY, n INT);
CREATE TABLE h (id INT PRIMARY KEY, n INT, j JSON, v INT AS (n+1) VIRTUAL, w INT AS (n*2) STORED);
INSERT INTO u VALUES (NULL,1), (NULL,2);
INSERT INTO p VALUES ('abcdef',1), ('abd',2);
INSERT INTO s VALUES ('',1), ('a,b',2);
INSERT INTO h (id,n,j) VALUES (1,1,'["x","y"]');
-- @sync
UPDATE u SET b=b+10;
UPDATE p SET k='abcxyz' WHERE n=1;
UPDATE s SET k='b' WHERE n=1;
INSERT INTO h (id,n,j) VALUES (2,5,'["z"]');
UPDATE h SET n=n+1;
