package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import java.util.List;

/** LOCK TABLES. */
public record LockTables(Tokens text, List<Lock> locks) implements Statement {

  /** One table, and whether it is locked for writing. */
  public record Lock(TableName table, boolean write) {}

  static LockTables parse(Tokens text, Cursor in) {
    expectTables(in);
    return new LockTables(
        text,
        text.split(in.rest()).stream()
            .map(
                each ->
                    new Lock(
                        new Cursor(text, each.from()).tableName(), text.is(each.to() - 1, "WRITE")))
            .toList());
  }

  static void expectTables(Cursor in) {
    if (!in.accept("TABLES")) {
      in.expect("TABLE");
    }
  }

  @Override
  public Verb verb() {
    return Verb.LOCK;
  }
}
