package io.quire.router.write.unique;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Settings;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteBatch;
import io.vertx.core.Future;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * Reads the row that has a unique value, in the client's transaction. So it sees that transaction's
 * own changes, and waits for others' as MySQL's check would, within reach of timeouts, KILL and the
 * detection of deadlocks. It is sent only where a probe has met something, since it locks a gap
 * where there is no row.
 */
public record Duplicates(WriteBatch batch) {
  public static final int ERROR = 1062;

  /** So many bytes of a value does MySQL's message show. */
  private static final int SHOWN_BYTES = 64;

  /** The error that MySQL would raise, if this table has the value. */
  Future<Optional<SqlError>> in(TableShard part, KeyValue value, boolean waiting) {
    Execution execution = batch.execution();
    KeySql key = value.key();
    Row former = value.formerIn(part);
    boolean changesIt =
        batch.statement() instanceof Insert insert
            && (insert.replaces() || !insert.onDuplicate().isEmpty());
    String sql =
        "SELECT %s %s FROM %s AS t WHERE %s%s LIMIT 1%s%s"
            .formatted(
                key.hint(),
                key.key().parts().stream()
                    .map(each -> "CAST(" + shownSql(each, value) + " AS BINARY)")
                    .collect(joining(", ")),
                part.sql(),
                key.clash(value.row()),
                former == null ? "" : " AND " + key.clash(former) + " IS NOT TRUE",
                changesIt ? " FOR UPDATE" : new KeyProbe(execution).sharing(),
                waiting ? "" : " NOWAIT");
    return execution
        .transactions()
        .reads()
        .readOne(
            part.server(),
            settingsFor(key, execution),
            execution.visibility(List.of(part.table()), RowAccess.LOCKING),
            connection -> connection.rows(connection.encode(sql)))
        .map(rows -> rows.stream().findFirst().map(row -> error(key, row)));
  }

  /** The session in which a key's conditions mean what they should. */
  public static Settings settingsFor(KeySql key, Execution execution) {
    Settings clients = execution.settings();
    return key.dependsOnSession() ? clients.with(RowCopier.exact(clients.variables())) : clients;
  }

  /** What IGNORE makes of an error for one row. */
  public Ok ignored(SqlError error, RowChange row) {
    Execution execution = batch.execution();
    execution.diagnostics().noteWarning("Warning", Integer.toString(error.code()), error.text());
    return row.before() == null
        ? Ok.withWarnings(1)
        : new Ok(
            execution.transactions().countsFoundRows() ? 1 : 0,
            0,
            0,
            1,
            "Rows matched: 1  Changed: 0  Warnings: 1");
  }

  /** The message has the new row's text. Values of other types are the same in both rows. */
  private String shownSql(UniqueKey.Part part, KeyValue value) {
    KeySql key = value.key();
    if (!part.expression().isEmpty()) {
      return "CONVERT(" + key.value(part, value.row()) + " USING utf8mb4)";
    }
    Column column = key.column(part.column());
    if (column.kind() == TypeKind.TEXT) {
      String text = "CONVERT(" + key.typed(column, value.row()) + " USING utf8mb4)";
      return part.prefix() == 0 ? text : "LEFT(" + text + ", " + part.prefix() + ")";
    }
    if (column.kind() == TypeKind.TIMESTAMP) {
      return "IFNULL(CONVERT_TZ(%1$s, '+00:00', '%2$s'), %1$s)"
          .formatted(part.sql(), batch.execution().settings().variables().get("time_zone"));
    }
    return column.dataType().equals("binary")
        ? "TRIM(TRAILING X'00' FROM " + part.sql() + ")"
        : isBinary(column) ? part.sql() : "CONVERT(" + part.sql() + " USING utf8mb4)";
  }

  private SqlError error(KeySql key, TextRow row) {
    StringJoiner entry = new StringJoiner("-");
    List<UniqueKey.Part> parts = key.key().parts();
    for (int i = 0; i < parts.size(); i++) {
      UniqueKey.Part part = parts.get(i);
      boolean binary = part.expression().isEmpty() && isBinary(key.column(part.column()));
      entry.add(binary ? escaped(requireNonNull(row.bytes(i))) : row.text(i));
    }
    CharBuffer shown = CharBuffer.wrap(entry.toString().replaceAll("[^\\x00-\\uFFFF]", "?"));
    UTF_8.newEncoder().encode(shown, ByteBuffer.allocate(SHOWN_BYTES), true);
    String table =
        batch.execution().catalog().facts().isMariaDb() ? "" : batch.table().name() + ".";
    String text =
        "Duplicate entry '" + shown.flip() + "' for key '" + table + key.key().name() + "'";
    return new SqlError(
        ERROR, "23000", text.getBytes(batch.statement().tokens().dialect().charset()));
  }

  private static boolean isBinary(Column column) {
    return column.kind() == TypeKind.BYTES || column.dataType().equals("bit");
  }

  private static String escaped(byte[] value) {
    StringBuilder text = new StringBuilder();
    for (byte each : value) {
      text.append(
          each >= ' ' && each <= '~' ? Character.toString(each) : "\\x%02X".formatted(each));
    }
    return text.toString();
  }
}
