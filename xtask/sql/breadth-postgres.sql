-- About as many inserts, updates and deletes as the log of a breadth workload has, as Postgres alone would make them
-- from files. The deleted rows are inserted last, so that the table ends as the source's.
COPY breadth.t TO '$folder/kept' (FORMAT binary);
COPY (SELECT * FROM breadth.t WHERE n % 9 < 4) TO '$folder/updated' (FORMAT binary);
COPY (SELECT n FROM breadth.t WHERE n % 9 = 8) TO '$folder/deleted' (FORMAT binary);
COPY (SELECT * FROM breadth.t WHERE n % 9 = 8) TO '$folder/inserted' (FORMAT binary);

-- Timed:
COPY breadth.t FROM '$folder/kept' (FORMAT binary);
CREATE TEMP TABLE updated (LIKE breadth.t);
COPY updated FROM '$folder/updated' (FORMAT binary);
UPDATE breadth.t t SET v = u.v FROM updated u WHERE t.n = u.n;
CREATE TEMP TABLE deleted (n bigint);
COPY deleted FROM '$folder/deleted' (FORMAT binary);
DELETE FROM breadth.t t USING deleted d WHERE t.n = d.n;
COPY breadth.t FROM '$folder/inserted' (FORMAT binary);
