package io.quire.pager;

import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sorted lists in place of physical tables. It counts the rounds of probing. */
final class ListTables implements SortedTables<Integer> {
  private final List<List<Integer>> lists;
  private int probes;

  ListTables(List<List<Integer>> lists) {
    this.lists = lists;
  }

  ListTables slice(int from, int to) {
    return new ListTables(lists.subList(from, to));
  }

  int rounds() {
    return probes / lists.size();
  }

  @Override
  public int size() {
    return lists.size();
  }

  @Override
  public int compare(Integer left, Integer right) {
    return left.compareTo(right);
  }

  @Override
  public boolean isUnique(int table) {
    return Set.copyOf(lists.get(table)).size() == lists.get(table).size();
  }

  @Override
  public Future<List<Integer>> keys(int table, @Nullable Integer from, long skip, long count) {
    probes += skip > 0 ? 1 : 0;
    return Future.succeededFuture(from(table, from).skip(skip).limit(count).toList());
  }

  @Override
  public Future<Long> count(int table, @Nullable Integer from, Integer before) {
    return Future.succeededFuture(from(table, from).filter(key -> key < before).count());
  }

  Stream<Integer> from(int table, @Nullable Integer from) {
    return lists.get(table).stream().filter(key -> from == null || key >= from);
  }
}
