package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How the keys of tables that give few rows lead on to the other tables.
 *
 * @param driver the table of which only the first rows are read, if one is
 */
record LinkPaths(Binder binder, From.@Nullable Table driver) {
  /** The columns among whose values a table's must be, as far as they are worth following. */
  List<Source.Link> links(QueryBlock block, From.Table reference) {
    DynamicFilters filters = new DynamicFilters(binder);
    return Stream.concat(
            filters.of(block, reference).stream(),
            // Otherwise the subquery is as likely to be the smaller side.
            filters.toSought(block, reference).stream()
                .filter(link -> isStart(link.other().reference())))
        .toList();
  }

  /** The plain tables to gather, since a sharded one can only be narrowed by way of their rows. */
  Set<From.Table> plainOnTheWay() {
    Set<From.Table> direct = reached(this::isSharded);
    Set<From.Table> all =
        reached(
            table ->
                isSharded(table)
                    || !requireNonNull(binder.relation(table)).schema().primaryKey().isEmpty());
    all.removeAll(direct);
    return all.removeIf(this::isSharded) ? all : Set.of();
  }

  private Set<From.Table> reached(Predicate<From.Table> passable) {
    List<From.Table> tables =
        binder.blocks().stream()
            .flatMap(block -> block.from().tables().stream())
            .filter(table -> binder.relation(table) != null)
            .toList();
    Set<From.Table> reached = new HashSet<>();
    tables.stream().filter(this::isStart).forEach(reached::add);
    for (int before = 0; before < reached.size(); ) {
      before = reached.size();
      for (From.Table table : tables) {
        if (!reached.contains(table)
            && passable.test(table)
            && links(binder.blockOf(table), table).stream()
                .anyMatch(link -> reached.contains(link.other().reference()))) {
          reached.add(table);
        }
      }
    }
    return reached;
  }

  private boolean isStart(From.Table table) {
    return table.equals(driver) || (isSharded(table) && binder.isLookedUp(table));
  }

  private boolean isSharded(From.Table table) {
    return requireNonNull(binder.relation(table)).sharded() != null;
  }
}
