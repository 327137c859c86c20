-- Actions run through a tree that refers to itself, through keys that they change, and into a table without a key.
-- @tables node,line,part,tag
-- @needs deep-update-cascades
-- @no-recopy
CREATE TABLE shop (id INT PRIMARY KEY);
CREATE TABLE node (id INT PRIMARY KEY, up INT, peer INT, FOREIGN KEY (up) REFERENCES node(id) ON DELETE CASCADE, FOREIGN KEY (peer) REFERENCES node(id) ON DELETE SET NULL);
CREATE TABLE line (shop INT, n INT, PRIMARY KEY (shop,n), FOREIGN KEY (shop) REFERENCES shop(id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE part (id INT PRIMARY KEY, shop INT, n INT, FOREIGN KEY (shop,n) REFERENCES line(shop,n) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE tag (part INT, v INT, FOREIGN KEY (part) REFERENCES part(id) ON DELETE CASCADE ON UPDATE SET NULL);
INSERT INTO node VALUES (1,NULL,NULL), (2,1,NULL), (3,2,NULL), (4,NULL,3), (5,NULL,4), (6,NULL,5);
INSERT INTO shop VALUES (1), (2), (3);
INSERT INTO line VALUES (1,1), (1,2), (2,1), (3,1);
INSERT INTO part VALUES (10,1,1), (11,1,2), (20,2,1), (30,3,1), (40,3,NULL);
INSERT INTO tag VALUES (10,0), (10,0), (20,0), (30,0);
-- @sync
DELETE FROM node WHERE id IN (1,4,5);
BEGIN;
INSERT INTO line VALUES (2,2);
INSERT INTO part VALUES (21,2,2);
UPDATE shop SET id=id+1 ORDER BY id DESC;
DELETE FROM shop WHERE id=4;
DELETE FROM part WHERE id=10;
UPDATE part SET id=22 WHERE id=20;
COMMIT;
