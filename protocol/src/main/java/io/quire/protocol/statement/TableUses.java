package io.quire.protocol.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.sql.ddl.Ddl;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The stored tables that a statement uses. This needs no grammar, so it also holds for statements
 * that only MySQL can parse. In doubt it names one too many.
 *
 * @param written those that it changes or reads FOR UPDATE
 */
public record TableUses(List<TableName> all, List<TableName> written) {
  private static final Set<String> VERBS =
      Words.of("SELECT TABLE DO SET INSERT REPLACE UPDATE DELETE");

  private static final Set<String> QUERIES = Words.of("SELECT WITH TABLE");
  private static final Set<String> DELETE_OPTIONS = Words.of("LOW_PRIORITY QUICK IGNORE");

  /** Fails if its tables cannot be found. */
  public static TableUses of(Statement statement) {
    Tokens tokens = statement.text();
    if (statement instanceof DefinitionStatement definition) {
      return defined(definition);
    }
    List<TableName> tables = stored(tokens);
    List<TableName> written =
        new ArrayList<>(statement.verb() == Verb.LOAD ? tables : changed(tokens, tables));
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.is(i, "FOR") && tokens.is(i + 1, "UPDATE")) {
        written.addAll(lockedBy(i, tokens, tables));
      }
    }
    return new TableUses(tables, List.copyOf(written));
  }

  /** Leaves out the names of common tables and table functions, and a DELETE's list of aliases. */
  public static List<TableName> stored(Tokens tokens) {
    List<CommonTable> common = commonTables(tokens);
    Span aliases = deletedAliases(tokens);
    return tokens.facts().tables().stream()
        .filter(table -> !tokens.function(table.span().from()).equals("JSON_TABLE"))
        .filter(table -> !aliases.contains(table.span()))
        .filter(
            table ->
                table.database() != null
                    || common.stream()
                        .noneMatch(
                            each ->
                                each.name().equals(table.name())
                                    && each.scope().contains(table.span())))
        .toList();
  }

  /** An INSERT's own table, or all those of an UPDATE or DELETE that are in no subquery. */
  public static List<TableName> targets(Tokens tokens, List<TableName> tables) {
    int verb = tokens.find(tokens.all(), VERBS);
    if (!Words.WRITES.contains(tokens.keyword(verb))) {
      return List.of();
    }
    Stream<TableName> later = tables.stream().filter(table -> table.span().from() > verb);
    if (tokens.is(verb, "INSERT") || tokens.is(verb, "REPLACE")) {
      return tokens.is(verb + 1, "(") ? List.of() : later.limit(1).toList();
    }
    return later.filter(table -> level(tokens, table.span().from()) < 0).toList();
  }

  private static TableUses defined(DefinitionStatement statement) {
    Ddl ddl = statement.ddl();
    boolean changesNoStoredTable =
        ddl instanceof Ddl.DefineView
            || (ddl instanceof Ddl.CreateTable create && create.temporary());
    List<TableName> written =
        changesNoStoredTable
            ? List.of()
            : Stream.concat(ddl.targets().stream(), ddl.newNames().stream()).toList();
    return new TableUses(
        Stream.concat(written.stream(), stored(statement.text()).stream()).distinct().toList(),
        written);
  }

  private static List<TableName> changed(Tokens tokens, List<TableName> tables) {
    Span aliases = deletedAliases(tokens);
    return targets(tokens, tables).stream()
        .filter(table -> aliases.isEmpty() || isListed(table, aliases, tokens))
        .toList();
  }

  /** The tables of the FOR UPDATE at this index. */
  private static List<TableName> lockedBy(int index, Tokens tokens, List<TableName> tables) {
    int level = level(tokens, index);
    Span list =
        new Span(index + 3, tokens.find(new Span(index + 3, tokens.size()), Set.of("FOR", "LOCK")));
    List<TableName> beside =
        tables.stream()
            .filter(table -> level(tokens, table.span().from()) == level)
            .filter(table -> !tokens.is(index + 2, "OF") || isListed(table, list, tokens))
            .toList();
    // It then follows a query in brackets.
    return beside.isEmpty() ? tables : beside;
  }

  /** Whether a list has this table's name or alias. */
  private static boolean isListed(TableName table, Span list, Tokens tokens) {
    int next = table.span().to();
    next = tokens.is(next, "PARTITION") ? tokens.after(next + 1) : next;
    next = tokens.is(next, "AS") ? next + 1 : next;
    String alias = tokens.isName(next) ? tokens.name(next) : "";
    return IntStream.range(list.from(), list.to())
        .filter(tokens::isName)
        .mapToObj(tokens::name)
        .anyMatch(name -> name.equalsIgnoreCase(table.name()) || name.equalsIgnoreCase(alias));
  }

  /** Where a DELETE of several tables says which it changes. Empty for any other statement. */
  private static Span deletedAliases(Tokens tokens) {
    Span all = tokens.all();
    int verb = tokens.find(all, VERBS);
    if (!tokens.is(verb, "DELETE")) {
      return Span.EMPTY;
    }
    Cursor in = new Cursor(tokens, verb + 1);
    in.acceptAny(DELETE_OPTIONS);
    String end = in.accept("FROM") ? "USING" : "FROM";
    int to = tokens.find(new Span(in.at(), all.to()), Set.of(end, "WHERE"));
    return tokens.is(to, end) ? new Span(in.at(), to) : Span.EMPTY;
  }

  /** The bracket of the innermost subquery around a token, or -1. */
  private static int level(Tokens tokens, int index) {
    int level = -1;
    for (int i = 0; i < index; ) {
      boolean around = tokens.after(i) > index;
      level = around && QUERIES.contains(tokens.keyword(i + 1)) ? i : level;
      i = around ? i + 1 : tokens.after(i);
    }
    return level;
  }

  /** WITH has other meanings too. */
  private static List<CommonTable> commonTables(Tokens tokens) {
    try {
      return tokens.queries().commonTables();
    } catch (SqlError otherMeaning) {
      return List.of();
    }
  }
}
