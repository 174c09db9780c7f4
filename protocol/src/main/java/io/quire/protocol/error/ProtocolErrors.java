package io.quire.protocol.error;

/** The errors of connections, logins and prepared statements. */
public final class ProtocolErrors {
  private static final String GENERAL = "HY000";

  private ProtocolErrors() {}

  public static SqlError loginTooSlow(int seconds) {
    return new SqlError(
        1159,
        "08S01",
        "The login took more than %d s. Connect again, or raise limits.login_seconds."
            .formatted(seconds));
  }

  public static SqlError tooManyLoginFailures(String user, String host, int seconds) {
    return new SqlError(
        1129,
        GENERAL,
        "'%s'@'%s' is blocked for up to %d s after too many wrong passwords. Correct the password, or raise limits.login_failures."
            .formatted(user, host, seconds));
  }

  public static SqlError outOfMemory() {
    return new SqlError(
        1037,
        "HY001",
        "The gateway ran out of memory. Send or read smaller rows, or give it a larger heap (-Xmx).");
  }

  public static SqlError tlsRequired() {
    return new SqlError(
        3159,
        GENERAL,
        "This gateway accepts only encrypted connections. Turn on TLS in the client.");
  }

  public static SqlError serverLacksTls() {
    return new SqlError(2026, GENERAL, "its URL asks for TLS, which it does not offer");
  }

  public static SqlError serverSpokeEarly() {
    return new SqlError(2027, GENERAL, "it sent more than its greeting before the login");
  }

  public static SqlError serverWantsPlainPassword() {
    return new SqlError(
        2059,
        GENERAL,
        "it asks for the password in the clear, and Quire logs in only by caching_sha2_password or mysql_native_password");
  }

  public static SqlError serverWantsFile() {
    return new SqlError(2068, GENERAL, "it asked for a local file, which Quire never sends");
  }

  public static SqlError otherWeights(String collation) {
    return new SqlError(
        Errors.UNREACHABLE,
        GENERAL,
        "it now weighs text in %s otherwise than when the rows were placed, so it must go back to its earlier version"
            .formatted(collation));
  }

  public static SqlError unknownStatement(int id, String command) {
    return new SqlError(
        1243,
        GENERAL,
        "Unknown prepared statement handler (%s) given to mysqld_stmt_%s"
            .formatted(Integer.toUnsignedString(id), command));
  }

  public static SqlError wrongArguments(String reason) {
    return new SqlError(1210, GENERAL, "Incorrect arguments to mysqld_stmt_execute: " + reason);
  }

  public static SqlError unconvertibleParameter(String from, String into) {
    return new SqlError(
        3988,
        GENERAL,
        "Conversion from collation %s into %s impossible for parameter".formatted(from, into));
  }

  public static SqlError negativeRowCount() {
    return new SqlError(
        1690, "22003", "unsigned integer value is out of range in 'mysqld_stmt_execute'");
  }

  public static SqlError needsMultipleResults() {
    return new SqlError(
        1312,
        "0A000",
        "The procedure has returned a result set, but this client did not ask for CLIENT_MULTI_RESULTS");
  }

  public static SqlError noOpenCursor(int id) {
    return new SqlError(
        1421,
        GENERAL,
        "The statement (%s) has no open cursor.".formatted(Integer.toUnsignedString(id)));
  }

  public static SqlError needsPreparingAgain(String reason) {
    return new SqlError(1615, GENERAL, "Prepared statement needs to be re-prepared: " + reason);
  }

  public static SqlError tooManyStatements(int limit) {
    return new SqlError(
        1461,
        "42000",
        "Can't keep more than %d prepared statements on a connection. Close some, or raise limits.prepared_statements."
            .formatted(limit));
  }

  public static SqlError tooMuchPrepared(long limit) {
    return new SqlError(
        1461,
        "42000",
        "Can't keep more than %d bytes of prepared statements on a connection. Close some, or raise limits.prepared_bytes."
            .formatted(limit));
  }

  public static SqlError tooMuchLongData(long limit) {
    return Errors.overLimit(
        limit + " bytes of long data", "Send less at once, or raise limits.long_data_bytes.");
  }

  public static SqlError tooManyCursors(int limit) {
    return Errors.overLimit(
        limit + " open cursors on a connection", "Close some, or raise limits.open_cursors.");
  }
}
