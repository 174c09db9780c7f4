package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Joins;
import io.quire.router.planner.Scopes.Field;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A write with joins or subqueries in which each physical table of the one table that it changes
 * needs only rows of its own server.
 *
 * @param shares in the map's order
 */
public record ColocatedWrite(ShardedTable table, List<Share> shares) {
  /** One physical table's part of it, and the names that this puts into the client's text. */
  public record Share(TableShard part, Tokens tokens, Map<Span, String> names) {
    public byte[] sql() {
      return new SqlBuilder(tokens).add(tokens.all(), names).build();
    }
  }

  /** The same with other SQL in the place of the table reference that was left open. */
  public ColocatedWrite with(From.Table open, String sql) {
    List<Share> filled = new ArrayList<>();
    for (Share share : shares) {
      Map<Span, String> names = new HashMap<>(share.names);
      names.put(open.span(), Joins.aliased(sql, open));
      filled.add(new Share(share.part, share.tokens, names));
    }
    return new ColocatedWrite(table, filled);
  }

  /**
   * Null unless the tables of an UPDATE or DELETE lie so.
   *
   * @param open a reference whose rows the caller will bring to each server, by {@link #with}
   */
  public static @Nullable ColocatedWrite of(
      Dml dml, From.@Nullable Table open, PlanContext context) {
    Tokens tokens = dml.tokens();
    Scopes scopes = new Scopes(tokens, tokens.all(), dml, context.catalog());
    From.Table target = target(dml, scopes);
    Span read = dml.from().span().through(tokens.all());
    if (target == null
        || target.outer()
        || !scopes.isSharded(target)
        || !scopes.isComplete(read)
        || !scopes.isComplete(dml.with())) {
      return null;
    }
    ColocatedWrite write =
        share(
            requireNonNull(scopes.mapped(target)),
            List.of(target),
            scopes,
            Span.EMPTY,
            open,
            context);
    if (write == null
        || !new Subqueries(scopes, null, dml.beforeLimit()).runAlike()
        || (write.shares.size() > 1 && (dml.limit() != null || !dml.orderBy().isEmpty()))) {
      return null;
    }
    return dml.targets().isEmpty() ? write : write.withoutAlias(target, dml, scopes);
  }

  /**
   * MySQL finds the alias that a DELETE lists only if its connection has a default database, and a
   * shard's has none. So that table goes by its physical name, if no other has either name.
   */
  private @Nullable ColocatedWrite withoutAlias(From.Table target, Dml dml, Scopes scopes) {
    Tokens tokens = dml.tokens();
    List<Share> renamed = new ArrayList<>();
    for (Share share : shares) {
      String physical = share.part.table().name();
      if (scopes.all().stream()
          .flatMap(scope -> scope.from().tables().stream())
          .anyMatch(
              each ->
                  !each.equals(target)
                      && (each.alias().equalsIgnoreCase(target.alias())
                          || each.alias().equalsIgnoreCase(physical)))) {
        return null;
      }
      Map<Span, String> names = new HashMap<>(share.names);
      names.put(target.named(), " " + share.part.sql() + " ");
      for (Identifier qualifier :
          new Expression(tokens, dml.from().span().through(tokens.all())).qualifiers()) {
        if (scopes.isSame(qualifier.name(), target.alias())
            && share.names.keySet().stream().noneMatch(each -> each.contains(qualifier.span()))) {
          names.put(qualifier.span(), SqlBuilder.quoted(physical));
        }
      }
      Span list = tokens.all().after(dml.with()).before(dml.from().span());
      tokens.facts().tables().stream()
          .filter(name -> list.contains(name.span()))
          .forEach(name -> names.put(name.span(), " " + share.part.sql()));
      renamed.add(new Share(share.part, tokens, names));
    }
    return new ColocatedWrite(table, renamed);
  }

