package io.quire.protocol.sql.ddl;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds the object that a DDL statement is about, and parses the statement as that kind. */
public final class DdlParser {
  private static final Set<String> MODIFIERS =
      Words.of("TEMPORARY UNIQUE FULLTEXT SPATIAL OR REPLACE LOCAL NO_WRITE_TO_BINLOG");

  private final Tokens tokens;
  private final Cursor in;
  private final Set<String> modifiers = new HashSet<>();
  private Span definer = Span.EMPTY;

  private DdlParser(Tokens tokens) {
    this.tokens = tokens;
    this.in = new Cursor(tokens, 1);
  }

  /** Never fails: what it cannot follow is {@link Ddl.Unknown}. */
  public static Ddl parse(Tokens tokens) {
    try {
      return new DdlParser(tokens).statement();
    } catch (SqlError error) {
      return new Ddl.Unknown(error);
    }
  }

  /** Steps over IF EXISTS or IF NOT EXISTS, and says whether one was there. */
  static boolean condition(Cursor in) {
    return in.accept("IF", "EXISTS") || in.accept("IF", "NOT", "EXISTS");
  }

  private Ddl statement() {
    String verb = tokens.keyword(0);
    if (verb.equals("TRUNCATE")) {
      in.accept("TABLE");
      return new Ddl.TruncateTable(in.tableName(), in.rest());
    }
    modifiers();
    String object = tokens.keyword(in.at());
    in.accept(object);
    boolean conditional = condition(in);
    return switch (verb + " " + object) {
      case "CREATE TABLE" -> createTable(in.tableName());
      case "ALTER TABLE" -> new AlterParser(tokens, in.tableName()).alterTable(in);
      case "DROP TABLE", "DROP TABLES" -> {
        List<TableName> tables = names();
        in.acceptAny(Set.of("RESTRICT", "CASCADE"));
        yield new Ddl.DropTables(tables, modifiers.contains("TEMPORARY"), conditional, in.rest());
      }
      case "RENAME TABLE", "RENAME TABLES" -> renameTables();
      case "ANALYZE TABLE", "ANALYZE TABLES", "OPTIMIZE TABLE", "OPTIMIZE TABLES" ->
          new Ddl.MaintainTables(verb.equals("OPTIMIZE"), new Span(0, in.at()), names(), in.rest());
      case "CREATE INDEX", "DROP INDEX" -> index(verb.equals("CREATE"));
      case "CREATE VIEW", "ALTER VIEW" -> new Ddl.DefineView(in.tableName(), definer, query());
      case "DROP VIEW" -> new Ddl.DropViews(names());
      case "CREATE TRIGGER", "CREATE FUNCTION", "CREATE PROCEDURE", "CREATE EVENT" ->
          createProgram(Ddl.ProgramKind.valueOf(object));
      case "DROP TRIGGER", "DROP FUNCTION", "DROP PROCEDURE", "DROP EVENT" ->
          new Ddl.DropProgram(Ddl.ProgramKind.valueOf(object), in.tableName());
      case "CREATE DATABASE", "CREATE SCHEMA" -> {
        if (!modifiers.isEmpty()) {
          throw unknown();
        }
        yield conditional
            ? new Ddl.EnsureDatabase(in.name())
            : new Ddl.ResetDatabase(in.lastName());
      }
      case "DROP DATABASE", "DROP SCHEMA" -> new Ddl.ResetDatabase(in.lastName());
      default -> throw unknown();
    };
  }

  private void modifiers() {
    modifiers.addAll(in.acceptAny(MODIFIERS));
    if (in.accept("ALGORITHM", "=")) {
      in.name();
    }
    int from = in.at();
    if (in.accept("DEFINER", "=")) {
      account();
      definer = new Span(from, in.at());
    }
    if (in.accept("SQL", "SECURITY")) {
      in.name();
    }
  }

  /** A user with or without a host, or CURRENT_USER with or without brackets. */
  private void account() {
    int next = in.at() + 1;
    in.skipTo(
        tokens.is(next, "(") || tokens.kind(next) == TokenKind.USER_VARIABLE
            ? tokens.after(next)
            : next);
  }

  private Ddl createTable(TableName table) {
    Span body = new Span(in.at(), tokens.size());
    TableName like = in.accept("LIKE") || in.accept("(", "LIKE") ? in.tableName() : null;
    Span query = query();
    // A query may stand in brackets too, and no definition has one.
    boolean listed =
        like == null && in.sees("(") && (query.isEmpty() || query.from() >= tokens.after(in.at()));
    Span list = listed ? in.bracketed() : Span.EMPTY;
    return new Ddl.CreateTable(
        table,
        modifiers.contains("TEMPORARY"),
        modifiers.contains("REPLACE"),
        like,
        body,
        ElementParser.parseAll(tokens, list),
        listed ? Span.at(list.to()) : Span.EMPTY,
        TableOption.in(tokens, body),
        query);
  }

  /** From the next word that starts a query block, at any depth. */
  private Span query() {
    for (int i = in.at(); i < tokens.size(); i++) {
      // VALUES is also a word of partitioning.
      boolean rows = tokens.is(i, "VALUES") && !tokens.is(i + 1, "LESS") && !tokens.is(i + 1, "IN");
      if (rows || tokens.is(i, "SELECT") || tokens.is(i, "TABLE")) {
        return new Span(i, tokens.size());
      }
    }
    return Span.EMPTY;
  }

  private Ddl renameTables() {
    List<TableName> from = new ArrayList<>();
    List<TableName> to = new ArrayList<>();
    do {
      from.add(in.tableName());
      // MariaDB's limit on the wait for the table may come between.
      in.skipTo(tokens.find(new Span(in.at(), tokens.size()), Set.of("TO")));
      in.expect("TO");
      to.add(in.tableName());
    } while (in.accept(","));
    in.expectEnd();
    return new Ddl.RenameTables(List.copyOf(from), List.copyOf(to));
  }

  private Ddl index(boolean creates) {
    String name = in.name();
    in.skipTo(tokens.find(new Span(in.at(), tokens.size()), Set.of("ON")));
    in.expect("ON");
    AlterParser rest = new AlterParser(tokens, in.tableName());
    TableElement.Key.Kind kind = TableElement.Key.Kind.of(modifiers);
    return rest.indexStatement(
        creates
            ? new TableElement.Key(
                kind, name, ElementParser.keyParts(tokens, in.rest()), tokens.all())
            : new AlterAction.DropKey(name, tokens.all()));
  }

  private Ddl createProgram(Ddl.ProgramKind kind) {
    if (!modifiers.isEmpty()) {
      throw unknown();
    }
    TableName name = in.tableName();
    Ddl.Trigger trigger = kind == Ddl.ProgramKind.TRIGGER ? trigger() : null;
    return new Ddl.CreateProgram(
        kind, name, definer, trigger, ProgramBody.parse(tokens, in.rest()));
  }

  private Ddl.Trigger trigger() {
    boolean before = in.accept("BEFORE");
    in.accept("AFTER");
    for (Ddl.Trigger.Event event : Ddl.Trigger.Event.values()) {
      if (in.accept(event.name(), "ON")) {
        return new Ddl.Trigger(before, event, in.tableName());
      }
    }
    throw in.unexpected();
  }

  private List<TableName> names() {
    List<TableName> names = new ArrayList<>();
    do {
      names.add(in.tableName());
    } while (in.accept(","));
    return List.copyOf(names);
  }

  private SqlError unknown() {
    return new Cursor(tokens, 0).unexpected();
  }
}
