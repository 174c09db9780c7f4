package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;

/**
 * A statement on one connection that opens some tables, reads no row, and tells since when no DDL
 * has touched them. In a transaction it also keeps DDL out from then on.
 *
 * <p>MySQL prepares a statement again after any DDL on a table that it names, and fixes a user
 * variable's type whenever it prepares. So while the statement reports another type than the
 * variable has, it is as it was. MariaDB does neither, but counts each definition that it loads. On
 * both, FLUSH TABLES and eviction from the table cache look like DDL.
 */
public final class DdlProbe {
  /** MySQL's limit is 61. */
  private static final int TABLES_IN_A_JOIN = 60;

  private static final int NO_SUCH_STATEMENT = 1243;

  /** How the tables are opened. */
  public enum Mode {
    READ,
    /** A writer that held only a reader's lock would deadlock with DDL that waits for it. */
    WRITE,
    /** Gives up soon on a table that is locked. See {@link #gaveUp}. */
    IMPATIENT
  }

  /** The tables must be on one server. */
  public record Target(List<PhysicalTable> tables, Mode mode, boolean mariaDb) {
    private String sql(String variable) {
      StringJoiner opened = new StringJoiner(" OR ", "(TRUE OR ", ") LIMIT 1");
      for (int from = 0; from < tables.size(); from += TABLES_IN_A_JOIN) {
        opened.add(
            tables.subList(from, Math.min(tables.size(), from + TABLES_IN_A_JOIN)).stream()
                .map(
                    table ->
                        SqlBuilder.quoted(table.database().name())
                            + "."
                            + SqlBuilder.quoted(table.name()))
                .collect(
                    joining(
                        ", ",
                        "EXISTS (SELECT 1 FROM ",
                        mode == Mode.WRITE ? " FOR UPDATE)" : ")")));
      }
      boolean impatient = mode == Mode.IMPATIENT;
      return mariaDb
          ? "%sSELECT variable_value FROM information_schema.global_status WHERE variable_name = 'OPENED_TABLE_DEFINITIONS' AND %s"
              .formatted(impatient ? "SET STATEMENT max_statement_time = 0.2 FOR " : "", opened)
          : "SELECT %sCOLLATION(%s) <> 'binary' FROM DUAL WHERE %s"
              .formatted(impatient ? "/*+ MAX_EXECUTION_TIME(200) */ " : "", variable, opened);
    }
  }

  /** Sends statements in order, and gives the first value of each reply, or an empty text. */
  public interface Sender {
    Future<String> send(String sql);
  }

  private final String name;
  private final String sql;
  private final boolean mariaDb;
  private boolean prepared;
  private boolean lost;
  private boolean holdsText = true;

  /** Whether the statement is known to have been prepared with the variable's present type. */
  private boolean typesAgree;

  private String definitionsLoaded = "";
  private long since = System.nanoTime();

  /** Takes the place of any statement and user variable of this name. */
  public DdlProbe(String name, Target target) {
    this.name = name;
    this.sql = target.sql("@" + name);
    this.mariaDb = target.mariaDb;
  }

  /** Whether a probe failed only since one of its tables is locked. */
  public static boolean gaveUp(Throwable failure) {
    return SqlError.is(failure, 1205, 1969, 3024);
  }

  /** Whether the server may lack its statement, so that a new probe is needed. */
  public boolean isLost() {
    return lost;
  }

  public String name() {
    return name;
  }

  /** Its statement, which a server that can prepare no more may run as it is. */
  String sql() {
    return sql;
  }

  /** Gives the {@link System#nanoTime} after which no DDL has touched the tables. */
  public Future<Long> run(Sender server) {
    if (mariaDb) {
      return server.send(sql).map(this::noteDefinitions);
    }
    Future<?> armed = arm(server);
    boolean sentText = holdsText;
    Future<String> reply = server.send("EXECUTE " + name);
    return Future.join(armed, reply)
        .transform(
            result -> {
              lost |=
                  armed.failed()
                      || (reply.failed() && SqlError.is(reply.cause(), NO_SUCH_STATEMENT));
              // A run that failed may have prepared it again.
              if (result.failed() || lost) {
                since = System.nanoTime();
              } else if (reply.result().equals("1") == sentText) {
                since = System.nanoTime();
                typesAgree = holdsText == sentText;
              }
              return result.failed()
                  ? Future.failedFuture(armed.failed() ? armed.cause() : reply.cause())
                  : Future.succeededFuture(since);
            });
  }

  private Future<?> arm(Sender server) {
    if (!prepared) {
      prepared = true;
      String text = HexFormat.of().formatHex(sql.getBytes(UTF_8));
      return Future.join(
          server.send("SET @%s = _utf8mb4 X'%s'".formatted(name, text)),
          server.send("PREPARE %s FROM @%1$s".formatted(name)));
    }
    if (!typesAgree) {
      return Future.succeededFuture();
    }
    typesAgree = false;
    holdsText = !holdsText;
    return server.send("SET @" + name + (holdsText ? " = _utf8mb4 X'78'" : " = 0"));
  }

  private long noteDefinitions(String loaded) {
    if (!loaded.equals(definitionsLoaded)) {
      definitionsLoaded = loaded;
      since = System.nanoTime();
    }
    return since;
  }
}
