-- Rows are logged at XA PREPARE but count only at XA COMMIT, which may come after a restart.
-- @server own
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY);
-- @sync
XA START 'no'; INSERT INTO t VALUES (2); XA END 'no'; XA PREPARE 'no';
-- @reconnect
XA START 'yes'; INSERT INTO t VALUES (3); XA END 'yes'; XA PREPARE 'yes';
-- @reconnect
INSERT INTO t VALUES (4);
-- @sync
XA ROLLBACK 'no';
XA COMMIT 'yes';
