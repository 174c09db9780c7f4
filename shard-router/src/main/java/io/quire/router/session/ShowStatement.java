package io.quire.router.session;

import io.quire.router.catalog.Catalog;
import io.quire.router.exec.Diagnostics;
import io.quire.router.exec.Execution;
import io.quire.router.sql.Cursor;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.quire.router.wire.ColumnDefinition;
import io.quire.router.wire.Ok;
import io.quire.router.wire.PayloadReader;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** SHOW and DESCRIBE. Home answers from its shells, less what is the gateway's own. */
final class ShowStatement {
  private static final Set<String> ABOUT_THE_SERVER =
      Words.of("VARIABLES COLLATION CHARACTER CHARSET ENGINES");
  private static final Set<String> ABOUT_A_TABLE = Words.of("COLUMNS FIELDS INDEX INDEXES KEYS");
  private static final Set<String> MODIFIERS = Words.of("FULL EXTENDED GLOBAL SESSION LOCAL");

  private final Tokens tokens;
  private final Execution execution;
  private final Catalog catalog;

  ShowStatement(Tokens tokens, Execution execution) {
    this.tokens = tokens;
    this.execution = execution;
    this.catalog = execution.catalog();
  }

  static boolean asksForWarnings(Tokens tokens) {
    return tokens.size() == 2 && tokens.is(0, "SHOW") && tokens.is(1, "WARNINGS");
  }

  static Future<Ok> warnings(Diagnostics diagnostics, RowSink sink) {
    List<byte[]> rows = diagnostics.rows();
    sink.columns(
        List.of(
            ColumnDefinition.text("Level"),
            ColumnDefinition.number("Code"),
            ColumnDefinition.text("Message")));
    rows.forEach(sink::row);
    return Future.succeededFuture(Ok.NOTHING);
  }

  Future<Ok> describe(RowSink sink) {
    NameGuard.check(new Cursor(tokens, 1).tableName(), catalog);
    return relay(sink, name -> true);
  }

  Future<Ok> show(RowSink sink) {
    Cursor in = new Cursor(tokens, 1);
    in.acceptAny(MODIFIERS);
    if (in.accept("CREATE", "TABLE") || in.accept("CREATE", "VIEW")) {
      NameGuard.check(in.tableName(), catalog);
      in.expectEnd();
      return relay(sink, name -> true);
    }
    NameGuard.requireNoneSharded(NameGuard.check(tokens, catalog), catalog, "SHOW");
    if (in.accept("DATABASES") || in.accept("SCHEMAS")) {
      return relay(sink, catalog::isHome);
    }
    if (in.accept("TABLES")) {
      checkDatabase(in);
      return relay(sink, name -> !catalog.isHidden(name));
    }
    if (!in.acceptAny(ABOUT_A_TABLE).isEmpty() && (in.accept("FROM") || in.accept("IN"))) {
      NameGuard.check(in.tableName(), catalog);
      checkDatabase(in);
    } else if (in.acceptAny(ABOUT_THE_SERVER).isEmpty()) {
      throw new Cursor(tokens, 0).unexpected();
    }
    return relay(sink, name -> true);
  }

  private void checkDatabase(Cursor in) {
    if (in.accept("FROM") || in.accept("IN")) {
      NameGuard.checkDatabase(in.name(), catalog);
    }
  }

  /** Relays the rows whose first value passes the test. */
  private Future<Ok> relay(RowSink sink, Predicate<String> visible) {
    RowSink filter =
        new RowSink() {
          @Override
          public void columns(List<byte[]> definitions) {
            sink.columns(definitions);
          }

          @Override
          public void row(byte[] row) {
            if (visible.test(
                new String(
                    new PayloadReader(row).lengthEncodedBytes(), tokens.dialect().charset()))) {
              sink.row(row);
            }
          }

          @Override
          public @Nullable Future<Void> congestion() {
            return sink.congestion();
          }
        };
    return new HomeStatement(tokens, false).run(execution, filter);
  }
}
