package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Describe;
import io.quire.protocol.statement.Show;
import io.quire.protocol.statement.ShowCreate;
import io.quire.protocol.statement.ShowWarnings;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.metadata.OwnNames;
import io.quire.router.sequence.IdRecords;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** SHOW and DESCRIBE. Home answers from its stubs, and what is not the client's is taken out. */
public final class ShowStatement {
  private static final Set<String> SIZE_COLUMNS =
      Set.of("ROWS", "AVG_ROW_LENGTH", "DATA_LENGTH", "INDEX_LENGTH", "AUTO_INCREMENT");

  private static final int INDEXED_COLUMN = 4;

  private final Statement statement;
  private final Execution execution;
  private final Catalog catalog;

  /** What is left of sql_select_limit, which must not count the rows that are taken out. */
  private long room;

  private ShowStatement(Statement statement, Execution execution) {
    this.statement = statement;
    this.execution = execution;
    this.catalog = execution.catalog();
    this.room = execution.takeSelectLimit().count();
  }

  public static Future<Ok> warnings(ShowWarnings show, Diagnostics diagnostics, RowSink sink) {
    boolean errorsOnly = show.errorsOnly();
    if (show.counts()) {
      sink.columns(
          List.of(
              ColumnDefinition.count(
                  errorsOnly ? "@@session.error_count" : "@@session.warning_count")));
      sink.row(
          TextRow.encode(List.of(errorsOnly ? diagnostics.errors().size() : diagnostics.count())));
    } else {
      List<byte[]> rows = errorsOnly ? diagnostics.errors() : diagnostics.rows();
      sink.columns(
          List.of(
              ColumnDefinition.text("Level"),
              ColumnDefinition.number("Code"),
              ColumnDefinition.text("Message")));
      rows.stream().skip(show.limit().offset()).limit(show.limit().count()).forEach(sink::row);
    }
    return Future.succeededFuture(Ok.NOTHING);
  }

  public static Future<Ok> describe(Describe describe, Execution execution, RowSink sink) {
    NameGuard.check(describe.table(), execution.catalog());
    return new ShowStatement(describe, execution).relay(sink, row -> unlessPosition(row, 0));
  }

  public static Future<Ok> definition(ShowCreate show, Execution execution, RowSink sink) {
    return new ShowStatement(show, execution).definition(show.kind(), show.name(), sink);
  }

  public static Future<Ok> list(Show show, TableSizes sizes, Execution execution, RowSink sink) {
    check(show, execution.catalog());
    return new ShowStatement(show, execution).list(show.subject(), sizes, sink);
  }

  private Future<Ok> list(Show.Subject subject, TableSizes sizes, RowSink sink) {
    return switch (subject) {
      case TABLE_STATUS -> tableStatus(sizes, sink);
      case DATABASES, ROUTINES -> relay(sink, row -> catalog.isHome(text(row, 0)) ? row : null);
      case TABLES, EVENTS -> relay(sink, row -> isHidden(row, 0) ? null : row);
      case TRIGGERS -> relay(sink, row -> isHidden(row, 0) || isHidden(row, 2) ? null : row);
      case VARIABLES -> relay(sink, this::withOwnValue);
      case COLUMNS -> relay(sink, row -> unlessPosition(row, 0));
      case INDEXES -> relay(sink, row -> unlessPosition(row, INDEXED_COLUMN));
      case CHARACTER_SETS, SERVER -> relay(sink, row -> row);
    };
  }

  private boolean isHidden(byte[] row, int column) {
    return catalog.isHidden(text(row, column));
  }

  private Future<Ok> definition(ShowCreate.Kind kind, TableName name, RowSink sink) {
    if (kind == ShowCreate.Kind.DATABASE) {
      NameGuard.checkDatabase(name.name(), catalog);
    } else {
      NameGuard.check(name, catalog);
    }
    room = Long.MAX_VALUE;
    return kind == ShowCreate.Kind.TABLE
        ? tableDefinition(name.name(), sink)
        : relay(sink, row -> row);
  }

  private Future<Ok> tableDefinition(String name, RowSink sink) {
    ShardedTable table =
        catalog.tables().stream()
            .filter(each -> catalog.facts().fold(each.name()).equals(catalog.facts().fold(name)))
            .findFirst()
            .orElse(null);
    UnaryOperator<String> withKeys =
        text -> new ShownForeignKeys(catalog).inDefinition(name, text, resultsCharset());
    if (table == null || !NextIds.areKeptFor(table)) {
      return relay(sink, row -> amended(row, withKeys));
    }
    return new NextIds(execution)
        .of(table)
        .compose(
            next ->
                relay(
                    sink,
                    row ->
                        amended(row, text -> withKeys.apply(IdRecords.withCounter(text, next)))));
  }

