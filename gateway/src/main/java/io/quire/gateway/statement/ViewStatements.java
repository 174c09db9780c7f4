package io.quire.gateway.statement;

import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.MappedColumns;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.view.ViewExpansion;
import io.vertx.core.Future;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * One client's statements that name views of sharded tables. Home judges and describes the client's
 * own text, and then the {@link ViewExpansion} runs in its place.
 */
final class ViewStatements {
  private static final int MOST_DESCRIPTIONS = 32;
  private static final int LONGEST_KEPT = 4096;

  /** What decides the names of a merged query's columns. */
  private record Key(String selectAndFrom, Variables variables) {}

  /** Spares a page or a count of a simple view the round trip to home. */
  private final Map<Key, List<byte[]>> described = new HashMap<>();

  private WeakReference<Catalog> describedFor = new WeakReference<>(null);

  /** Runs the expanded statement by the given means. */
  Future<Ok> run(
      Statement written,
      Execution execution,
      RowSink sink,
      BiFunction<Statement, RowSink, Future<Ok>> run) {
    Catalog catalog = execution.catalog();
    checkNames(written.text(), catalog);
    Key key = key(written, execution);
    List<byte[]> known = key == null ? null : described.get(key);
    ViewExpansion early = known == null ? null : expand(written, execution);
    if (known != null && early != null && isSimple(early, catalog)) {
      return run.apply(enter(early, execution), renamed(known, sink));
    }
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.describe(written.text().sql()))
        .compose(
            signature -> {
              ViewExpansion expansion = expand(written, execution);
              if (key != null && isSimple(expansion, catalog)) {
                remember(key, signature.columns());
              }
              return run.apply(enter(expansion, execution), renamed(signature.columns(), sink));
            });
  }

  /** As {@link InformationSchema#checkQuery}, for a statement that is only being prepared. */
  static List<TableName> checkPrepared(Statement statement, Catalog catalog) {
    Tokens text = statement.text();
    return ViewExpansion.appliesTo(text, catalog)
        ? checkNames(text, catalog)
        : InformationSchema.checkQuery(text, catalog);
  }

  private static List<TableName> checkNames(Tokens text, Catalog catalog) {
    return NameGuard.checkNames(text, text.facts().tables(), catalog);
  }

  private static ViewExpansion expand(Statement written, Execution execution) {
    return ViewExpansion.of(
        written.text(),
        execution.catalog(),
        execution.settings().variables(),
        execution.resources()::mayBeTemporary);
  }

  private static Statement enter(ViewExpansion expansion, Execution execution) {
    execution.collate(expansion.collation());
    return Statement.parse(expansion.text());
  }

  /**
   * The merge has then checked every name, and only a change of the catalog can change a column.
   */
  private static boolean isSimple(ViewExpansion expansion, Catalog catalog) {
    List<TableName> tables = expansion.text().facts().tables();
    return expansion.merged() && tables.size() == 1 && catalog.isMapped(tables.get(0).name());
  }

  private @Nullable Key key(Statement written, Execution execution) {
    if (!execution.catalog().equals(describedFor.get())) {
      described.clear();
      describedFor = new WeakReference<>(execution.catalog());
    }
    Tokens text = written.text();
    if (!(written instanceof QueryStatement)
        || text.sql().length > LONGEST_KEPT
        || text.facts().hasSubquery()) {
      return null;
    }
    QueryBlock block = text.queries().rootBlock();
    return block == null || block.has(QueryBlock.Clause.HAVING) || block.has(QueryBlock.Clause.INTO)
        ? null
        : new Key(
            text.text(block.span().through(block.from().span())), execution.settings().variables());
  }

  private void remember(Key key, List<byte[]> columns) {
    if (described.size() >= MOST_DESCRIPTIONS) {
      described.clear();
    }
    described.put(key, columns);
  }

  /** Gives a result's columns the labels and origins that they have in the client's statement. */
  private static RowSink renamed(List<byte[]> described, RowSink sink) {
    return MappedColumns.merging(described, ColumnDefinition::withNamesOf, sink);
  }
}
