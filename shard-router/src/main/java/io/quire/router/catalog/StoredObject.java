package io.quire.router.catalog;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A view, routine, trigger, event or foreign key on home's server. A cascade is a foreign key seen
 * from its parent, whose changes it passes on.
 *
 * @param usedAs the name by which a statement sets it off, or empty if none does
 * @param event such as BEFORE INSERT for a trigger, and otherwise empty
 * @param text empty if the gateway's account may not read it
 * @param words those of the text, in lower case
 */
record StoredObject(
    String kind,
    String database,
    String name,
    String usedAs,
    String event,
    String text,
    Set<String> words) {
  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_$]+");
  private static final Pattern FIRST_READ =
      Pattern.compile(
          "\\s*+(?:BEGIN\\s++)?+(?:(?:DECLARE|SET)\\b(?![^;]*(?:\\(\\s*SELECT|CURSOR|HANDLER|GET_LOCK))[^;]*+;\\s*+)*+"
              + "SELECT\\b(?![^;]*\\b(?:UPDATE|SHARE)\\b)[^;]*\\bFROM\\b",
          Pattern.CASE_INSENSITIVE);

  /** Home's, and those of every database that they lead to. */
  static List<StoredObject> readAll(AdminConnection home) {
    List<StoredObject> all = in(home.database().name(), home);
    if (all.isEmpty()) {
      return all;
    }
    Set<String> unread = new HashSet<>(new Dictionary(home).databases());
    unread.remove(home.database().name());
    Deque<StoredObject> unfollowed = new ArrayDeque<>(all);
    while (!unfollowed.isEmpty()) {
      StoredObject object = unfollowed.remove();
      for (String database : unread.stream().filter(object::mentions).toList()) {
        unread.remove(database);
        List<StoredObject> more = in(database, home);
        all.addAll(more);
        unfollowed.addAll(more);
      }
    }
    return all;
  }

  private static List<StoredObject> in(String database, AdminConnection home) {
    Dictionary dictionary = new Dictionary(home);
    List<StoredObject> all = new ArrayList<>();
    for (Dictionary.Program view : dictionary.viewsIn(database)) {
      all.add(of("view", database, view.name(), view.name(), "", view.text()));
    }
    for (Dictionary.Program routine : dictionary.routinesIn(database)) {
      all.add(of("routine", database, routine.name(), routine.name(), "", routine.text()));
    }
    for (Dictionary.Trigger trigger : dictionary.triggersIn(database)) {
      String event = trigger.timing() + " " + trigger.event();
      all.add(of("trigger", database, trigger.name(), trigger.table(), event, trigger.body()));
    }
    for (Dictionary.Program event : dictionary.eventsIn(database)) {
      all.add(of("event", database, event.name(), "", "", event.text()));
    }
    List<Dictionary.ForeignKey> keys = dictionary.foreignKeysIn(database);
    keys.forEach(key -> all.add(of("foreign key", database, key.name(), "", "", key.parent())));
    keys.stream()
        .filter(Dictionary.ForeignKey::cascades)
        .forEach(
            key -> all.add(of("cascade", database, key.name(), key.parent(), "", key.table())));
    all.removeIf(object -> OwnNames.isOwn(object.name));
    return all;
  }

  private static StoredObject of(
      String kind, String database, String name, String usedAs, String event, String text) {
    return new StoredObject(kind, database, name, usedAs, event, text, wordsOf(text));
  }

  static Set<String> wordsOf(String text) {
    return WORD.matcher(text.toLowerCase(Locale.ROOT))
        .results()
        .map(MatchResult::group)
        .collect(Collectors.toSet());
  }

  /** Nothing can stop an event, so no view or routine of such a name may come to read a stub. */
  static Set<String> wordsReachedByEvents(List<StoredObject> objects) {
    Set<String> words = new HashSet<>();
    List<StoredObject> unreached = new ArrayList<>(objects);
    List<StoredObject> reached = objects.stream().filter(object -> object.is("event")).toList();
    while (!reached.isEmpty()) {
      unreached.removeAll(reached);
      reached.forEach(object -> words.addAll(object.words));
      reached =
          unreached.stream()
              .filter(
                  object -> !object.usedAs.isEmpty() && words.containsAll(wordsOf(object.usedAs)))
              .toList();
    }
    return words;
  }

  boolean is(String other) {
    return kind.equals(other);
  }

  /** Whether it may name this table, view or routine. */
  boolean names(String otherDatabase, String other) {
    // MySQL stores a view with every label after AS, and a label is no table.
    return mentions(other)
        && (database.equals(otherDatabase) || mentions(otherDatabase))
        && !(is("view") && isOnlyALabel(other));
  }

  private boolean isOnlyALabel(String other) {
    String rest = text.replace(" AS " + SqlBuilder.quoted(other), "");
    return !of(kind, database, name, usedAs, event, rest).mentions(other);
  }

  boolean mentions(String other) {
    String wanted = other.toLowerCase(Locale.ROOT);
    return WORD.matcher(wanted).matches()
        ? words.contains(wanted)
        : Stream.of(wanted, wanted.replace("`", "``"), wanted.replace("\"", "\"\""))
            .anyMatch(text.toLowerCase(Locale.ROOT)::contains);
  }

  /** Whether a program has any statement that changes a table. */
  boolean mayWrite() {
    return Stream.of("insert", "replace", "update", "delete", "truncate", "alter", "drop", "rename")
        .anyMatch(words::contains);
  }

  /** Whether a program's first access to a table is a query that always runs and takes no lock. */
  boolean readsFirst() {
    return (is("routine") || is("trigger")) && FIRST_READ.matcher(text).lookingAt();
  }

  boolean buildsSql() {
    return (is("routine") || is("event")) && words.contains("execute");
  }
}
