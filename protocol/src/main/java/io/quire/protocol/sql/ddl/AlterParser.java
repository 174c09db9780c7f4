package io.quire.protocol.sql.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.AlterAction.ChangePartitions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.UUID;

/** Parses what follows the table's name in ALTER TABLE, CREATE INDEX and DROP INDEX. */
final class AlterParser {
  private final Tokens tokens;
  private final TableName table;

  AlterParser(Tokens tokens, TableName table) {
    this.tokens = tokens;
    this.table = table;
  }

  /** The cursor stands after the table's name. */
  Ddl.AlterTable alterTable(Cursor in) {
    // MariaDB's limit on the wait for the table.
    if (!in.accept("NOWAIT") && in.accept("WAIT")) {
      in.rowCount();
    }
    List<AlterAction> actions = new ArrayList<>();
    tokens.split(in.rest()).forEach(clause -> actions.addAll(clause(clause)));
    return withOptions(actions, false);
  }

  Ddl.AlterTable indexStatement(AlterAction action) {
    return withOptions(List.of(action), true);
  }

  private Ddl.AlterTable withOptions(List<AlterAction> clauses, boolean indexStatement) {
    List<AlterAction> actions = new ArrayList<>(clauses);
    actions.addAll(TableOption.in(tokens, new Span(table.span().to(), tokens.size())));
    actions.sort(Comparator.comparingInt(action -> action.span().from()));
    return new Ddl.AlterTable(table, indexStatement, List.copyOf(actions), digest());
  }

  private List<? extends AlterAction> clause(Span clause) {
    Cursor in = new Cursor(tokens, clause.from());
    for (ChangePartitions.Operation operation : ChangePartitions.Operation.values()) {
      if (in.accept(operation.name(), "PARTITION")) {
        return List.of(new ChangePartitions(operation, clause));
      }
    }
    // MODIFY is not reserved, so by itself it is a name in a list of columns or partitions.
    if (in.accept("ADD") || (clause.size() > 1 && in.accept("MODIFY"))) {
      skipToName(in);
      return in.sees("(")
          ? ElementParser.parseAll(tokens, in.bracketed())
          : ElementParser.parse(tokens, new Span(in.at(), clause.to()));
    }
    if (in.accept("CHANGE")) {
      skipToName(in);
      String from = in.name();
      Span definition = new Span(in.at(), clause.to());
      List<AlterAction> actions = new ArrayList<>(ElementParser.parse(tokens, definition));
      actions.add(new AlterAction.RenameColumn(from, in.name(), clause));
      return actions;
    }
    if (in.accept("DROP")) {
      return List.of(drop(in, clause));
    }
    if (in.accept("RENAME")) {
      return List.of(rename(in, clause));
    }
    if (in.accept("ALTER", "CHECK") || in.accept("ALTER", "CONSTRAINT")) {
      return List.of(changeConstraint(in, false, clause));
    }
    boolean keys = in.accept("DISABLE", "KEYS") || in.accept("ENABLE", "KEYS");
    return List.of(
        keys && in.at() == clause.to()
            ? new AlterAction.SwitchKeys(clause)
            : new AlterAction.Other(clause));
  }

  private AlterAction drop(Cursor in, Span clause) {
    if (in.accept("PRIMARY", "KEY")) {
      return new AlterAction.DropKey("PRIMARY", clause);
    }
    if (in.accept("INDEX") || in.accept("KEY")) {
      return new AlterAction.DropKey(name(in), clause);
    }
    if (in.accept("FOREIGN", "KEY")) {
      String name = name(in);
      return new AlterAction.DropForeignKey(new Identifier(name, Span.at(in.at() - 1)), clause);
    }
    return in.accept("CHECK") || in.accept("CONSTRAINT")
        ? changeConstraint(in, true, clause)
        : new AlterAction.DropColumn(name(in), clause);
  }

  private AlterAction rename(Cursor in, Span clause) {
    if (in.sees("INDEX") || in.sees("KEY")) {
      return new AlterAction.Other(clause);
    }
    if (in.sees("COLUMN")) {
      String from = name(in);
      in.expect("TO");
      return new AlterAction.RenameColumn(from, in.name(), clause);
    }
    if (!in.accept("TO") && !in.accept("AS")) {
      in.accept("=");
    }
    return new AlterAction.RenameTable(in.tableName(), clause);
  }

  private static AlterAction changeConstraint(Cursor in, boolean drops, Span clause) {
    String name = name(in);
    return new AlterAction.ChangeConstraint(
        new Identifier(name, Span.at(in.at() - 1)), drops, clause);
  }

  private static String name(Cursor in) {
    skipToName(in);
    return in.name();
  }

  private static void skipToName(Cursor in) {
    in.accept("COLUMN");
    DdlParser.condition(in);
  }

  private String digest() {
    StringJoiner words = new StringJoiner("\0");
    for (int i = 0; i < tokens.size(); i++) {
      if (!table.span().contains(Span.at(i))) {
        words.add(tokens.isName(i) ? tokens.name(i).toUpperCase(Locale.ROOT) : tokens.latin1(i));
      }
    }
    return UUID.nameUUIDFromBytes(words.toString().getBytes(UTF_8)).toString();
  }
}
