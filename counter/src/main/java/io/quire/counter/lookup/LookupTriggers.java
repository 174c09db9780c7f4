package io.quire.counter.lookup;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.TriggerList;
import io.quire.counter.store.Triggers;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The triggers that keep one physical table's entries. Their text is a stored format. */
record LookupTriggers(String table) {
  private static final List<String> EVENTS = List.of("INSERT", "UPDATE", "DELETE");

  List<String> names() {
    return EVENTS.stream().map(this::name).toList();
  }

  /** Those of a database's triggers that have these triggers' names, and are on this table. */
  List<Dictionary.Trigger> among(List<Dictionary.Trigger> found) {
    List<String> names = names();
    return found.stream()
        .filter(each -> each.table().equalsIgnoreCase(table) && names.contains(each.name()))
        .toList();
  }

  boolean areExactly(LookupLayout layout, List<Dictionary.Trigger> found) {
    return among(found).stream()
            .filter(each -> each.timing().equals("AFTER"))
            .filter(each -> each.name().equals(name(each.event())))
            .filter(each -> each.body().equals(body(each.event(), layout)))
            .count()
        == EVENTS.size();
  }

  List<String> createSql(LookupLayout layout) {
    return EVENTS.stream()
        .map(event -> Triggers.createSql(name(event), event, table, body(event, layout)))
        .toList();
  }

  private String name(String event) {
    return OwnNames.trigger(TriggerList.LOOKUP + event.toLowerCase(Locale.ROOT), table);
  }

  private String body(String event, LookupLayout layout) {
    return layout.indexes().stream()
        .map(index -> change(event, index, layout))
        .collect(joining(" ", "BEGIN DECLARE h BIGINT; DECLARE k BINARY(16); ", " END"));
  }

  private String change(String event, List<Column> index, LookupLayout layout) {
    String add = withEntry(index, layout, "NEW.", insert(layout));
    // Deleting an entry that has not been built yet would lock a gap, on which writers deadlock.
    String remove = withEntry(index, layout, "OLD.", insert(layout) + " " + delete(layout));
    return switch (event) {
      case "INSERT" -> add;
      case "DELETE" -> remove;
      default -> "IF NOT (%s) THEN %s %s END IF;".formatted(unchanged(index, layout), remove, add);
    };
  }

  private static String unchanged(List<Column> index, LookupLayout layout) {
    return Stream.concat(index.stream(), layout.primaryKey().stream())
        .distinct()
        .map(
            column ->
                Stream.of("OLD.", "NEW.")
                    .map(
                        row ->
                            LookupLayout.storedSql(column, row + SqlBuilder.quoted(column.name())))
                    .collect(joining(" <=> ")))
        .collect(joining(" AND "));
  }

  private static String withEntry(
      List<Column> index, LookupLayout layout, String row, String statements) {
    return "IF %s THEN SET h = %s, k = %s; %s END IF;"
        .formatted(
            LookupLayout.hasEntrySql(index, row),
            LookupLayout.hashSql(index, row),
            layout.rowKeySql(row),
            statements);
  }

  /** The entry may be left from a row that went without a trigger, as by TRUNCATE. */
  private String insert(LookupLayout layout) {
    return "INSERT INTO %s (table_name, value_hash, row_key) VALUES (%s, h, k) ON DUPLICATE KEY UPDATE row_key = row_key;"
        .formatted(entries(layout), LookupLayout.bytesSql(table));
  }

  private String delete(LookupLayout layout) {
    return "DELETE FROM %s WHERE value_hash = h AND table_name = %s AND row_key = k;"
        .formatted(entries(layout), LookupLayout.bytesSql(table));
  }

  private static String entries(LookupLayout layout) {
    return SqlBuilder.quoted(LookupLayout.entriesOf(layout.table()));
  }
}
