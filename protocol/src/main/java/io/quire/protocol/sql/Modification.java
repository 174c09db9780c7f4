package io.quire.protocol.sql;

/** The body of an INSERT, REPLACE, UPDATE or DELETE. */
public sealed interface Modification permits Insert, Dml {
  Tokens tokens();

  boolean ignore();

  /** Whether it has a form that names one table, with no join and no query for its rows. */
  boolean isSingleTable();

  /** The table that it writes, if it {@link #isSingleTable is of one table} or an INSERT. */
  TableName table();
}
