package io.quire.router.metadata;

import java.util.Collection;
import java.util.List;

/**
 * Every table that Quire keeps for itself. Each is a stored format, specified in {@code
 * docs/stored-formats.md}: a definition may change only together with a {@link Migration}.
 */
public enum MetadataTable {
  TABLES(
      "tables",
      1,
      "a row for each table of the map",
      byTable(
          "state VARCHAR(16) NOT NULL, adopted INT NOT NULL, owns_shell INT NOT NULL, layout VARCHAR(64) NOT NULL")),
  LAYOUTS(
      "layouts",
      1,
      "where each table's rows lie",
      byTable("layout MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL")),
  WEIGHTS(
      "weights",
      1,
      "how the collations of shard keys weigh text",
      byTable(
          "collation_name VARCHAR(64) CHARACTER SET ascii NOT NULL, weights_digest CHAR(64) CHARACTER SET ascii NOT NULL")),
  FOREIGN_KEYS(
      "foreign_keys",
      1,
      "the foreign keys that gateways keep",
      byTable("foreign_keys MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL")),
  JOBS(
      "jobs",
      1,
      "each schema change that has begun and not ended",
      """
      (table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
      kind VARCHAR(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL, format_version INT NOT NULL,
      description VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL, started_at DATETIME(3) NOT NULL,
      steps_done INT NOT NULL, steps INT NOT NULL, checkpoint MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL,
      last_error TEXT CHARACTER SET utf8mb4 NOT NULL, PRIMARY KEY (table_name, kind)) ENGINE=InnoDB"""),
  /** Only read and emptied: its rows move to {@link #JOBS} when their ALTER is resumed. */
  CHANGES(
      "changes",
      1,
      "each ALTER that an earlier release left half done",
      """
      (table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
      target VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
      format_version INT NOT NULL, statement VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
      statement_digest VARCHAR(64) NOT NULL, counted INT NOT NULL, shape_before VARCHAR(64) NOT NULL,
      PRIMARY KEY (table_name, target)) ENGINE=InnoDB"""),
  NOTICES(
      "notices",
      1,
      "notices of schema changes, for other gateways",
      byTable(
          "version BIGINT NOT NULL, author BIGINT NOT NULL, phase VARCHAR(16) NOT NULL, detail MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL")),
  /** The check keeps gateways of format 1 out, since their commits wait for nobody. */
  GATEWAYS(
      "gateways",
      2,
      "a row for each running gateway",
      """
      (instance BIGINT NOT NULL PRIMARY KEY, number INT NOT NULL,
      process VARCHAR(128) CHARACTER SET ascii NOT NULL, joined_at BIGINT NOT NULL, seen BIGINT NOT NULL,
      fenced VARCHAR(64) CHARACTER SET ascii NOT NULL,
      roles BIGINT NOT NULL DEFAULT 0, table_locks MEDIUMTEXT CHARACTER SET utf8mb4,
      CONSTRAINT _quire_older_releases_cannot_join CHECK (roles > 0)) ENGINE=InnoDB"""),
  CLUSTER_KEY(
      "cluster_key",
      1,
      "the secret that the gateways share",
      "(only_row INT NOT NULL PRIMARY KEY, secret CHAR(64) CHARACTER SET ascii NOT NULL) ENGINE=InnoDB"),
  DEPLOYMENT(
      "deployment",
      1,
      "a random number that names this deployment",
      "(only_row INT NOT NULL PRIMARY KEY, id BIGINT NOT NULL) ENGINE=InnoDB"),
  IDS(
      "ids",
      1,
      "where each table's next global ids start",
      byTable(
          "next_id DECIMAL(20) NOT NULL, written_on VARCHAR(100) NOT NULL DEFAULT '', generated_below DECIMAL(20) NOT NULL DEFAULT 0")),
  LISTINGS(
      "listings",
      1,
      "when each listing was refreshed",
      """
      (listing_name VARCHAR(64) NOT NULL PRIMARY KEY, format_version INT NOT NULL,
      query_digest VARCHAR(64) NOT NULL, attempted_at DATETIME(3) NOT NULL, attempt_millis BIGINT,
      last_error TEXT NOT NULL, refreshed_at DATETIME(3), row_count BIGINT NOT NULL DEFAULT 0,
      value_bytes BIGINT NOT NULL DEFAULT 0) ENGINE=InnoDB COLLATE=utf8mb4_bin"""),

  // In one database of each server.
  COMMIT_RECORDS(
      "marks",
      1,
      "marks of commits across servers",
      """
      (site BIGINT NOT NULL, peer BIGINT NOT NULL, lane SMALLINT NOT NULL,
      transaction_id BIGINT NOT NULL DEFAULT 0, holder BIGINT UNSIGNED NOT NULL DEFAULT 0,
      PRIMARY KEY (site, peer, lane)) ENGINE=InnoDB"""),

