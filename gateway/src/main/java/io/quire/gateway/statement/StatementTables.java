package io.quire.gateway.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TableUses;
import io.quire.protocol.statement.Verb;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.txn.TableAccess;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the tables that a statement needs a lock on. In doubt it names one too many. */
final class StatementTables {
  private static final Set<Verb> USE_NO_ROWS =
      EnumSet.of(
          Verb.SHOW,
          Verb.DESCRIBE,
          Verb.LOCK,
          Verb.UNLOCK,
          Verb.PREPARE,
          Verb.COMMIT,
          Verb.ROLLBACK);

  private StatementTables() {}

  /** May be called from any thread. */
  static TableAccess of(Statement statement, Catalog catalog) {
    if (USE_NO_ROWS.contains(statement.verb())) {
      return TableAccess.NONE;
    }
    try {
      TableUses uses = TableUses.of(statement);
      // Home sees to the plain tables of DDL.
      Predicate<TableName> counts =
          table -> !statement.verb().defines() || catalog.isMapped(table.name());
      return new TableAccess(
          names(uses.all().stream().filter(counts), catalog),
          names(uses.written().stream().filter(counts), catalog));
    } catch (SqlError unreadable) {
      // It gets that error when it runs.
      return TableAccess.NONE;
    }
  }

  /** With the tables that its foreign keys lead to, whose locks it must wait for as well. */
  static TableAccess withRelated(Statement statement, Catalog catalog) {
    return Memo.get(
        statement.text(),
        catalog,
        StatementTables.class,
        TableAccess.class,
        () -> findRelated(statement, catalog));
  }

  private static TableAccess findRelated(Statement statement, Catalog catalog) {
    TableAccess access = of(statement, catalog);
    if (catalog.foreignKeys().isEmpty()
        || !(statement.verb().writes() || statement.verb() == Verb.LOAD)) {
      return access;
    }
    ForeignKeyGraph graph = ForeignKeyGraph.of(catalog);
    boolean onlyInserts = statement.verb() == Verb.INSERT && !statement.facts().hasOnDuplicateKey();
    for (String table : List.copyOf(access.written())) {
      access =
          access.plus(
              onlyInserts
                  ? new TableAccess(
                      graph.checkedKeys(table).stream()
                          .map(key -> catalog.facts().fold(key.parent()))
                          .collect(Collectors.toSet()),
                      Set.of())
                  : new TableAccess(graph.usedWith(table), graph.changedWith(table)));
    }
    return access;
  }

  static Set<String> names(Stream<TableName> tables, Catalog catalog) {
    return tables
        .filter(table -> table.database() == null || catalog.isHome(table.database()))
        .flatMap(
            table ->
                catalog
                    .homeObjects()
                    .views()
                    .withSources(catalog.facts().fold(table.name()))
                    .stream())
        .collect(Collectors.toSet());
  }
}
