-- What the first release made. These definitions are never edited.
CREATE TABLE _quire_listings (
  listing_name VARCHAR(64) NOT NULL PRIMARY KEY,
  format_version INT NOT NULL,
  query_digest VARCHAR(64) NOT NULL,
  attempted_at DATETIME(3) NOT NULL,
  attempt_millis BIGINT,
  last_error TEXT NOT NULL,
  refreshed_at DATETIME(3),
  row_count BIGINT NOT NULL DEFAULT 0,
  value_bytes BIGINT NOT NULL DEFAULT 0
) ENGINE=InnoDB COLLATE=utf8mb4_bin;

CREATE TABLE _quire_ids (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  format_version INT NOT NULL,
  next_id DECIMAL(20) NOT NULL,
  written_on VARCHAR(100) NOT NULL DEFAULT ''
) ENGINE=InnoDB;

CREATE TABLE _quire_notices (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  format_version INT NOT NULL,
  version BIGINT NOT NULL,
  author BIGINT NOT NULL,
  phase VARCHAR(16) NOT NULL,
  detail MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL
) ENGINE=InnoDB;

CREATE TABLE _quire_gateways (
  instance BIGINT NOT NULL PRIMARY KEY,
  number INT NOT NULL,
  process VARCHAR(128) CHARACTER SET ascii NOT NULL,
  joined_at BIGINT NOT NULL,
  seen BIGINT NOT NULL,
  fenced VARCHAR(64) CHARACTER SET ascii NOT NULL
) ENGINE=InnoDB;

CREATE TABLE _quire_changes (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  target VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  format_version INT NOT NULL,
  statement VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
  statement_digest VARCHAR(64) NOT NULL,
  counted INT NOT NULL,
  shape_before VARCHAR(64) NOT NULL,
  PRIMARY KEY (table_name, target)
) ENGINE=InnoDB;

CREATE TABLE _quire_layouts (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  format_version INT NOT NULL,
  layout MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL
) ENGINE=InnoDB;

CREATE TABLE _quire_tables (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  format_version INT NOT NULL,
  state VARCHAR(16) NOT NULL,
  adopted INT NOT NULL,
  owns_shell INT NOT NULL,
  layout VARCHAR(64) NOT NULL
) ENGINE=InnoDB;

CREATE TABLE _quire_deployment (only_row INT NOT NULL PRIMARY KEY, id BIGINT NOT NULL) ENGINE=InnoDB;

CREATE TABLE _quire_cluster_key (only_row INT NOT NULL PRIMARY KEY, secret CHAR(64) CHARACTER SET ascii NOT NULL) ENGINE=InnoDB;

CREATE TABLE _quire_marks (
  site BIGINT NOT NULL,
  peer BIGINT NOT NULL,
  lane SMALLINT NOT NULL,
  transaction_id BIGINT NOT NULL DEFAULT 0,
  holder BIGINT UNSIGNED NOT NULL DEFAULT 0,
  PRIMARY KEY (site, peer, lane)
) ENGINE=InnoDB;

CREATE TABLE _quire_seals (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  incarnation BIGINT NOT NULL, tables_digest VARCHAR(64) NOT NULL, triggers_digest VARCHAR(64) NOT NULL,
  flaw VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL, PRIMARY KEY (table_name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC;

CREATE TABLE _quire_counters (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  format_version INT NOT NULL, incarnation BIGINT NOT NULL,
  time_column VARCHAR(64) CHARACTER SET utf8mb4 NOT NULL, time_is_utc INT NOT NULL,
  bucket_seconds INT NOT NULL,
  count_by MEDIUMTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  counts_writes INT NOT NULL DEFAULT 0, writes BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (table_name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC;

CREATE TABLE _quire_counts (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  level TINYINT UNSIGNED NOT NULL, combination VARBINARY(500) NOT NULL,
  bucket BIGINT NOT NULL, row_count BIGINT NOT NULL,
  PRIMARY KEY (table_name, level, combination, bucket)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC;

CREATE TABLE _quire_deltas (
  table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  written_at BIGINT NOT NULL, connection_id BIGINT UNSIGNED NOT NULL, combination VARBINARY(500) NOT NULL,
  bucket BIGINT NOT NULL, delta BIGINT NOT NULL, writes BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (table_name, written_at, connection_id, combination, bucket)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC;