  /** The change is given a text with one character for each byte. A view's row has more values. */
  private static byte[] amended(byte[] row, UnaryOperator<String> change) {
    PayloadReader in = new PayloadReader(row);
    byte[] name = in.lengthEncodedBytes();
    String definition = new String(in.lengthEncodedBytes(), ISO_8859_1);
    return new PayloadWriter()
        .lengthEncodedBytes(name)
        .lengthEncodedBytes(change.apply(definition).getBytes(ISO_8859_1))
        .bytes(Arrays.copyOfRange(row, in.position(), row.length))
        .build();
  }

  /** By their columns in SHOW TABLE STATUS. */
  private static Map<Integer, Number> figures(TableSizes.Size size) {
    Map<Integer, Number> figures =
        new HashMap<>(
            Map.of(
                4,
                size.rows(),
                5,
                size.averageRowBytes(),
                6,
                size.dataBytes(),
                8,
                size.indexBytes()));
    BigInteger next = size.nextId();
    if (next != null) {
      figures.put(10, next);
    }
    return figures;
  }

  /** Leaves out the row that tells of the column by which a listing is kept in order. */
  private static byte @Nullable [] unlessPosition(byte[] row, int column) {
    return OwnNames.isListingPosition(Objects.toString(new TextRow(row).textOrNull(column)))
        ? null
        : row;
  }

  /** A WHERE clause may hold subqueries and calls. */
  private static void check(Show show, Catalog catalog) {
    if (!show.where().isEmpty()) {
      Tokens filter =
          Lexer.lex(new SqlBuilder(show.text()).add(show.where()).build(), show.text().dialect());
      NameGuard.requireNoneSharded(NameGuard.check(filter, catalog), catalog, "SHOW");
    }
    if (show.table() != null) {
      NameGuard.check(show.table(), catalog);
    }
    if (show.database() != null) {
      NameGuard.checkDatabase(show.database(), catalog);
    }
  }

  /**
   * The rows are few, one for each table, and wait for the sizes of the sharded ones among them.
   */
  private Future<Ok> tableStatus(TableSizes sizes, RowSink sink) {
    if (statement.facts().mentions(name -> SIZE_COLUMNS.contains(name.toUpperCase(Locale.ROOT)))) {
      throw Errors.unsupported(
          "filtering SHOW TABLE STATUS by size or next id", "Query information_schema.TABLES.");
    }
    Map<String, byte[]> rows = new LinkedHashMap<>();
    return relay(
            sink,
            row -> {
              rows.put(text(row, 0), row);
              return null;
            })
        .compose(
            ok ->
                sizes
                    .of(
                        catalog.tables().stream()
                            .filter(table -> rows.containsKey(table.name()))
                            .toList(),
                        execution)
                    .map(
                        found -> {
                          found.forEach(
                              (name, size) ->
                                  rows.computeIfPresent(
                                      name, (same, row) -> replaced(row, figures(size))));
                          rows.keySet().removeIf(catalog::isHidden);
                          rows.values().stream().limit(room).forEach(sink::row);
                          return ok;
                        }));
  }

  private byte[] withOwnValue(byte[] row) {
    String value = SessionFunctions.fixedVariable(text(row, 0));
    return value == null ? row : replaced(row, Map.of(1, value));
  }

  private static byte[] replaced(byte[] row, Map<Integer, ?> values) {
    PayloadReader in = new PayloadReader(row);
    PayloadWriter out = new PayloadWriter();
    for (int column = 0; in.hasMore(); column++) {
      int start = in.position();
      int end = in.skipValues(1).position();
      Object value = values.get(column);
      out.bytes(
          value == null ? Arrays.copyOfRange(row, start, end) : TextRow.encode(List.of(value)));
    }
    return out.build();
  }

  private String text(byte[] row, int column) {
    return new String(
        new PayloadReader(row).skipValues(column).lengthEncodedBytes(), resultsCharset());
  }

  private Charset resultsCharset() {
    // Without a character set for results, MySQL sends names in UTF-8.
    String results = requireNonNull(execution.settings().variables().get("character_set_results"));
    boolean asClient = results.equals(execution.settings().variables().get("character_set_client"));
    return asClient ? statement.text().dialect().charset() : UTF_8;
  }

  /** Relays home's rows, each changed as needed, or left out for null. */
  private Future<Ok> relay(RowSink sink, Function<byte[], byte @Nullable []> change) {
    RowSink changing =
        new RowSink() {
          @Override
          public void columns(List<byte[]> definitions) {
            sink.columns(definitions);
          }

          @Override
          public void row(byte[] row) {
            byte[] changed = change.apply(row);
            if (changed != null && room-- > 0) {
              sink.row(changed);
            }
          }

          @Override
          public @Nullable Future<Void> congestion() {
            return sink.congestion();
          }
        };
    return new HomeStatement(statement, false).run(execution, changing);
  }
}
