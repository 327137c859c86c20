-- The changes of bulk.sql as Postgres alone would make them, from files. Rows that were deleted are made of their
-- neighbours.
CREATE TEMP TABLE gone AS SELECT * FROM shop.orders WHERE (id - 1) % 10000 BETWEEN 500 AND 1499;
UPDATE gone SET id = id + 1000;
COPY (TABLE shop.orders UNION ALL TABLE gone ORDER BY id) TO '$folder/inserted' (FORMAT binary);
COPY (SELECT * FROM shop.orders WHERE (id - 1) % 2500 < 1000 ORDER BY id) TO '$folder/updated' (FORMAT binary);
COPY (SELECT id FROM gone ORDER BY id) TO '$folder/deleted' (FORMAT binary);

-- Timed:
COPY shop.orders FROM '$folder/inserted' (FORMAT binary);
CREATE TEMP TABLE updated (LIKE shop.orders);
COPY updated FROM '$folder/updated' (FORMAT binary);
UPDATE shop.orders o
SET (customer_id, status, total, weight, gift, email, city, note, attrs, created_at, updated_at) =
  (u.customer_id, u.status, u.total, u.weight, u.gift, u.email, u.city, u.note, u.attrs, u.created_at, u.updated_at)
FROM updated u WHERE o.id = u.id;
CREATE TEMP TABLE deleted (id bigint);
COPY deleted FROM '$folder/deleted' (FORMAT binary);
DELETE FROM shop.orders o USING deleted d WHERE o.id = d.id;
