package io.quire.router.session;

import io.quire.router.catalog.Catalog;
import io.quire.router.error.SqlError;
import io.quire.router.locks.TableAccess;
import io.quire.router.sql.Block;
import io.quire.router.sql.Span;
import io.quire.router.sql.TableName;
import io.quire.router.sql.TableReferences;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the tables that a statement needs a lock on. In doubt it names one too many. */
final class StatementTables {
  private static final Set<String> VERBS =
      Words.of("SELECT TABLE DO SET INSERT REPLACE UPDATE DELETE");

  private static final Set<String> USE_NO_ROWS =
      Words.of("SHOW DESCRIBE DESC LOCK UNLOCK PREPARE COMMIT ROLLBACK");

  private StatementTables() {}

  /** May be called from any thread. */
  static TableAccess of(Tokens tokens, Catalog catalog) {
    String verb = tokens.keyword(0);
    if (DdlStatement.VERBS.contains(verb)) {
      Set<String> mapped =
          IntStream.range(0, tokens.size())
              .filter(i -> tokens.isName(i) && catalog.isMapped(tokens.name(i)))
              .mapToObj(i -> catalog.facts().fold(tokens.name(i)))
              .collect(Collectors.toSet());
      return new TableAccess(mapped, mapped);
    }
    if (USE_NO_ROWS.contains(verb)) {
      return TableAccess.NONE;
    }
    try {
      List<TableName> tables = TableReferences.in(tokens);
      boolean forUpdate = tokens.any(i -> tokens.is(i, "FOR") && tokens.is(i + 1, "UPDATE"));
      return new TableAccess(
          names(tables, catalog),
          names(forUpdate || verb.equals("LOAD") ? tables : targets(tokens, tables), catalog));
    } catch (SqlError unreadable) {
      // It gets that error when it runs.
      return TableAccess.NONE;
    }
  }

  static Set<String> names(List<TableName> tables, Catalog catalog) {
    return tables.stream()
        .filter(table -> table.database() == null || catalog.isHome(table.database()))
        .map(table -> catalog.facts().fold(table.name()))
        .collect(Collectors.toSet());
  }

  /** An INSERT's own table, or all those of an UPDATE or DELETE that are in no subquery. */
  static List<TableName> targets(Tokens tokens, List<TableName> tables) {
    int verb = tokens.find(new Span(0, tokens.size()), VERBS);
    if (!Words.WRITES.contains(tokens.keyword(verb))) {
      return List.of();
    }
    Stream<TableName> later = tables.stream().filter(table -> table.span().from() > verb);
    if (tokens.is(verb, "INSERT") || tokens.is(verb, "REPLACE")) {
      return tokens.is(verb + 1, "(") ? List.of() : later.limit(1).toList();
    }
    List<Block> blocks = Block.in(tokens);
    return later
        .filter(table -> blocks.stream().noneMatch(block -> block.span().contains(table.span())))
        .toList();
  }
}
