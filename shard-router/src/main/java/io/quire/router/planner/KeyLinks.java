package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Membership;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.planner.Scopes.Field;
import io.quire.router.planner.Scopes.Scope;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The equalities between a statement's shard keys, and between those and constants.
 *
 * <p>An equality counts for a table reference only if none of its rows affects the result without
 * meeting it. So it has a direction: the inner side of an outer join follows the other, and a
 * subquery follows the query around it. Once a leader reads only some physical tables, its follower
 * can be cut down to those at the same positions, and the result stays as it is.
 */
final class KeyLinks {
  /** The rows that count of one reference have keys that one of its leaders shows. */
  private record Link(From.Table follower, List<From.Table> leaders) {}

  private final Scopes scopes;
  private final List<Link> links = new ArrayList<>();

  KeyLinks(Scopes scopes) {
    this.scopes = scopes;
    for (Scope scope : scopes.all()) {
      for (From.Table reference : scope.from().tables()) {
        for (Expression conjunct : conjuncts(scope, reference)) {
          List<Field> pair = equated(scopes, conjunct);
          for (int i = 0; i < pair.size(); i++) {
            if (pair.get(i).reference().equals(reference)) {
              link(pair.get(i), pair.get(1 - i));
            }
          }
        }
        reference.using().forEach(name -> linkUsing(scope.from(), reference, name));
      }
      QueryBlock block = scope.block();
      Membership membership = block == null ? null : Membership.around(block);
      if (block != null && membership != null) {
        linkMembers(membership, block);
      }
    }
  }

  Scopes scopes() {
    return scopes;
  }

  /** The two columns of a condition that says only that they are equal, or none. */
  static List<Field> equated(Scopes scopes, Expression conjunct) {
    Comparison comparison = conjunct.comparison();
    if (comparison == null || comparison.operator() != Comparison.Operator.EQUAL) {
      return List.of();
    }
    Field left = scopes.resolve(comparison.left());
    Field right = scopes.resolve(comparison.right());
    return left == null || right == null ? List.of() : List.of(left, right);
  }

  /** These references, and all that can be read from the physical table beside theirs. */
  Set<From.Table> following(List<From.Table> leaders) {
    Set<From.Table> found = new HashSet<>(leaders);
    for (boolean grew = true; grew; ) {
      grew = false;
      for (Link link : links) {
        grew |= found.containsAll(link.leaders) && found.add(link.follower);
      }
    }
    return found;
  }

  /**
   * For each sharded reference, the positions of the physical tables that it needs: at least one.
   */
  Map<From.Table, BitSet> positions(PlanContext context) {
    Map<From.Table, BitSet> found = new HashMap<>();
    for (From.Table reference : scopes.tables()) {
      if (scopes.isSharded(reference)) {
        found.put(reference, positions(table(reference).parts()));
      }
    }
    for (Scope scope : scopes.all()) {
      for (From.Table reference : scope.from().tables()) {
        for (Field key : scopes.fields(reference)) {
          if (key.splits()) {
            prune(key, condition(scope, reference), found, context);
          }
        }
      }
    }
    for (boolean shrank = true; shrank; ) {
      shrank = false;
      for (Link link : links) {
        BitSet allowed = new BitSet();
        link.leaders.forEach(leader -> allowed.or(requireNonNull(found.get(leader))));
        shrank |= narrow(requireNonNull(found.get(link.follower)), allowed);
      }
    }
    return found;
  }

  private void prune(
      Field key, Condition condition, Map<From.Table, BitSet> found, PlanContext context) {
    for (From.Table origin : key.keyOf()) {
      ShardedTable table = table(origin);
      // Pruning knows the key by its name, which a derived table may have changed.
      if (key.column().isNamed(requireNonNull(table.placement()).keyType().column().name())) {
        narrow(
            requireNonNull(found.get(origin)),
            positions(context.prune(scopes.tokens(), condition, table)));
      }
    }
  }

  /** Says whether it took any away. If no table has rows that count, any one will do. */
  private static boolean narrow(BitSet positions, BitSet allowed) {
    int before = positions.cardinality();
    if (positions.intersects(allowed)) {
      positions.and(allowed);
    } else {
      positions.clear(positions.nextSetBit(0) + 1, positions.length());
    }
    return positions.cardinality() < before;
  }

