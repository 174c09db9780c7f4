package io.quire.protocol.error;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;

/** The errors of generating ids and of changing a sharded table's definition. */
public final class TableErrors {
  private TableErrors() {}

  /** MySQL hands out the greatest value again, and so reports a duplicate. */
  public static SqlError idsExhausted(String table, String column, String greatest) {
    return new SqlError(
        1062,
        "23000",
        "Duplicate entry '%s' for key '%s.PRIMARY': %s has no higher id left. Widen the column."
            .formatted(greatest, table, column));
  }

  public static SqlError unsafeAlteration(String table, String flaw, String remedy) {
    return Errors.unsupported("this change of the sharded table " + table + ": it " + flaw, remedy);
  }

  /** The cause, with its own number, and what is to be done about the table. */
  public static SqlError stoppedHalfWay(SqlError cause, String table) {
    String advice =
        (cause.getMessage().endsWith(".") ? "" : ".")
            + " The change of %s stopped half way. Send it again to finish it, or send its reverse to undo it."
                .formatted(table);
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    text.writeBytes(cause.text());
    text.writeBytes(advice.getBytes(UTF_8));
    return new SqlError(cause.code(), cause.state(), text.toByteArray());
  }

  public static SqlError otherChangePending(String table, String statement) {
    return new SqlError(
        1412,
        "HY000",
        "Table '%s' takes no other change, since \"%s\" stopped half way. Send that again, or a statement that restores what SHOW CREATE TABLE shows."
            .formatted(table, statement));
  }

  public static SqlError duringChange(String table, String statement, String what) {
    return new SqlError(
        1412,
        "HY000",
        "Table '%s' does not allow %s while \"%s\" is under way or stopped half way."
            .formatted(table, what, statement));
  }

  public static SqlError writesPaused(String table) {
    return new SqlError(
        1412,
        "HY000",
        "Table '%s' takes no inserts or updates while ALTER TABLE gives it a unique key across its physical tables. Try again when that has ended."
            .formatted(table));
  }

  public static SqlError nullInKey() {
    return new SqlError(1138, "22004", "Invalid use of NULL value");
  }

  public static SqlError copiesChanged(String table) {
    return Errors.tableUnavailable(
        table,
        "it is being changed, or was changed or uninstalled behind this gateway. Try again, and then restart the gateway.");
  }

  public static SqlError copyDiffers(String table, String copy) {
    return new SqlError(
        1105,
        "HY000",
        "%s has other rows than home's copy, so the statement was undone. Send ALTER TABLE %s FORCE to give it home's."
            .formatted(copy, table));
  }

  public static SqlError notLocked(String table) {
    return new SqlError(1100, "HY000", "Table '" + table + "' was not locked with LOCK TABLES");
  }

  public static SqlError lockedForRead(String table) {
    return new SqlError(
        1099, "HY000", "Table '" + table + "' was locked with a READ lock and can't be updated");
  }

  public static SqlError stillReferenced(int code, String physical, String key) {
    return new SqlError(
        code,
        code == 1701 ? "42000" : "HY000",
        "Cannot empty %s, which the foreign key %s refers to. Drop that first."
            .formatted(physical, key));
  }

  public static SqlError triggersOutOfReach(String physical) {
    return new SqlError(
        1142,
        "42000",
        "%s has counter triggers that this account may neither see nor drop. Grant it TRIGGER, and run the command again."
            .formatted(physical));
  }

  public static SqlError maintenanceFailed(String verb, String physical, String cause) {
    return new SqlError(
        1105, "HY000", "%s TABLE failed on %s: %s".formatted(verb, physical, cause));
  }

  /** Undoes a statement that will be tried again in another way. It reaches no client. */
  public static SqlError triedInVain() {
    return new SqlError(1105, "HY000", "The statement was undone to be sent row by row");
  }
}
