-- The statements of cases.sql that get error 1235. Take one out when the gateway learns it.

-- case: order-text-by-collation
SELECT id FROM t ORDER BY w COLLATE utf8mb4_bin, id LIMIT 9;
SELECT MIN(wc), MAX(wc), MAX(w), MAX(wg), MAX(ws) FROM t;

-- case: order-enum-and-set
SELECT MIN(stage), MAX(stage) FROM t;
SELECT DISTINCT stage FROM t ORDER BY stage;
SELECT stage, COUNT(*) FROM t GROUP BY stage ORDER BY stage DESC;

-- case: order-nulls
SELECT id FROM t ORDER BY score IS NULL, score, id DESC LIMIT 8, 6;
SELECT memo, COUNT(*) FROM t GROUP BY memo;

-- case: order-big-integers
SELECT MIN(serial_no), MAX(serial_no), SUM(serial_no), AVG(serial_no) FROM t;
SELECT SUM(delta), MIN(delta), MAX(delta) FROM t;

-- case: order-by-unselected
SELECT k FROM t ORDER BY ABS(qty - 14), id LIMIT 8;

-- case: groups-ignore-case
SELECT MIN(id), COUNT(*), SUM(qty) FROM t GROUP BY town;
SELECT MIN(id) AS first_id, COUNT(*) AS n FROM t GROUP BY town ORDER BY town DESC LIMIT 1, 4;
SELECT COUNT(DISTINCT town) FROM t;
SELECT COUNT(*) FROM (SELECT DISTINCT town FROM t) AS d;
SELECT COUNT(DISTINCT town COLLATE utf8mb4_bin) FROM t;

-- case: aggregates-with-empty-shards
SELECT MIN(v), MAX(v), SUM(v), AVG(v), COUNT(v), COUNT(*) FROM t WHERE id = 5;
SELECT MAX(v), MIN(create_time) FROM t WHERE v < 0;
SELECT MIN(v), MAX(v), SUM(v), AVG(v), COUNT(v), COUNT(*) FROM t WHERE v IS NULL;
SELECT 'none' AS label, COUNT(*), COUNT(DISTINCT v), SUM(v), MIN(v) FROM t WHERE id > 500;
SELECT v, COUNT(*) FROM t WHERE id > 500 GROUP BY v;

-- case: distinct-aggregates
SELECT g, COUNT(DISTINCT v) FROM t GROUP BY g;
SELECT COUNT(DISTINCT v), SUM(DISTINCT v), AVG(DISTINCT v) FROM t;
SELECT COUNT(DISTINCT v), COUNT(DISTINCT w), COUNT(*), SUM(v) FROM t;
SELECT COUNT(DISTINCT v, w) FROM t;
SELECT COUNT(DISTINCT k) FROM t;

-- case: select-distinct
SELECT DISTINCT size FROM t;
SELECT DISTINCT size FROM t ORDER BY size DESC LIMIT 1, 3;
SELECT DISTINCT side, size FROM t ORDER BY side, size LIMIT 3, 5;
SELECT DISTINCT 7 FROM t;
SELECT DISTINCT COUNT(*) FROM t GROUP BY size;

-- case: top-groups-by-aggregate
SELECT g, SUM(v) AS total FROM t GROUP BY g ORDER BY total, g;
SELECT g, SUM(v) AS total FROM t GROUP BY g ORDER BY total DESC, g LIMIT 1;
SELECT g FROM t GROUP BY g ORDER BY COUNT(*) DESC, g LIMIT 1, 3;
SELECT g FROM t GROUP BY g ORDER BY MAX(create_time) DESC, g LIMIT 3;
SELECT g, COUNT(*) FROM t GROUP BY g ORDER BY g DESC LIMIT 2, 3;

-- case: expressions-over-aggregates
SELECT IFNULL(SUM(fee), 0) FROM t;
SELECT COALESCE(MAX(fee), -1) AS top_fee FROM t WHERE id > 900;
SELECT SUM(fee) / COUNT(*), MAX(fee) - MIN(fee), COUNT(*) + 1 FROM t;
SELECT g, ROUND(AVG(fee), 1) FROM t GROUP BY g;
SELECT COUNT(*) > 10 AS many FROM t;

-- case: count-wrapper-over-groups
SELECT COUNT(0) FROM (SELECT g FROM t GROUP BY g) page_total;
SELECT COUNT(1) FROM (SELECT DISTINCT v FROM t WHERE id > 2) AS x;
SELECT COUNT(*) FROM (SELECT g, SUM(v) AS sv FROM t GROUP BY g HAVING sv > 20) AS x;
SELECT COUNT(*) AS total FROM (SELECT id FROM t ORDER BY id LIMIT 4, 7) AS x;
SELECT COUNT(*) FROM (SELECT k FROM t GROUP BY k) AS x;
SELECT COUNT(*) FROM (SELECT id, v FROM t WHERE v > 4 ORDER BY create_time DESC) AS x;

