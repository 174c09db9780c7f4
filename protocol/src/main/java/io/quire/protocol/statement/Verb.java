package io.quire.protocol.statement;

/** What a statement does, as far as its first words tell. Even one that is malformed has a verb. */
public enum Verb {
  /** Any query: also TABLE, VALUES, and one in brackets or after WITH. */
  SELECT,
  DO,
  INSERT,
  REPLACE,
  UPDATE,
  DELETE,
  LOAD,
  CREATE,
  ALTER,
  DROP,
  TRUNCATE,
  RENAME,
  ANALYZE,
  OPTIMIZE,
  CHECK,
  CHECKSUM,
  CALL,
  SET,
  SHOW,
  /** Of a table, whichever of the three synonyms is used. */
  DESCRIBE,
  /** Of a statement, whichever of the three synonyms is used. */
  EXPLAIN,
  BEGIN,
  COMMIT,
  ROLLBACK,
  SAVEPOINT,
  RELEASE,
  LOCK,
  UNLOCK,
  PREPARE,
  EXECUTE,
  DEALLOCATE,
  USE,
  KILL,
  RELOAD,
  REFRESH,
  OTHER;

  /** INSERT, REPLACE, UPDATE or DELETE. */
  public boolean writes() {
    return this == INSERT || this == REPLACE || this == UPDATE || this == DELETE;
  }

  /** A query, DO or a write: the statements that have a plan. */
  public boolean isData() {
    return this == SELECT || this == DO || writes();
  }

  /** DDL, and the maintenance of tables. */
  public boolean defines() {
    return switch (this) {
      case CREATE, ALTER, DROP, TRUNCATE, RENAME, ANALYZE, OPTIMIZE -> true;
      default -> false;
    };
  }

  public boolean controlsTransaction() {
    return switch (this) {
      case BEGIN, COMMIT, ROLLBACK, SAVEPOINT, RELEASE -> true;
      default -> false;
    };
  }
}
