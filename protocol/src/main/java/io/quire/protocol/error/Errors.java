package io.quire.protocol.error;

/** Every error that the gateway raises itself. Where MySQL has the same one, so is the number. */
public final class Errors {
  public static final int INTERRUPTED = 1317;
  public static final int UNREACHABLE = 1429;
  public static final int CONNECTION_LOST = 1430;
  private static final String GENERAL = "HY000";

  private Errors() {}

  public static SqlError unsupported(String what) {
    return new SqlError(SqlError.UNSUPPORTED, "42000", "Quire doesn't yet support " + what);
  }

  public static SqlError unsupported(String what, String remedy) {
    return unsupported(what + ". " + remedy);
  }

  public static SqlError accessDenied(String user, String host, boolean withPassword) {
    return new SqlError(
        1045,
        "28000",
        "Access denied for user '%s'@'%s' (using password: %s)"
            .formatted(user, host, withPassword ? "YES" : "NO"));
  }

  public static SqlError otherDatabase(String database, String home) {
    return new SqlError(
        1044,
        "42000",
        "Access denied to database '%s'. This gateway serves '%s' only.".formatted(database, home));
  }

  public static SqlError hiddenTable(String table) {
    return new SqlError(
        1142,
        "42000",
        "Access denied to '%s', which is a physical table or one of Quire's own. Use a logical name."
            .formatted(table));
  }

  public static SqlError readOnlyUser(String user) {
    return new SqlError(
        1142, "42000", "User '%s' is read_only in the shard map and cannot write".formatted(user));
  }

  public static SqlError readOnlyGateway() {
    return new SqlError(
        1290,
        GENERAL,
        "Quire is running with --read-only, or read_only: true in its map, so it cannot execute this statement. Write to the servers directly.");
  }

  public static SqlError readOnlyUnion(String table) {
    return new SqlError(
        1288,
        GENERAL,
        "Table '%s' is a union and so read-only. Write to its physical tables directly."
            .formatted(table));
  }

  public static SqlError noSuchTable(String database, String table) {
    return new SqlError(
        SqlError.NO_SUCH_TABLE, "42S02", "Table '%s.%s' doesn't exist".formatted(database, table));
  }

  public static SqlError physicalTableExists(String physical) {
    return new SqlError(
        1050,
        "42S01",
        "Physical table %s already exists. Drop it, or restart the gateway to adopt it."
            .formatted(physical));
  }

  public static SqlError disagreesWithMap(String reason) {
    return new SqlError(1005, GENERAL, "Can't create the table: " + reason);
  }

  public static SqlError tableUnavailable(String table, String reason) {
    return new SqlError(1412, GENERAL, "Table '%s' is not served: %s".formatted(table, reason));
  }

  public static SqlError noSuchSavepoint(String name) {
    return new SqlError(1305, "42000", "SAVEPOINT %s does not exist".formatted(name));
  }

  public static SqlError transactionInProgress() {
    return new SqlError(
        1568,
        "25001",
        "Transaction characteristics can't be changed while a transaction is in progress");
  }

  public static SqlError readOnlyTransaction() {
    return new SqlError(1792, "25006", "Cannot execute statement in a READ ONLY transaction.");
  }

  public static SqlError unreachable(String shards, String cause) {
    return new SqlError(
        UNREACHABLE,
        GENERAL,
        "Cannot reach %s: %s. Check that server and its URL in the shard map."
            .formatted(shards, cause));
  }

  public static SqlError poolExhausted(String shards) {
    return new SqlError(
        UNREACHABLE,
        GENERAL,
        "All connections to %s stayed busy. End idle transactions or raise limits.server_connections."
            .formatted(shards));
  }

  public static SqlError connectionLost(String shards) {
    return new SqlError(
        CONNECTION_LOST,
        GENERAL,
        "Lost the connection to %s. Check that server.".formatted(shards));
  }

  public static SqlError sessionLost(String shards) {
    return new SqlError(
        1430,
        "08S01",
        "This session's user variables, locks and temporary tables were lost with its connection to %s. Connect again."
            .formatted(shards));
  }

  public static SqlError spillFailed(Throwable cause) {
    return new SqlError(
        1004,
        GENERAL,
        "The gateway could not use a temporary file for sorted rows (%s). Free space in its java.io.tmpdir."
            .formatted(cause));
  }

  public static SqlError busy(String what) {
    return new SqlError(1205, GENERAL, what + ". Try again later.");
  }

  public static SqlError outOfOrder(String table) {
    return new SqlError(
        1028,
        GENERAL,
        "Sort aborted: %s did not send its rows in full key order. For long strings, raise max_sort_length."
            .formatted(table));
  }

  public static SqlError overLimit(String limit, String remedy) {
    return new SqlError(1041, GENERAL, "Over the limit of %s. %s".formatted(limit, remedy));
  }

  public static SqlError packetTooLarge(int limit) {
    return new SqlError(
        1153,
        "08S01",
        "Got a packet bigger than %d bytes. Send less at once, or raise limits.packet_bytes."
            .formatted(limit));
  }

  public static SqlError cannotListen(String address, String key, Throwable cause) {
    return new SqlError(
        1081,
        "08S01",
        "Cannot listen on %s: %s. Free that port, or change %s in the map."
            .formatted(address, cause.getMessage(), key));
  }

  public static SqlError tooManyClients() {
    return new SqlError(1040, "08004", "Too many connections. Raise limits.client_connections.");
  }

  public static SqlError malformedPacket() {
    return new SqlError(1835, GENERAL, "Malformed communication packet.");
  }

  public static SqlError badHandshake(String reason) {
    return new SqlError(1043, "08S01", "Bad handshake: " + reason);
  }

  public static SqlError unknownClient(long id) {
    return new SqlError(1094, GENERAL, "Unknown thread id: " + id);
  }

  public static SqlError notOwnClient(long id) {
    return new SqlError(1095, GENERAL, "You are not owner of thread " + id);
  }

  public static SqlError unknownStatement(String name, String verb) {
    return new SqlError(
        1243, GENERAL, "Unknown prepared statement handler (%s) given to %s".formatted(name, verb));
  }

  public static SqlError wrongValue(String variable, String value, String remedy) {
    return new SqlError(
        1231,
        "42000",
        "Variable '%s' can't be set to the value of '%s'. %s".formatted(variable, value, remedy));
  }

  public static SqlError wrongArguments(String verb) {
    return new SqlError(1210, GENERAL, "Incorrect arguments to " + verb);
  }

  public static SqlError strayPlaceholder() {
    return new SqlError(
        SqlError.SYNTAX,
        "42000",
        "You have an error in your SQL syntax near '?', which only a prepared statement may have");
  }

  public static SqlError noLocalFiles() {
    return new SqlError(
        3948,
        "42000",
        "Loading local data is disabled; this must be enabled on both the client and server sides");
  }

  public static SqlError interrupted() {
    return new SqlError(INTERRUPTED, "70100", "Query execution was interrupted");
  }

  public static SqlError internal(Throwable cause) {
    if (cause instanceof OutOfMemoryError) {
      return ProtocolErrors.outOfMemory();
    }
    return new SqlError(1105, GENERAL, "Quire failed: " + cause + ". See the gateway's log.");
  }
}