-- case: null-keys
SELECT COUNT(*), COUNT(k), COUNT(DISTINCT k) FROM t;
SELECT k, COUNT(*) FROM t GROUP BY k ORDER BY k LIMIT 3;

-- case: case-insensitive-string-keys
SELECT MIN(id), COUNT(*) FROM t GROUP BY k;
SELECT COUNT(DISTINCT k) FROM t;

-- case: table-name-as-alias-or-text
SELECT SUM(t.id), MAX(t.k + 1) FROM t;

-- case: batch-with-duplicate
SELECT COUNT(*), MAX(id) FROM t;

-- case: update-delete-with-limit
UPDATE t SET qty = qty + 100 ORDER BY create_time, id LIMIT 3;
DELETE FROM t WHERE qty < 100 ORDER BY qty DESC, id LIMIT 4;

-- case: update-shard-key
UPDATE t SET k = 500 WHERE k = 75;
UPDATE t SET k = k + 1 WHERE id BETWEEN 3 AND 8;

-- case: broadcast-affected-rows
SELECT t.id, b.rate FROM t JOIN b ON b.id = t.lane;

-- case: zero-dates
SELECT MIN(create_time), MAX(create_time), MIN(due), COUNT(due) FROM t;
SELECT due, COUNT(*) FROM t GROUP BY due ORDER BY due;

-- case: binary-bytes
SELECT COUNT(DISTINCT raw), COUNT(DISTINCT fixed4), MAX(raw), MIN(raw) FROM t;

-- case: json-values
SELECT doc->>'$.kind' AS kind, COUNT(*) FROM t GROUP BY kind;
SELECT JSON_EXTRACT(doc, '$.kind') AS kind, COUNT(*) FROM t GROUP BY kind;
SELECT id, doc->'$.n' AS n FROM t ORDER BY n, id;

-- case: colocated-joins
SELECT t.id, u.id FROM t LEFT JOIN u ON u.k = t.k WHERE t.k = 11;
SELECT t.id, u.id, u.part FROM t LEFT JOIN u ON u.k = t.k ORDER BY u.part DESC, t.id, u.id LIMIT 8, 9;
SELECT COUNT(*), COUNT(u.id), SUM(t.qty) FROM t LEFT JOIN u ON u.k = t.k AND u.k = 38;
SELECT t.id FROM t LEFT JOIN u USING (k) WHERE u.k IS NULL;
SELECT u.k, COUNT(t.id) FROM t RIGHT JOIN u ON t.k = u.k GROUP BY u.k ORDER BY u.k;
SELECT t.k, COUNT(*) FROM t LEFT JOIN u ON u.k = t.k AND u.part < 9 GROUP BY t.k ORDER BY COUNT(*) DESC, t.k LIMIT 4;

-- case: page-null-create-time
SELECT COUNT(*), COUNT(create_time), MIN(create_time) FROM t;

-- case: limit-zero
SELECT COUNT(*), AVG(k) FROM t LIMIT 0;
SELECT COUNT(*) FROM (SELECT id FROM t LIMIT 0) AS x;

-- case: limit-largest-value
SELECT COUNT(*) FROM (SELECT id FROM t LIMIT 3, 18446744073709551615) AS x;

-- case: all-rows-on-one-shard
SELECT COUNT(*), MIN(create_time), AVG(id) FROM t;

-- case: page-across-ranges
SELECT YEAR(create_time) AS y, COUNT(*) FROM r GROUP BY y ORDER BY y;

-- case: count-column-with-nulls
SELECT COUNT(NULLIF(a, 0)), COUNT(CASE WHEN a IS NULL THEN 1 END), SUM(a IS NULL) FROM t;
SELECT a, COUNT(a), COUNT(*) FROM t GROUP BY a;
SELECT COUNT(x.a) FROM (SELECT a FROM t) AS x;

-- case: update-create-time-range
UPDATE r SET create_time = '2025-06-06 06:06:06' WHERE id IN (1, 3);
UPDATE r SET create_time = create_time - INTERVAL 7 MONTH WHERE id > 8;

-- case: trailing-spaces
SELECT MIN(id), COUNT(*) FROM t GROUP BY padded;
SELECT COUNT(DISTINCT padded), COUNT(DISTINCT exact) FROM t;