  private static BitSet positions(List<TableShard> parts) {
    BitSet positions = new BitSet();
    parts.forEach(part -> positions.set(part.position()));
    return positions;
  }

  /** What a reference's rows must meet by themselves. */
  Condition condition(Scope scope, From.Table reference) {
    List<Condition> parts = new ArrayList<>();
    for (Expression conjunct : conjuncts(scope, reference)) {
      if (!conjunct.hasQuery()
          && conjunct.columns().stream()
              .map(use -> scopes.resolve(use.column(), use.span()))
              .allMatch(field -> field != null && field.reference().equals(reference))) {
        parts.add(conjunct.condition());
      }
    }
    return new Condition.All(parts);
  }

  /** The tables of an UPDATE or DELETE are read without its WHERE clause. */
  private static List<Expression> conjuncts(Scope scope, From.Table reference) {
    return scope.block() != null || reference.outer() || scope.where().isEmpty()
        ? reference.conjuncts()
        : Stream.concat(reference.conjuncts().stream(), scope.where().conjuncts().stream())
            .toList();
  }

  /** A column of a USING list, and that of the first earlier table which has it, or none. */
  static List<Field> using(Scopes scopes, From from, From.Table reference, String name) {
    List<Field> found = new ArrayList<>();
    for (From.Table each : from.tables().subList(0, from.tables().indexOf(reference) + 1)) {
      if (!from.flat() || scopes.fields(each).isEmpty()) {
        return List.of();
      }
      if (found.isEmpty() != each.equals(reference)) {
        scopes.fields(each).stream()
            .filter(field -> field.column().isNamed(name))
            .findFirst()
            .ifPresent(field -> found.add(0, field));
      }
    }
    return found.size() == 2 ? found : List.of();
  }

  private void linkUsing(From from, From.Table reference, String name) {
    List<Field> pair = using(scopes, from, reference, name);
    if (!pair.isEmpty()) {
      link(pair.get(0), pair.get(1));
      if (!reference.outer() && !pair.get(1).reference().outer()) {
        link(pair.get(1), pair.get(0));
      }
    }
  }

  /**
   * IN is NULL and not false if either side may be NULL, and that depends on rows with other keys.
   * So those must not count, or cannot occur.
   */
  private void linkMembers(Membership membership, QueryBlock block) {
    List<Scope> around = scopes.around(membership.span());
    List<SelectItem> items = block.items();
    if (around.isEmpty()
        || block.limit() != null
        || items.size() != membership.operands().size()
        || items.stream().anyMatch(SelectItem::isStar)) {
      return;
    }
    Scope outer = around.get(0);
    boolean filters = outer.where().span().contains(membership.span());
    boolean required =
        filters
            && !membership.negated()
            && outer.where().conjuncts().stream()
                .anyMatch(each -> each.unbracketed().span().equals(membership.span()));
    for (int i = 0; i < items.size(); i++) {
      Field tested = scopes.resolve(membership.operands().get(i));
      Field member = scopes.resolve(items.get(i).expression());
      if (tested != null
          && member != null
          && Scopes.has(block.from(), member)
          && new KeyGroups(scopes, block).splitsBy(member)
          && (required
              || (filters
                  && Scopes.has(outer.from(), tested)
                  && isNeverNull(tested)
                  && isNeverNull(member)))) {
        link(member, tested);
      }
    }
  }

  private static boolean isNeverNull(Field field) {
    return !field.column().nullable() && !field.reference().outer();
  }

  private void link(Field follower, Field leader) {
    if (follower.splits()
        && !leader.keyOf().isEmpty()
        && liesAlike(Stream.concat(follower.keyOf().stream(), leader.keyOf().stream()).toList())) {
      follower.keyOf().forEach(each -> links.add(new Link(each, leader.keyOf())));
    }
  }

  /** Whether equal keys lie at the same position, and on the same server, in all their tables. */
  boolean liesAlike(List<From.Table> references) {
    ShardedTable first = table(references.get(0));
    return references.stream().skip(1).allMatch(each -> Colocation.liesAlike(first, table(each)));
  }

  private ShardedTable table(From.Table reference) {
    return requireNonNull(scopes.mapped(reference));
  }
}
