package io.quire.router.planner;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Variables;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.metadata.ShownColumn;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The definitions of tables and views that are only in home. */
record PlainTables(Set<String> names) implements Input<Map<String, Relation>> {
  @Override
  public Future<Map<String, Relation>> fetch(Execution execution) {
    Map<String, Relation> found = new HashMap<>();
    Settings settings = execution.settings();
    Variables unicode =
        settings
            .variables()
            .without("sql_select_limit")
            .with("character_set_results", "utf8mb4")
            .with("character_set_client", "utf8mb4");
    // Only the client's own connection sees its temporary tables.
    Map<Boolean, List<String>> byKind =
        names.stream().collect(Collectors.groupingBy(execution.resources()::mayBeTemporary));
    return Steps.inTurn(
            List.copyOf(byKind.entrySet()),
            kind ->
                execution
                    .transactions()
                    .reads()
                    .onDictionary(
                        settings.with(unicode),
                        kind.getKey(),
                        home ->
                            Steps.together(
                                kind.getValue(),
                                name ->
                                    DictionaryQueries.columns(home, SqlBuilder.quoted(name))
                                        .onSuccess(rows -> found.put(name, plain(name, rows))))))
        .map(found);
  }

  private static Relation plain(String name, List<ShownColumn> shown) {
    List<Column> columns = new ArrayList<>();
    List<String> primaryKey = new ArrayList<>();
    for (ShownColumn column : shown) {
      String type = column.type();
      String collation = column.collation();
      String size = type.replaceFirst("(?s)^[a-z]+(?:\\((\\d+)\\))?.*", "$1");
      columns.add(
          new Column(
              column.name(),
              type.replaceFirst("(?s)[^a-z].*", ""),
              type,
              size.isEmpty() ? Integer.MAX_VALUE : Long.parseLong(size),
              0,
              collation == null
                  ? null
                  : new Collation(collation, collation.replaceFirst("_.*", ""), "", false),
              column.nullable(),
              column.extra().toLowerCase(Locale.ROOT)));
      if (column.isPrimary()) {
        primaryKey.add(column.name().toLowerCase(Locale.ROOT));
      }
    }
    List<Index> indexes =
        primaryKey.isEmpty()
            ? List.of()
            : List.of(new Index("PRIMARY", primaryKey, true, List.of()));
    return new Relation(name, new TableSchema("InnoDB", "", columns, indexes), null);
  }
}
