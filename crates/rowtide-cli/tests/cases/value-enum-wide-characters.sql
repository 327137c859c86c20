-- The catalog prints a character outside the Basic Multilingual Plane as '?', just like a real one.
-- @needs wide-labels
CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a🙂','a?','b🙃','line\nbreak'), s SET('x','🙂','why?','🙃'));
INSERT INTO t VALUES (1,1,3), (2,2,5), (3,4,7);
-- @sync
INSERT INTO t VALUES (4,1,6);
-- @sync
INSERT INTO t VALUES (5,3,15);
