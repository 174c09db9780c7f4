package io.quire.router.error;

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

  /** Undoes a statement that will be tried again in another way. It reaches no client. */
  public static SqlError triedInVain() {
    return new SqlError(1105, "HY000", "The statement was undone to be sent row by row");
  }
}
