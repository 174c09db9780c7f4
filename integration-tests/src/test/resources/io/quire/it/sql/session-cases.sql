-- case: syntax-error-in-ddl-commits
-- DDL that does not parse commits nothing, so ROLLBACK still undoes the transaction.
CREATE TABLE t (id INT NOT NULL, k INT NOT NULL, PRIMARY KEY (id, k));
BEGIN;
INSERT INTO t VALUES (1,1);
ALTER TABLE t ADD COLUMN;
ROLLBACK;
SELECT * FROM t;

-- case: execute-using-text-variable-on-latin1
-- A placeholder takes the column's collation, which decides the rows that match: in Swedish order an umlaut is a letter of its own.
CREATE TABLE t (id INT NOT NULL, k INT NOT NULL, w VARCHAR(10) CHARACTER SET latin1 COLLATE latin1_swedish_ci, PRIMARY KEY (id, k));
INSERT INTO t VALUES (1,1,'har'),(2,2,'här'),(3,3,'hår');
PREPARE find FROM 'SELECT id FROM t WHERE w = ?';
SET @w = 'har';
EXECUTE find USING @w;

-- case: read-only-spent-by-refused-write
-- SET TRANSACTION READ ONLY still holds after it has turned a write away, since no transaction has begun.
CREATE TABLE t (id INT NOT NULL, k INT NOT NULL, PRIMARY KEY (id, k));
INSERT INTO t VALUES (1,1),(2,2);
SET TRANSACTION READ ONLY;
DELETE FROM t WHERE k = 1;
DELETE FROM t WHERE k = 1;

-- case: next-id-in-information-schema
-- The next id is never reported as one that is taken.
CREATE TABLE t (id INT NOT NULL AUTO_INCREMENT, k INT NOT NULL, PRIMARY KEY (id, k));
INSERT INTO t (k) VALUES (1),(2),(3);
SET information_schema_stats_expiry = 0;
SELECT IFNULL(AUTO_INCREMENT > 3, 1) AS sound FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't';

-- case: largest-limit-as-parameter
-- The manual's way to say "all the rest" also works through a placeholder.
CREATE TABLE t (id INT NOT NULL, k INT NOT NULL, PRIMARY KEY (id, k));
INSERT INTO t VALUES (1,1),(2,2),(3,3);
PREPARE rest FROM 'SELECT id FROM t ORDER BY id LIMIT 1, ?';
SET @all = 18446744073709551615;
EXECUTE rest USING @all;

-- case: locking-read-after-with
-- The UPDATE of FOR UPDATE is not the statement's verb, even when no SELECT stands outside brackets.
CREATE TABLE p (id INT PRIMARY KEY);
INSERT INTO p VALUES (7);
CREATE TABLE t (id INT NOT NULL, k INT NOT NULL, PRIMARY KEY (id, k));
INSERT INTO t VALUES (1,1),(2,2);
WITH w AS (SELECT id FROM p) TABLE w FOR UPDATE INTO @locked;
SELECT @locked;
SELECT id + @locked FROM t ORDER BY id;
WITH w AS (SELECT 1) TABLE t ORDER BY id FOR UPDATE;
WITH w AS (SELECT id FROM t) TABLE w ORDER BY id FOR UPDATE;
