-- An action that DDL adds or drops counts from there on, and follows a parent's columns as they move.
-- @no-recopy
CREATE TABLE p (id INT PRIMARY KEY, other INT);
CREATE TABLE c (id INT PRIMARY KEY, p INT);
INSERT INTO p VALUES (1,2), (2,3), (3,1);
INSERT INTO c VALUES (10,1), (20,2), (30,3);
-- @sync
ALTER TABLE c ADD CONSTRAINT to_p FOREIGN KEY (p) REFERENCES p(id) ON DELETE CASCADE;
ALTER TABLE p MODIFY other INT FIRST;
DELETE FROM p WHERE id=1;
ALTER TABLE c DROP FOREIGN KEY to_p;
DELETE FROM p WHERE id=2;