  /**
   * Null unless each row of an INSERT ... SELECT keeps the shard key of the rows that it is made
   * of.
   */
  public static @Nullable ColocatedWrite of(
      Insert insert, ShardedTable table, PlanContext context) {
    Tokens tokens = insert.tokens();
    QueryBlock block = tokens.queries().blockAt(insert.query());
    if (block == null
        || block.has(QueryBlock.Clause.ORDER)
        || block.has(QueryBlock.Clause.LOCK)
        || table.placement() == null) {
      return null;
    }
    Scopes scopes = new Scopes(tokens, block.span(), null, context.catalog());
    From.Table anchor = Colocation.anchor(scopes, block.from());
    if (anchor == null
        || !scopes.isComplete(block.span())
        || !new Subqueries(scopes, block, block.span()).runAlike()) {
      return null;
    }
    Column key = table.placement().keyType().column();
    List<String> columns =
        insert.columns() != null
            ? insert.columns()
            : table.schema().visibleColumns().stream().map(Column::name).toList();
    List<Field> values = new DerivedColumns(scopes, anchor).of(block);
    for (int i = 0; columns.size() == values.size() && i < values.size(); i++) {
      Field value = values.get(i);
      if (key.isNamed(columns.get(i))
          && value.splits()
          && value.keyOf().stream()
              .allMatch(each -> storesUnchanged(requireNonNull(scopes.mapped(each)), table))) {
        return share(table, value.keyOf(), scopes, insert.table().span(), null, context);
      }
    }
    return null;
  }

  private static boolean storesUnchanged(ShardedTable source, ShardedTable target) {
    Column from = requireNonNull(source.placement()).keyType().column();
    Column to = requireNonNull(target.placement()).keyType().column();
    return Colocation.liesAlike(source, target)
        && from.columnType().equals(to.columnType())
        && (to.nullable() || !from.nullable());
  }

  /** The one reference whose rows change. An UPDATE's steps take its first table for that. */
  private static From.@Nullable Table target(Dml dml, Scopes scopes) {
    List<From.Table> tables = dml.from().tables();
    if (!dml.targets().isEmpty()) {
      return tables.stream()
          .filter(
              each ->
                  dml.targets().size() == 1 && scopes.isSame(each.alias(), dml.targets().get(0)))
          .findFirst()
          .orElse(null);
    }
    for (Assignment assignment : dml.assignments()) {
      Field field = scopes.resolve(assignment.column(), dml.set());
      if (field == null
          || !field.reference().equals(tables.get(0))
          || dml.from().merges(field.column().name())) {
        return null;
      }
    }
    return tables.get(0);
  }

  /**
   * Each table that it reads must follow the leaders, or come down to one on their server.
   *
   * @param named where the changed table is named without an alias, or an empty span
   */
  private static @Nullable ColocatedWrite share(
      ShardedTable table,
      List<From.Table> leaders,
      Scopes scopes,
      Span named,
      From.@Nullable Table open,
      PlanContext context) {
    KeyLinks links = new KeyLinks(scopes);
    Set<From.Table> following = links.following(leaders);
    Map<From.Table, BitSet> positions = links.positions(context);
    BitSet needed = new BitSet();
    leaders.forEach(leader -> needed.or(requireNonNull(positions.get(leader))));
    List<Share> shares = new ArrayList<>();
    for (TableShard part : needed.stream().mapToObj(table.parts()::get).toList()) {
      Map<Span, String> names =
          new HashMap<>(named.isEmpty() ? Map.of() : Map.of(named, " " + part.sql() + " "));
      for (From.Table reference : scopes.tables()) {
        if (reference.equals(open)) {
          continue;
        }
        ShardedTable read = scopes.mapped(reference);
        if (read == null || !Colocation.isUniform(read)) {
          return null;
        }
        BitSet own = positions.get(reference);
        // Another table's share could already have changed what this one reads. And MySQL refuses
        // some subqueries of the changed table, which it must see to be the same.
        boolean mayBeChanged =
            read.name().equals(table.name()) && (needed.cardinality() > 1 || !needed.equals(own));
        TableShard beside =
            own == null || following.contains(reference)
                ? new Joins.Member(reference, read).beside(part)
                : own.cardinality() == 1 && !mayBeChanged
                    ? read.parts().get(own.nextSetBit(0))
                    : null;
        if (beside == null || !beside.server().equals(part.server())) {
          return null;
        }
        names.put(reference.named(), Joins.aliased(beside.sql(), reference));
      }
      shares.add(
          new Share(part, scopes.tokens(), Substitution.keepingLabels(scopes.tokens(), names)));
    }
    return Colocation.isUniform(table) ? new ColocatedWrite(table, shares) : null;
  }
}