  // In one shard of each server from which rows have moved.
  MOVES(
      "moves",
      1,
      "how often rows have moved to other physical tables",
      ofCounter(
          "slot SMALLINT NOT NULL, moves BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (table_name, slot)")),

  // In each shard that has counters.
  COUNTERS(
      "counters",
      2,
      "a row for each counter that is ready",
      ofCounter(
          """
          format_version INT NOT NULL, incarnation BIGINT NOT NULL,
          time_column VARCHAR(64) CHARACTER SET utf8mb4 NOT NULL, time_is_utc INT NOT NULL,
          bucket_seconds INT NOT NULL,
          count_by MEDIUMTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
          counts_writes INT NOT NULL DEFAULT 0, writes BIGINT NOT NULL DEFAULT 0,
          PRIMARY KEY (table_name)""")),
  FINGERPRINTS(
      "seals",
      1,
      "how each counted table and its triggers were defined",
      ofCounter(
          """
          incarnation BIGINT NOT NULL, tables_digest VARCHAR(64) NOT NULL, triggers_digest VARCHAR(64) NOT NULL,
          flaw VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL, PRIMARY KEY (table_name)""")),
  INSTALLS(
      "installs",
      1,
      "how and where each counter was installed",
      byTable(
          "layout MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL, server_id BIGINT NOT NULL, applied VARCHAR(64) CHARACTER SET ascii NOT NULL, only_there INT NOT NULL DEFAULT 0")),
  /** Of counters in format 1, and only ever dropped. */
  COUNTS(
      "counts",
      1,
      "the rows in each bucket",
      ofCounter(
          """
          level TINYINT UNSIGNED NOT NULL, combination VARBINARY(500) NOT NULL,
          bucket BIGINT NOT NULL, row_count BIGINT NOT NULL,
          PRIMARY KEY (table_name, level, combination, bucket)""")),
  /** Of counters in format 1, whose triggers write it until install replaces them. */
  DELTAS(
      "deltas",
      1,
      "changes of counts that wait for compaction",
      ofCounter(
          """
          written_at BIGINT NOT NULL, connection_id BIGINT UNSIGNED NOT NULL, combination VARBINARY(500) NOT NULL,
          bucket BIGINT NOT NULL, delta BIGINT NOT NULL, writes BIGINT NOT NULL DEFAULT 0,
          PRIMARY KEY (table_name, written_at, connection_id, combination, bucket)"""));

  private static final String TABLE_NAME =
      "table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL";

  /**
   * Brings a table that an earlier release made up to date.
   *
   * @param column one that it adds, by which a table shows that it has had this migration
   * @param alteration what follows ALTER TABLE and the name
   */
  record Migration(String column, String alteration) {}

  private final String tableName;
  private final int format;
  private final String purpose;
  private final String definition;

  MetadataTable(String name, int format, String purpose, String definition) {
    this.tableName = OwnNames.PREFIX + "_" + name;
    this.format = format;
    this.purpose = purpose;
    this.definition = definition.replace('\n', ' ');
  }

  /** The version that this release writes, and the only one that it reads. */
  public int format() {
    return format;
  }

  /** What it holds, in words for users. */
  public String purpose() {
    return purpose;
  }

  /** Makes it in the current database, unless it is there. */
  public String createSql() {
    return "CREATE TABLE IF NOT EXISTS " + tableName + " " + definition;
  }

  public String dropSql() {
    return "DROP TABLE IF EXISTS " + tableName;
  }

  /** The WHERE clause for the rows of one table, or of one listing. */
  public String where(String name) {
    return where(List.of(name));
  }

  public String where(Collection<String> names) {
    return (this == LISTINGS ? " WHERE listing_name IN " : " WHERE table_name IN ")
        + Dictionary.among(names.stream());
  }

  /** The oldest first. */
  List<Migration> migrations() {
    return switch (this) {
      case GATEWAYS ->
          List.of(
              new Migration(
                  "roles",
                  "ADD roles BIGINT NOT NULL DEFAULT 0, ADD table_locks MEDIUMTEXT CHARACTER SET utf8mb4, ADD CONSTRAINT _quire_older_releases_cannot_join CHECK (roles > 0)"));
      case IDS ->
          List.of(
              new Migration("written_on", "ADD written_on VARCHAR(100) NOT NULL DEFAULT ''"),
              new Migration(
                  "generated_below", "ADD generated_below DECIMAL(20) NOT NULL DEFAULT 0"));
      default -> List.of();
    };
  }

  /** Its name in SQL. */
  @Override
  public String toString() {
    return tableName;
  }

  private static String byTable(String columns) {
    return "(%s PRIMARY KEY, format_version INT NOT NULL, %s) ENGINE=InnoDB"
        .formatted(TABLE_NAME, columns);
  }

  private static String ofCounter(String columns) {
    return "(%s, %s) ENGINE=InnoDB ROW_FORMAT=DYNAMIC".formatted(TABLE_NAME, columns);
  }
}
