-- Deleting 'abc' also removes the children of 'ABC', which no comparison of bytes finds.
CREATE TABLE p (k VARCHAR(5) PRIMARY KEY);
CREATE TABLE c (id INT PRIMARY KEY, p VARCHAR(5), FOREIGN KEY (p) REFERENCES p(k) ON DELETE CASCADE);
INSERT INTO p VALUES ('abc'), ('x');
INSERT INTO c VALUES (1,'abc'), (2,'ABC'), (3,'x');
-- @sync
DELETE FROM p WHERE k='abc';
