package io.quire.counter.fold;

import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Statements that are sent in as few round trips as a small {@code max_allowed_packet} allows. */
final class Statements {
  static final int MOST_LENGTH = 1 << 20;

  private final List<String> statements = new ArrayList<>();

  /** Gives the place of its result. */
  int add(String sql) {
    statements.add(sql);
    return statements.size() - 1;
  }

  /** As many statements as these rows need, and none for no rows. */
  void addRows(String before, Iterable<String> rows, String after) {
    StringJoiner statement = null;
    for (String row : rows) {
      statement = statement == null ? new StringJoiner(",", before, after) : statement;
      if (statement.add(row).length() > MOST_LENGTH / 2) {
        add(statement.toString());
        statement = null;
      }
    }
    if (statement != null) {
      add(statement.toString());
    }
  }

  List<Result> run(AdminConnection shard) {
    List<Result> results = new ArrayList<>();
    int length = 0;
    for (int next = 0; next < statements.size(); next++) {
      length += statements.get(next).length();
      if (length > MOST_LENGTH || next == statements.size() - 1) {
        results.addAll(shard.runAll(statements.subList(results.size(), next + 1)));
        length = 0;
      }
    }
    return results;
  }
}
