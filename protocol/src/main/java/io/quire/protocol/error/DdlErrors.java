package io.quire.protocol.error;

/**
 * MySQL's errors for the DDL that the gateway judges itself, such as what its foreign keys forbid.
 */
public final class DdlErrors {
  private DdlErrors() {}

  public static SqlError duplicateName(String key) {
    return new SqlError(1826, "HY000", "Duplicate foreign key constraint name '" + key + "'");
  }

  public static SqlError nameTooLong(String key) {
    return new SqlError(1059, "42000", "Identifier name '" + key + "' is too long");
  }

  public static SqlError notBaseTable(String database, String view) {
    return new SqlError(1347, "HY000", "'%s.%s' is not BASE TABLE".formatted(database, view));
  }

  public static SqlError cannotDropParent(String parent, String key, String child) {
    return new SqlError(
        3730,
        "HY000",
        "Cannot drop table '%s' referenced by a foreign key constraint '%s' on table '%s'."
            .formatted(parent, key, child));
  }

  public static SqlError cannotTruncateParent(String database, String child, String key) {
    return new SqlError(
        1701,
        "42000",
        "Cannot truncate a table referenced in a foreign key constraint (`%s`.`%s`, CONSTRAINT `%s`)"
            .formatted(database, child, key));
  }

  /** Takes the key as SHOW CREATE TABLE prints it. */
  public static SqlError existingOrphan(String database, String child, String definition) {
    return new SqlError(
        1452,
        "23000",
        "Cannot add or update a child row: a foreign key constraint fails (`%s`.`%s`, %s)"
            .formatted(database, child, definition));
  }
}
