package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.TextRow;
import io.quire.router.txn.Settings;
import java.util.Map;

/**
 * What strict mode does to a write, for the queries that do a part of its work. MySQL only warns in
 * a query where it would stop the write.
 */
public final class StrictMode {
  /** The warnings that it turns into errors and that an expression can raise, with their states. */
  private static final Map<String, String> STATES =
      Map.ofEntries(
          Map.entry("1260", "HY000"),
          Map.entry("1264", "22003"),
          Map.entry("1265", "01000"),
          Map.entry("1292", "22007"),
          Map.entry("1301", "HY000"),
          Map.entry("1365", "22012"),
          Map.entry("1366", "HY000"),
          Map.entry("1406", "22001"),
          Map.entry("1411", "HY000"),
          Map.entry("1441", "22008"),
          Map.entry("3020", "2201E"),
          Map.entry("3155", "22003"),
          Map.entry("3156", "22018"));

  private StrictMode() {}

  /** Whether a statement is a write that such warnings stop. */
  public static boolean appliesTo(Tokens statement, Settings settings) {
    return isOn(settings)
        && Statement.parse(statement) instanceof WriteStatement write
        && !write.ignore();
  }

  public static boolean isOn(Settings settings) {
    return settings.hasMode("STRICT_TRANS_TABLES") || settings.hasMode("STRICT_ALL_TABLES");
  }

  /** Throws the error with which the write would have stopped, given what a query has left. */
  public static void check(Ok reply, Diagnostics left) {
    for (byte[] payload : left.kept()) {
      TextRow warning = new TextRow(payload);
      String state = STATES.get(warning.text(1));
      if (state != null && warning.text(0).equals("Warning")) {
        throw new SqlError(
            Integer.parseInt(warning.text(1)), state, requireNonNull(warning.bytes(2)));
      }
    }
    if (reply.warnings() > 0 && !left.keptAll()) {
      throw Errors.unsupported(
          "a write in strict mode whose reads raise more warnings than max_error_count keeps",
          "Raise max_error_count, or SET sql_notes = 0.");
    }
  }
}
