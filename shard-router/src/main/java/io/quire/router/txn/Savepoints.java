package io.quire.router.txn;

import io.quire.protocol.error.Errors;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A transaction's savepoints. In the SQL for its branches, a savepoint is named by its index. */
final class Savepoints {
  /** Comes before statements that must be undone together if one of them fails. */
  static final String BEFORE_STATEMENT = "SAVEPOINT quire_statement";

  static final String UNDO_STATEMENT = "ROLLBACK TO " + BEFORE_STATEMENT;

  private static final int MOST = 10_000;

  /** The client's names in lower case, oldest first. */
  private final List<String> names = new ArrayList<>();

  /** So many of the oldest stand for a transaction that has done nothing. */
  private int atStart;

  static String setSql(int index) {
    return "SAVEPOINT s" + index;
  }

  static String rollBackSql(int index) {
    return "ROLLBACK TO SAVEPOINT s" + index;
  }

  /** Gives its index, as the two that end savepoints do. */
  int set(String name, boolean nothingDone) {
    if (names.size() >= MOST) {
      throw Errors.overLimit(MOST + " savepoints in a transaction", "Release some.");
    }
    String key = name.toLowerCase(Locale.ROOT);
    int old = names.indexOf(key);
    if (old >= 0 && old < names.size() - 1) {
      // No name is empty, so the older one of this name can never be found again.
      names.set(old, "");
    }
    if (old < 0 || old < names.size() - 1) {
      names.add(key);
    }
    atStart = nothingDone ? names.size() : Math.min(atStart, names.size() - 1);
    return names.size() - 1;
  }

  /** Whether there is none that some of the transaction's work came before. */
  boolean areAllAtStart() {
    return atStart >= names.size();
  }

  int rollBackTo(String name) {
    int index = indexOf(name);
    names.subList(index + 1, names.size()).clear();
    return index;
  }

  int release(String name) {
    int index = indexOf(name);
    names.subList(index, names.size()).clear();
    return index;
  }

  int count() {
    return names.size();
  }

  private int indexOf(String name) {
    int index = names.indexOf(name.toLowerCase(Locale.ROOT));
    if (index < 0 || name.isEmpty()) {
      throw Errors.noSuchSavepoint(name);
    }
    return index;
  }
}
