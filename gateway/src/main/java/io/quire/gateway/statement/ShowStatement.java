package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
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
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** SHOW and DESCRIBE. Home answers from its stubs, and what is not the client's is taken out. */
public final class ShowStatement {
  private static final Set<String> ABOUT_THE_SERVER =
      Words.of("COLLATION CHARACTER CHARSET ENGINES STORAGE STATUS PLUGINS PRIVILEGES");
  private static final Set<String> ABOUT_A_TABLE = Words.of("COLUMNS FIELDS INDEX INDEXES KEYS");
  private static final Set<String> DEFINITIONS =
      Words.of("TABLE VIEW TRIGGER FUNCTION PROCEDURE EVENT");
  private static final Set<String> MODIFIERS = Words.of("FULL EXTENDED GLOBAL SESSION LOCAL");
  private static final Set<String> SIZE_COLUMNS =
      Words.of("ROWS AVG_ROW_LENGTH DATA_LENGTH INDEX_LENGTH AUTO_INCREMENT");

  private static final int INDEXED_COLUMN = 4;

  private final Tokens tokens;
  private final Execution execution;
  private final Catalog catalog;

  /** What is left of sql_select_limit, which must not count the rows that are taken out. */
  private long room;

  public ShowStatement(Tokens tokens, Execution execution) {
    this.tokens = tokens;
    this.execution = execution;
    this.catalog = execution.catalog();
    this.room = execution.takeSelectLimit().count();
  }

  /** Whether it asks about the statement before it, and so must leave that one's diagnostics. */
  public static boolean asksForWarnings(Tokens tokens) {
    int kind = tokens.is(1, "COUNT") ? 5 : 1;
    return tokens.is(0, "SHOW") && (tokens.is(kind, "WARNINGS") || tokens.is(kind, "ERRORS"));
  }

  public static Future<Ok> warnings(Tokens tokens, Diagnostics diagnostics, RowSink sink) {
    Cursor in = new Cursor(tokens, 1);
    boolean counts = in.accept("COUNT", "(", "*", ")");
    boolean errorsOnly = !in.accept("WARNINGS") && in.accept("ERRORS");
    Limit limit = !counts && in.accept("LIMIT") ? Limit.parse(in) : Limit.NONE;
    in.expectEnd();
    if (counts) {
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
      rows.stream().skip(limit.offset()).limit(limit.count()).forEach(sink::row);
    }
    return Future.succeededFuture(Ok.NOTHING);
  }

  public Future<Ok> describe(RowSink sink) {
    NameGuard.check(new Cursor(tokens, 1).tableName(), catalog);
    return relay(sink, row -> unlessPosition(row, 0));
  }

  public Future<Ok> show(TableSizes sizes, RowSink sink) {
    Cursor in = new Cursor(tokens, 1);
    in.acceptAny(MODIFIERS);
    if (in.accept("CREATE")) {
      int kind = in.at();
      checkDefinition(in);
      room = Long.MAX_VALUE;
      return tokens.is(kind, "TABLE")
          ? tableDefinition(new Cursor(tokens, kind + 1).tableName().name(), sink)
          : relay(sink, row -> row);
    }
    boolean tableStatus = in.accept("TABLE", "STATUS");
    checkFilter(in.at());
    if (tableStatus) {
      checkDatabase(in);
      return tableStatus(sizes, sink);
    }
    if (in.accept("DATABASES")
        || in.accept("SCHEMAS")
        || in.accept("FUNCTION", "STATUS")
        || in.accept("PROCEDURE", "STATUS")) {
      return relay(sink, row -> catalog.isHome(text(row, 0)) ? row : null);
    }
    boolean triggers = in.accept("TRIGGERS");
    if (triggers || in.accept("TABLES") || in.accept("EVENTS")) {
      checkDatabase(in);
      return relay(
          sink,
          row ->
              catalog.isHidden(text(row, 0)) || (triggers && catalog.isHidden(text(row, 2)))
                  ? null
                  : row);
    }
    if (in.accept("VARIABLES")) {
      return relay(sink, this::withOwnValue);
    }
    boolean columns = in.sees("COLUMNS") || in.sees("FIELDS");
    if (!in.acceptAny(ABOUT_A_TABLE).isEmpty() && (in.accept("FROM") || in.accept("IN"))) {
      NameGuard.check(in.tableName(), catalog);
      checkDatabase(in);
      return relay(sink, row -> unlessPosition(row, columns ? 0 : INDEXED_COLUMN));
    }
    if (in.acceptAny(ABOUT_THE_SERVER).isEmpty()) {
      throw new Cursor(tokens, 0).unexpected();
    }
    return relay(sink, row -> row);
  }

