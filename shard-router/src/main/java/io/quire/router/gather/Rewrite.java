package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The statement that home finishes, while it is being written. */
final class Rewrite {
  private final Binder binder;
  private final String usualLocking;

  private final Map<Span, String> replacements = new HashMap<>();
  private final Map<From.Table, TempTable> tempTables = new HashMap<>();

  /** Takes how a block that has no locking clause is to lock its rows. */
  Rewrite(Binder binder, String usualLocking) {
    this.binder = binder;
    String stray = usualLocking;
    for (LockingClause clause : binder.tokens().queries().locks()) {
      if (clause.skipLocked()
          && binder.blocks().stream().noneMatch(block -> block.locks().contains(clause))) {
        throw refusalToSkip();
      }
      replacements.put(clause.span(), " ");
      if (binder.blocks().stream()
          .noneMatch(block -> block.clause(QueryBlock.Clause.LOCK).contains(clause.span()))) {
        stray = strength(clause);
      }
    }
    this.usualLocking = stray;
  }

  static SqlError refusalToSkip() {
    return Errors.unsupported(
        "SKIP LOCKED in a query whose rows are chosen after they are gathered",
        "Filter by one table's columns and sort by columns, or fix the shard key.");
  }

  /** Whether the statement locks rows. The reads of its sources then do so in its place. */
  boolean locks() {
    return !usualLocking.isEmpty()
        || binder.blocks().stream().anyMatch(block -> block.has(QueryBlock.Clause.LOCK));
  }

  /** How one table of a block is to be locked. */
  String locking(QueryBlock block, From.Table reference) {
    LockingClause clause = clauseFor(block, reference);
    return clause == null ? usualLocking : strength(clause);
  }

  private @Nullable LockingClause clauseFor(QueryBlock block, From.Table reference) {
    ServerFacts facts = binder.catalog().facts();
    String alias = facts.fold(reference.alias());
    return block.locks().stream()
        .filter(
            clause ->
                clause.tables().isEmpty()
                    || clause.tables().stream().map(facts::fold).anyMatch(alias::equals))
        .findFirst()
        .orElse(null);
  }

  /** How the shards are to lock when they read all tables of a block together. */
  String jointLocking(QueryBlock block) {
    if (!block.has(QueryBlock.Clause.LOCK)) {
      return usualLocking;
    }
    String own = binder.tokens().text(block.clause(QueryBlock.Clause.LOCK));
    String others =
        block.from().tables().stream()
            .filter(each -> clauseFor(block, each) == null)
            .map(each -> SqlBuilder.quoted(each.alias()))
            .collect(joining(", "));
    if (others.isEmpty() || usualLocking.isEmpty()) {
      return own;
    }
    return own
        + (usualLocking.startsWith("FOR UPDATE") ? " FOR UPDATE OF " : " FOR SHARE OF ")
        + others
        + (usualLocking.endsWith("NOWAIT") ? " NOWAIT" : "");
  }

  /** A new temporary table for a reference. */
  TempTable hold(
      From.Table reference, List<TempTable.Slot> slots, List<Column> order, List<Column> indexed) {
    TempTable tempTable =
        new TempTable(
            OwnNames.PREFIX + "_gathered_" + tempTables.size(),
            requireNonNull(binder.relation(reference)),
            slots,
            order,
            indexed);
    tempTables.put(reference, tempTable);
    return tempTable;
  }

  Map<From.Table, TempTable> tempTables() {
    return tempTables;
  }

  /** Whether nothing in a block has been replaced yet but its tables, or how it is paged. */
  boolean isUntouched(QueryBlock block) {
    return replacements.keySet().stream()
        .filter(block.span()::contains)
        .filter(span -> !span.isEmpty() && !span.equals(block.clause(QueryBlock.Clause.LIMIT)))
        .allMatch(
            span -> block.from().tables().stream().anyMatch(table -> table.span().equals(span)));
  }

  void replace(Span span, String sql) {
    replacements.put(span, sql);
  }

  /**
   * Has a block read rows that the shards have joined and filtered, one in each of its temporary
   * tables.
   */
  void replaceTables(QueryBlock block) {
    List<From.Table> references = block.from().tables();
    StringBuilder from = new StringBuilder(" FROM");
    for (From.Table reference : references) {
      String table =
          QueryBlocks.aliased(requireNonNull(tempTables.get(reference)).name(), reference);
      from.append(
          reference.equals(references.get(0))
              ? table
              : "JOIN" + table + "ON " + rowOf(reference) + " = " + rowOf(references.get(0)) + " ");
    }
    replace(block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE), from.toString());
  }

  /** Has rows that tie keep the order in which they were merged. */
  void breakTies(QueryBlock block) {
    if (block.has(QueryBlock.Clause.ORDER)) {
      replace(block.orderBy().span().end(), ", " + rowOf(block.from().tables().get(0)));
    }
  }

  Tokens finish() {
    return Substitution.apply(binder.tokens(), replacements);
  }

  private static String rowOf(From.Table reference) {
    return SqlBuilder.quoted(reference.alias()) + "." + TempTable.ROW;
  }

  /** A locking clause without its list of tables. */
  private static String strength(LockingClause clause) {
    return clause.mode().sql()
        + (clause.noWait() ? " NOWAIT" : clause.skipLocked() ? " SKIP LOCKED" : "");
  }
}
