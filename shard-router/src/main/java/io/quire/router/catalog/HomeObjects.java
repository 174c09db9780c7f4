package io.quire.router.catalog;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.OwnNames;
import io.quire.router.sql.SqlBuilder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What home holds besides tables.
 *
 * @param misled the views, routines, triggers, events and foreign keys that would take a shell for
 *     the data, because they name a sharded table or something that does
 * @param routines the names of all routines, in capitals; no shard has them
 * @param userVariables those that stored programs name, and so may set unseen; in lower case
 * @param useLastId whether any of them reads LAST_INSERT_ID()
 */
public record HomeObjects(
    List<Misled> misled, Set<String> routines, Set<String> userVariables, boolean useLastId) {
  static final HomeObjects NONE = new HomeObjects(List.of(), Set.of(), Set.of(), false);

  private static final Pattern USER_VARIABLE = Pattern.compile("(?<![@\\w])@[`'\"]?([\\w.$]+)");

  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_$]+");
  private static final List<String> QUERIES =
      List.of(
          "SELECT 'view', table_name, table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE()",
          "SELECT 'routine', routine_name, routine_name, routine_definition FROM information_schema.routines WHERE routine_schema = DATABASE()",
          "SELECT 'trigger', trigger_name, event_object_table, action_statement FROM information_schema.triggers WHERE trigger_schema = DATABASE()",
          "SELECT 'event', event_name, '', event_definition FROM information_schema.events WHERE event_schema = DATABASE()",
          "SELECT 'foreign key', constraint_name, '', referenced_table_name FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()");

  /**
   * One object that would be misled by a shell.
   *
   * @param usedAs the name by which a statement sets it off, or empty if none does
   */
  public record Misled(String kind, String name, String usedAs, String through) {
    public boolean isSetOffByWritesOnly() {
      return kind.equals("trigger");
    }

    @Override
    public String toString() {
      return "the %s %s, which names %s".formatted(kind, name, through);
    }
  }

  static HomeObjects find(AdminConnection home, Set<String> sharded) {
    List<AdminConnection.Row> objects = new ArrayList<>();
    QUERIES.forEach(query -> objects.addAll(home.rows(query)));
    objects.removeIf(row -> OwnNames.isOwn(row.text(1)));
    Set<String> routines =
        objects.stream()
            .filter(row -> row.text(0).equals("routine"))
            .map(row -> row.text(1).toUpperCase(Locale.ROOT))
            .collect(Collectors.toSet());
    Set<String> userVariables =
        objects.stream()
            .flatMap(row -> USER_VARIABLE.matcher(row.text(3)).results())
            .map(each -> "@" + each.group(1).toLowerCase(Locale.ROOT))
            .collect(Collectors.toSet());
    boolean useLastId =
        objects.stream().anyMatch(row -> mentions(row.text(0), row.text(3), "LAST_INSERT_ID"));
    List<Misled> found = new ArrayList<>();
    Deque<String> names = new ArrayDeque<>(sharded);
    while (!names.isEmpty()) {
      String name = names.remove();
      for (Iterator<AdminConnection.Row> each = objects.iterator(); each.hasNext(); ) {
        AdminConnection.Row row = each.next();
        if (mentions(row.text(0), row.text(3), name)) {
          each.remove();
          found.add(new Misled(row.text(0), row.text(1), row.text(2), name));
          if (!row.text(2).isEmpty()) {
            names.add(row.text(2));
          }
        }
      }
    }
    return new HomeObjects(found, routines, userVariables, useLastId);
  }

  private static boolean mentions(String kind, String definition, String name) {
    // MySQL stores a view with every label after AS, and a label is no table.
    String text =
        kind.equals("view") ? definition.replace(" AS " + SqlBuilder.quoted(name), "") : definition;
    return WORD.matcher(name).matches()
        ? WORD.matcher(text).results().anyMatch(word -> word.group().equalsIgnoreCase(name))
        : text.contains(name);
  }
}
