package io.quire.pager.listing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ListingErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.quire.router.gather.Materialization;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.metadata.OwnNames;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Moves a new result from its temporary table into the table that clients read. */
final class ResultTable {
  /** Readers queue behind a RENAME, so it waits only this long at a time. */
  private static final int SWAP_SECONDS = 1;

  private static final int SWAP_ATTEMPTS = 15;
  private static final int LOCK_WAIT_TIMEOUT = 1205;
  private static final String FRESH = OwnNames.PREFIX + "_fresh";

  /** What must be alike in the columns of two results for one to overwrite the other. */
  private record Field(String name, String type, @Nullable String collation, boolean nullable) {
    String sql() {
      return SqlBuilder.quoted(name);
    }
  }

  /** What was stored. The bytes are those of its values as text. */
  record Size(long rows, long bytes) {}

  private final Listing listing;
  private final StoredOrder order;
  private final Connection home;
  private final Execution execution;

  /** Takes the connection that has the {@link Materialization}. */
  ResultTable(Listing listing, StoredOrder order, Connection home, Execution execution) {
    this.listing = listing;
    this.order = order;
    this.home = home;
    this.execution = execution;
  }

  /** Refuses a name that a user's table has, and drops what earlier refreshes left. */
  static Future<?> clearWay(Listing listing, Connection home) {
    return ownFields(listing, home)
        .compose(
            ignored ->
                DictionaryQueries.tablesStartingWith(home, Listing.draftPrefix(listing.name())))
        .compose(
            drafts ->
                Steps.inTurn(
                    drafts,
                    draft -> run(home, "DROP TABLE IF EXISTS " + SqlBuilder.quoted(draft))));
  }

  Future<Size> store() {
    return run("SET lock_wait_timeout = " + AdminConnection.LOCK_WAIT_SECONDS)
        .compose(ignored -> fields(home, Materialization.TABLE))
        .map(ResultTable::visible)
        .compose(fields -> measure(fields).compose(size -> store(fields, size).map(size)));
  }

  private Future<Size> measure(List<Field> fields) {
    String bytes =
        fields.stream()
            .map(field -> "IFNULL(SUM(LENGTH(" + field.sql() + ")), 0)")
            .collect(joining(", "));
    return home.rows(
            ("SELECT COUNT(*), " + bytes + " FROM " + Materialization.TABLE).getBytes(UTF_8))
        .map(
            rows -> {
              TextRow row = rows.get(0);
              if (row.number(0) > listing.rule().maxRows()) {
                throw ListingErrors.tooManyRows(listing.rule().maxRows());
              }
              return new Size(
                  row.number(0), IntStream.range(1, row.size()).mapToLong(row::number).sum());
            });
  }

  private Future<?> store(List<Field> fields, Size size) {
    return ownFields(listing, home)
        .compose(
            old ->
                fits(old, fields)
                    ? overwrite(fields, size.rows())
                    : rebuild(fields, !old.isEmpty()));
  }

  /** MySQL shows some characters of an ENUM only as "?", so two that look alike may differ. */
  private boolean fits(List<Field> old, List<Field> fields) {
    return old.stream().anyMatch(field -> field.name.equals(listing.position()))
        && visible(old).equals(fields)
        && fields.stream().noneMatch(field -> field.type.contains("?"));
  }

  /** In one transaction, which no plain read waits for. A row that is the same is not written. */
  private Future<Void> overwrite(List<Field> fields, long rows) {
    String table = listing.tableSql();
    String updates =
        fields.stream()
            .map(field -> "%s.%s = %s.%2$s".formatted(table, field.sql(), FRESH))
            .collect(joining(", "));
    return Steps.inTurn(
            List.of(
                "START TRANSACTION",
                insertSql(table, fields) + " ON DUPLICATE KEY UPDATE " + updates,
                "DELETE FROM " + table + " WHERE " + listing.position() + " > " + rows),
            this::run)
        .compose(
            ignored -> home.execute("COMMIT").mapEmpty(),
            failure -> home.require("ROLLBACK").transform(ignored -> Future.failedFuture(failure)));
  }

