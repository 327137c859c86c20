-- Actions reach a captured table from two levels up, through tables that are not captured.
-- @tables g
CREATE TABLE p (id INT PRIMARY KEY, note INT);
CREATE TABLE c (p INT PRIMARY KEY, FOREIGN KEY (p) REFERENCES p(id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE g (id INT PRIMARY KEY, c INT, FOREIGN KEY (c) REFERENCES c(p) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO p VALUES (1,0), (2,0);
INSERT INTO c VALUES (1), (2);
INSERT INTO g VALUES (10,1), (20,2);
-- @sync
DELETE FROM p WHERE id=1;
-- @sync
UPDATE p SET id=5;
