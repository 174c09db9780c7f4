package io.quire.router.catalog;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Home's routines, triggers, events and views through which a write of a plain table would get past
 * a foreign key that the gateway keeps.
 */
public record ForeignKeyBypasses(List<Bypass> all) {
  public static final ForeignKeyBypasses NONE = new ForeignKeyBypasses(List.of());

  /**
   * One such object.
   *
   * @param usedAs the name by which a statement sets it off, or empty for an event
   * @param table the one in the key
   */
  public record Bypass(
      String kind, String name, String usedAs, boolean isSetOffByWritesOnly, String table) {
    public SqlError refusal() {
      return Errors.unsupported(
          "the %s %s, which may write %s".formatted(kind, name, table),
          "Inside home that would bypass a foreign key with a sharded table. Send the write itself.");
    }
  }

  static ForeignKeyBypasses among(List<StoredObject> objects, ForeignKeys keys) {
    List<StoredObject> harmless =
        objects.stream()
            .filter(object -> !keys.isEmpty() && !object.is("foreign key") && !object.is("cascade"))
            .collect(Collectors.toCollection(ArrayList::new));
    ForeignKeyBypasses found = new ForeignKeyBypasses(new ArrayList<>());
    boolean grown = true;
    while (grown) {
      // Views come last, so that one that also calls such a function is refused for reads too.
      grown =
          harmless.removeIf(object -> !object.is("view") && found.note(object, keys))
              || harmless.removeIf(object -> found.note(object, keys));
    }
    return found;
  }

  private boolean note(StoredObject object, ForeignKeys keys) {
    ProgramWrites text = new ProgramWrites(object.text());
    boolean view = object.is("view");
    Optional<String> run = view ? called(text) : writtenBy(text, keys);
    Optional<String> table = run.or(() -> view ? shownBy(object, keys) : Optional.empty());
    if (table.isEmpty()) {
      return false;
    }
    boolean byWrites = run.isEmpty() || object.is("trigger");
    all.add(new Bypass(object.kind(), object.name(), object.usedAs(), byWrites, table.get()));
    return true;
  }

  /** Blocks. Refuses keys that one of home's events would get past. */
  public static void refuseEventsIn(AdminConnection home, ForeignKeys keys) {
    for (Bypass bypass : among(StoredObject.readAll(home), keys).all) {
      if (bypass.kind.equals("event")) {
        throw bypass.refusal();
      }
    }
  }

  /** Refuses a new event that would be one. */
  public void refuseEvent(String name, String body, ForeignKeys keys) {
    Optional<String> table = writtenBy(new ProgramWrites(body), keys);
    if (table.isPresent()) {
      throw new Bypass("event", name, "", false, table.get()).refusal();
    }
  }

  /** The table in a key that a program may write, by itself or through others. */
  private Optional<String> writtenBy(ProgramWrites text, ForeignKeys keys) {
    ForeignKeyGraph graph = new ForeignKeyGraph(keys);
    return plainTables(keys)
        .filter(
            table ->
                (text.inserts(table) && !graph.checkedKeys(table).isEmpty())
                    || text.changes(table, requireNonNull(keys.plainSchema(table))).stream()
                        .anyMatch(graph::concernsGateway))
        .findFirst()
        .or(() -> called(text))
        .or(() -> through(bypass -> text.writes(bypass.usedAs)));
  }

  private Optional<String> called(ProgramWrites text) {
    return through(bypass -> !bypass.isSetOffByWritesOnly && text.mentions(bypass.usedAs));
  }

  private Optional<String> shownBy(StoredObject view, ForeignKeys keys) {
    ForeignKeyGraph graph = new ForeignKeyGraph(keys);
    return plainTables(keys)
        .filter(table -> view.names(view.database(), table))
        .filter(
            table ->
                graph.concernsGateway(Change.delete(table))
                    || graph.concernsGateway(
                        Change.update(
                            table,
                            requireNonNull(keys.plainSchema(table)).columns().stream()
                                .map(Column::name)
                                .toList())))
        .findFirst()
        .or(() -> through(bypass -> view.names(view.database(), bypass.usedAs)));
  }

  private Optional<String> through(Predicate<Bypass> used) {
    return all.stream()
        .filter(bypass -> !bypass.usedAs.isEmpty() && used.test(bypass))
        .map(Bypass::table)
        .findFirst();
  }

  private static Stream<String> plainTables(ForeignKeys keys) {
    return keys.all().stream()
        .flatMap(key -> Stream.of(key.child(), key.parent()))
        .distinct()
        .filter(table -> keys.plainSchema(table) != null);
  }

  /**
   * Refuses a statement that would set one off.
   *
   * @param used the tables, views and routines that it names, in capitals
   * @param written those of them that it writes
   */
  public void refuse(Set<String> used, Supplier<Set<String>> written) {
    for (Bypass bypass : all) {
      String name = bypass.usedAs.toUpperCase(Locale.ROOT);
      if (used.contains(name) && (!bypass.isSetOffByWritesOnly || written.get().contains(name))) {
        throw bypass.refusal();
      }
    }
  }
}