  private Future<Ok> tableDefinition(String name, RowSink sink) {
    ShardedTable table =
        catalog.tables().stream()
            .filter(each -> catalog.facts().fold(each.name()).equals(catalog.facts().fold(name)))
            .findFirst()
            .orElse(null);
    if (table == null || !NextIds.areKeptFor(table)) {
      return relay(sink, row -> row);
    }
    return new NextIds(execution).of(table).compose(next -> relay(sink, row -> withId(row, next)));
  }

  private static byte[] withId(byte[] row, BigInteger next) {
    PayloadReader in = new PayloadReader(row);
    byte[] name = in.lengthEncodedBytes();
    String definition = new String(in.lengthEncodedBytes(), ISO_8859_1);
    return new PayloadWriter()
        .lengthEncodedBytes(name)
        .lengthEncodedBytes(IdRecords.withCounter(definition, next).getBytes(ISO_8859_1))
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
  private byte @Nullable [] unlessPosition(byte[] row, int column) {
    return OwnNames.isListingPosition(Objects.toString(new TextRow(row).textOrNull(column)))
        ? null
        : row;
  }

  private void checkDefinition(Cursor in) {
    if (in.accept("DATABASE") || in.accept("SCHEMA")) {
      in.accept("IF", "NOT", "EXISTS");
      NameGuard.checkDatabase(in.name(), catalog);
    } else if (DEFINITIONS.contains(tokens.keyword(in.at()))
        && in.accept(tokens.keyword(in.at()))) {
      NameGuard.check(in.tableName(), catalog);
    } else {
      throw new Cursor(tokens, 0).unexpected();
    }
    in.expectEnd();
  }

  /** A WHERE clause may hold subqueries and calls. */
  private void checkFilter(int from) {
    Span rest = new Span(from, tokens.size());
    Span where = new Span(tokens.find(rest, Set.of("WHERE")), tokens.size());
    Tokens filter = Lexer.lex(new SqlBuilder(tokens).add(where).build(), tokens.dialect());
    NameGuard.requireNoneSharded(NameGuard.check(filter, catalog), catalog, "SHOW");
  }

  private void checkDatabase(Cursor in) {
    if (in.accept("FROM") || in.accept("IN")) {
      NameGuard.checkDatabase(in.name(), catalog);
    }
  }

  /**
   * The rows are few, one for each table, and wait for the sizes of the sharded ones among them.
   */
  private Future<Ok> tableStatus(TableSizes sizes, RowSink sink) {
    if (tokens.any(
        i -> tokens.isName(i) && SIZE_COLUMNS.contains(tokens.name(i).toUpperCase(Locale.ROOT)))) {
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
    // Without a character set for results, MySQL sends names in UTF-8.
    String results = requireNonNull(execution.settings().variables().get("character_set_results"));
    boolean asClient = results.equals(execution.settings().variables().get("character_set_client"));
    return new String(
        new PayloadReader(row).skipValues(column).lengthEncodedBytes(),
        asClient ? tokens.dialect().charset() : UTF_8);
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
    return new HomeStatement(tokens, false).run(execution, changing);
  }
}