  /**
   * For new columns or a new query. A snapshot from between the draft's making and its filling
   * would find it empty. So it is rebuilt when full, and MySQL then refuses it to every earlier
   * snapshot.
   */
  private Future<Void> rebuild(List<Field> fields, boolean replaces) {
    // Its own names, since the server may still be running a statement of a gateway that was
    // killed.
    String stem =
        Listing.draftPrefix(listing.name())
            + "_"
            + HexFormat.of().toHexDigits((int) home.threadId());
    String draft = stem + "_new";
    String old = stem + "_old";
    String position = listing.position() + " BIGINT NOT NULL AUTO_INCREMENT INVISIBLE";
    String swap =
        "RENAME TABLE %s%s TO %s"
            .formatted(
                replaces ? listing.tableSql() + " TO " + old + ", " : "",
                draft,
                listing.tableSql());
    return Steps.inTurn(
            List.of(
                "CREATE TABLE %s (%s PRIMARY KEY) ENGINE=InnoDB SELECT * FROM %s LIMIT 0"
                    .formatted(draft, position, Materialization.TABLE),
                insertSql(draft, fields),
                "ALTER TABLE %s MODIFY %s AFTER %s, FORCE"
                    .formatted(draft, position, fields.get(fields.size() - 1).sql()),
                "SET lock_wait_timeout = " + SWAP_SECONDS),
            this::run)
        .compose(ignored -> swap(swap, SWAP_ATTEMPTS))
        .eventually(() -> home.execute("DROP TABLE IF EXISTS " + draft + ", " + old));
  }

  private Future<Void> swap(String sql, int attempts) {
    return run(sql)
        .<Void>mapEmpty()
        .recover(
            failure -> {
              if (!SqlError.is(failure, LOCK_WAIT_TIMEOUT)) {
                return Future.failedFuture(failure);
              }
              return attempts > 1
                  ? Pause.of(TimeUnit.SECONDS.toMillis(SWAP_SECONDS), execution)
                      .compose(ignored -> swap(sql, attempts - 1))
                  : Future.failedFuture(
                      Errors.busy(
                          "The listing needs a new table, and an open transaction has read the old one"));
            });
  }

  /** Numbers by the stored values, so that the positions follow an ORDER BY of them for certain. */
  private String insertSql(String table, List<Field> fields) {
    return "INSERT INTO %s (%s, %s) SELECT * FROM (SELECT ROW_NUMBER() OVER (ORDER BY %s%s) AS %2$s, %3$s FROM %s) AS %s"
        .formatted(
            table,
            listing.position(),
            fields.stream().map(Field::sql).collect(joining(", ")),
            order.sql(fields.stream().map(Field::name).toList()),
            Materialization.ROW,
            Materialization.TABLE,
            FRESH);
  }

  /** None if there is no such table. */
  private static Future<List<Field>> ownFields(Listing listing, Connection home) {
    return fields(home, listing.tableSql())
        .compose(
            found ->
                found.stream().anyMatch(field -> OwnNames.isListingPosition(field.name))
                    ? Future.succeededFuture(found)
                    : Future.failedFuture(ListingErrors.nameTaken(listing.name())),
            failure ->
                SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(failure));
  }

  private static Future<List<Field>> fields(Connection home, String table) {
    return DictionaryQueries.columns(home, table)
        .map(
            rows ->
                rows.stream()
                    .map(row -> new Field(row.name(), row.type(), row.collation(), row.nullable()))
                    .toList());
  }

  private static List<Field> visible(List<Field> fields) {
    return fields.stream()
        .filter(
            field ->
                !OwnNames.isListingPosition(field.name) && !field.name.equals(Materialization.ROW))
        .toList();
  }

  private Future<Ok> run(String sql) {
    return run(home, sql);
  }

  private static Future<Ok> run(Connection home, String sql) {
    return home.query(sql.getBytes(UTF_8), RowSink.DISCARD);
  }
}
