package io.quire.router.gather;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.metadata.OwnNames;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A statement's query blocks, and which of its table references mean common table expressions. */
record QueryBlocks(
    Tokens tokens,
    List<QueryBlock> blocks,
    List<CommonTable> commonTables,
    Map<From.Table, CommonTable> meanings,
    Catalog catalog) {
  private static final int MOST_COMMON_TABLES = 100;
  private static final int LONGEST_COPIED = 1 << 20;
  private static final int MOST_REFERENCES = 500;

  /** Rewrites the statement so that each table has a SELECT, and no reference is read twice. */
  static QueryBlocks of(Tokens written, Catalog catalog) {
    Map<Span, String> replacements = new HashMap<>();
    written.queries().tableQueries().forEach(keyword -> replacements.put(keyword, "SELECT * FROM"));
    QueryBlocks queryBlocks = read(Substitution.apply(written, replacements), catalog);
    for (CommonTable shared = queryBlocks.shared(); shared != null; shared = queryBlocks.shared()) {
      queryBlocks = queryBlocks.withCopyOf(shared);
    }
    return queryBlocks;
  }

  private static QueryBlocks read(Tokens tokens, Catalog catalog) {
    if (tokens.facts().queryStarts().size() > MOST_REFERENCES) {
      throw tooMany(MOST_REFERENCES + " SELECTs");
    }
    QueryBlocks queryBlocks =
        new QueryBlocks(
            tokens,
            tokens.queries().blocks(),
            tokens.queries().commonTables(),
            new HashMap<>(),
            catalog);
    if (queryBlocks.references().count() > MOST_REFERENCES
        || queryBlocks.commonTables.size() > MOST_COMMON_TABLES) {
      throw tooMany(
          MOST_REFERENCES
              + " tables or "
              + MOST_COMMON_TABLES
              + " uses of common table expressions");
    }
    queryBlocks
        .references()
        .forEach(
            each ->
                queryBlocks.find(each).ifPresent(table -> queryBlocks.meanings.put(each, table)));
    return queryBlocks;
  }

  private static SqlError tooMany(String limit) {
    return Errors.overLimit(limit + " in a statement that is gathered", "Split it up.");
  }

  /** The references to real tables and views. */
  List<From.Table> tables() {
    return references().filter(each -> each.name() != null && meaning(each) == null).toList();
  }

  /** Refuses a statement in which a sharded table stands where no block was found to read it. */
  void requireComplete() {
    Set<Integer> found = references().map(each -> each.named().from()).collect(Collectors.toSet());
    for (TableName name : tokens.facts().tables()) {
      if (catalog.isMapped(name.name()) && !found.contains(name.span().from())) {
        throw tokens.queries().unexpected(name.span());
      }
    }
  }

  private Stream<From.Table> references() {
    return blocks.stream().flatMap(block -> block.from().tables().stream());
  }

  private @Nullable CommonTable meaning(From.Table reference) {
    return meanings.get(reference);
  }

  private Optional<CommonTable> find(From.Table reference) {
    TableName name = reference.name();
    return name == null || name.database() != null
        ? Optional.empty()
        : commonTables.stream()
            .filter(each -> each.scope().contains(reference.named()))
            .filter(
                each -> catalog.facts().fold(each.name()).equals(catalog.facts().fold(name.name())))
            .max(Comparator.comparingInt(each -> each.whole().from()));
  }

  private List<From.Table> users(CommonTable table, boolean inside) {
    return references()
        .filter(
            each -> table.whole().contains(each.named()) == inside && table.equals(meaning(each)))
        .toList();
  }

  /** One that reads tables and is used twice. MySQL cannot open a temporary table twice. */
  private @Nullable CommonTable shared() {
    return commonTables.stream()
        .filter(each -> users(each, false).size() > 1)
        .filter(
            each ->
                references()
                    .anyMatch(
                        inner ->
                            inner.name() != null
                                && each.whole().contains(inner.named())
                                && !each.equals(meaning(inner))))
        .reduce((first, last) -> last)
        .orElse(null);
  }

  /** Gives one user of a common table expression a copy of its own. */
  private QueryBlocks withCopyOf(CommonTable table) {
    Span whole = table.whole();
    if (tokens.sql().length > LONGEST_COPIED) {
      throw tooMany(LONGEST_COPIED + " bytes, with a common table expression that is used twice,");
    }
    if (new Expression(tokens, whole).isVolatile()) {
      throw Errors.unsupported(
          "using " + table.name() + " twice, since it calls a function such as RAND()");
    }
    String copy = OwnNames.PREFIX + "_with_" + commonTables.size();
    Map<Span, String> inside = new HashMap<>(Map.of(table.nameSpan(), copy));
    users(table, true).forEach(user -> inside.put(user.named(), aliased(copy, user)));
    From.Table user =
        users(table, false).stream()
            .max(Comparator.comparingInt(each -> each.named().from()))
            .orElseThrow();
    Map<Span, String> outside =
        Substitution.keepingLabels(tokens, Map.of(user.named(), aliased(copy, user)));
    // The copy goes first, where the original cannot hide a table that it reads.
    byte[] sql =
        new SqlBuilder(tokens)
            .add(tokens.all().before(whole), outside)
            .add(" ")
            .add(whole, inside)
            .add(", ")
            .add(whole.through(tokens.all()), outside)
            .build();
    return read(Lexer.lex(sql, tokens.dialect()), catalog);
  }

  static String aliased(String table, From.Table reference) {
    return " " + table + " AS " + SqlBuilder.quoted(reference.alias()) + " ";
  }
}
