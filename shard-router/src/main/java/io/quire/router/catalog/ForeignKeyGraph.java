package io.quire.router.catalog;

import static java.util.stream.Collectors.toSet;

import io.quire.router.schema.ForeignKey;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows a change of a table's rows along foreign keys, without looking at any row. */
public record ForeignKeyGraph(ForeignKeys keys) {
  /**
   * A kind of change of a table's rows.
   *
   * @param columns those that an update changes, in lower case; null for a delete
   */
  public record Change(String table, @Nullable Set<String> columns) {
    public static Change delete(String table) {
      return new Change(table, null);
    }

    public static Change update(String table, Collection<String> columns) {
      return new Change(
          table, columns.stream().map(name -> name.toLowerCase(Locale.ROOT)).collect(toSet()));
    }

    public boolean deletes() {
      return columns == null;
    }

    /** Whether any of these columns loses its value. */
    public boolean affects(List<String> names) {
      return columns == null
          || names.stream().anyMatch(name -> columns.contains(name.toLowerCase(Locale.ROOT)));
    }

    public ForeignKey.Action actionOf(ForeignKey key) {
      return deletes() ? key.onDelete() : key.onUpdate();
    }

    /** What it does to the children of a key. Null if they restrict it. */
    public @Nullable Change through(ForeignKey key) {
      ForeignKey.Action action = actionOf(key);
      if (!action.changesChildren()) {
        return null;
      }
      return deletes() && action == ForeignKey.Action.CASCADE
          ? delete(key.child())
          : update(key.child(), key.childColumns());
    }
  }

  /** A key that a change reaches, and the change of its parent by which it does. */
  private record Edge(ForeignKey key, Change ofParent) {}

  public static ForeignKeyGraph of(Catalog catalog) {
    return new ForeignKeyGraph(catalog.foreignKeys());
  }

  public boolean isSame(String table, String other) {
    return keys.fold(table).equals(keys.fold(other));
  }

  /** The keys of a child whose parents the gateway must check. */
  public List<ForeignKey> checkedKeys(String child) {
    return keys.ofChild(child).stream().filter(ForeignKey::keptByGateway).toList();
  }

  /** The keys, InnoDB's too, whose children a change leaves without their parent. */
  public List<ForeignKey> affectedKeys(Change change) {
    return keys.toParent(change.table()).stream()
        .filter(key -> change.affects(key.parentColumns()))
        .toList();
  }

  /** Whether the gateway must see a change of rows, as those of a child or of a parent. */
  public boolean concernsGateway(Change change) {
    return reachesGatewayKey(change)
        || (!change.deletes()
            && checkedKeys(change.table()).stream()
                .anyMatch(key -> change.affects(key.childColumns())));
  }

  /** Whether the gateway has work to do for the children of the changed rows, or for theirs. */
  public boolean reachesGatewayKey(Change change) {
    return edges(change).stream().anyMatch(this::isGatewayWork);
  }

  /** The same for one of its {@link #affectedKeys}. */
  public boolean reachesGatewayKey(Change change, ForeignKey key) {
    Change next = change.through(key);
    return isGatewayWork(new Edge(key, change)) || (next != null && reachesGatewayKey(next));
  }

  /** The changes of other rows that a change may cause, at any depth. */
  public List<Change> cascades(Change change) {
    return edges(change).stream()
        .map(edge -> edge.ofParent.through(edge.key))
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  /** Whether deleting rows of one table may change any of these columns in rows of another. */
  public boolean deleteMayChange(String deleted, String table, List<String> columns) {
    return cascades(Change.delete(deleted)).stream()
        .anyMatch(each -> !each.deletes() && isSame(each.table(), table) && each.affects(columns));
  }

  /** The tables that deletes and updates of a table's rows may change through its keys. */
  public Set<String> changedWith(String table) {
    return anyChange(table)
        .flatMap(change -> cascades(change).stream())
        .map(change -> keys.fold(change.table()))
        .collect(toSet());
  }

  /** The tables that writes of a table may read or change for the sake of keys. */
  public Set<String> usedWith(String table) {
    Stream<String> children =
        anyChange(table).flatMap(change -> reachedKeys(change).stream()).map(ForeignKey::child);
    Stream<String> parents =
        Stream.concat(Stream.of(table), changedWith(table).stream())
            .flatMap(child -> checkedKeys(child).stream())
            .map(ForeignKey::parent);
    return Stream.concat(children, parents).map(keys::fold).collect(toSet());
  }

  private Stream<Change> anyChange(String table) {
    List<String> referenced =
        keys.toParent(table).stream().flatMap(key -> key.parentColumns().stream()).toList();
    return Stream.of(Change.delete(table), Change.update(table, referenced));
  }

  /** The keys that a change may reach, at any depth. */
  public List<ForeignKey> reachedKeys(Change change) {
    return edges(change).stream().map(Edge::key).distinct().toList();
  }

  /**
   * Whether the outcome can depend on the order of the rows, since one row's change can remove what
   * restricts or cascades from another's. That takes a cycle, or a table that is reached by keys
   * with different actions.
   */
  public boolean dependsOnOrder(Change change) {
    Map<String, Set<ForeignKey.Action>> actions = new HashMap<>();
    for (Edge edge : edges(change)) {
      Change next = edge.ofParent.through(edge.key);
      String parent = edge.key.parent();
      if (isSame(edge.key.child(), parent)
          || (next != null
              && edges(next).stream().anyMatch(later -> isSame(later.key.child(), parent)))) {
        return true;
      }
      actions
          .computeIfAbsent(keys.fold(edge.key.child()), child -> new HashSet<>())
          .add(next == null ? ForeignKey.Action.RESTRICT : edge.ofParent.actionOf(edge.key));
    }
    return actions.values().stream().anyMatch(some -> some.size() > 1);
  }

  /** InnoDB's ON UPDATE CASCADE may give a value to a column that is in a gateway's key too. */
  private boolean isGatewayWork(Edge edge) {
    return edge.key.keptByGateway()
        || (!edge.ofParent.deletes()
            && edge.key.onUpdate() == ForeignKey.Action.CASCADE
            && checkedKeys(edge.key.child()).stream()
                .anyMatch(
                    other -> !Collections.disjoint(other.childColumns(), edge.key.childColumns())));
  }

  private List<Edge> edges(Change start) {
    List<Edge> edges = new ArrayList<>();
    Set<Change> seen = new HashSet<>(List.of(start));
    Deque<Change> unfollowed = new ArrayDeque<>(seen);
    while (!unfollowed.isEmpty()) {
      Change change = unfollowed.remove();
      for (ForeignKey key : affectedKeys(change)) {
        edges.add(new Edge(key, change));
        Change next = change.through(key);
        if (next != null && seen.add(next)) {
          unfollowed.add(next);
        }
      }
    }
    return edges;
  }
}
