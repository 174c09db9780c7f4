package io.quire.pager;

import io.vertx.core.Future;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The tables of several queries with one order, numbered on from each query to the next. */
final class ChainedTables<K> implements SortedTables<K> {
  private record Member<K>(SortedTables<K> tables, int table) {}

  private final List<Member<K>> members;

  ChainedTables(List<? extends SortedTables<K>> arms) {
    this.members =
        arms.stream()
            .flatMap(arm -> IntStream.range(0, arm.size()).mapToObj(i -> new Member<K>(arm, i)))
            .toList();
  }

  @Override
  public int size() {
    return members.size();
  }

  @Override
  public int compare(K left, K right) {
    return members.get(0).tables.compare(left, right);
  }

  @Override
  public boolean isUnique(int table) {
    Member<K> member = members.get(table);
    return member.tables.isUnique(member.table);
  }

  @Override
  public Future<List<K>> keys(int table, @Nullable K from, long skip, long count) {
    Member<K> member = members.get(table);
    return member.tables.keys(member.table, from, skip, count);
  }

  @Override
  public Future<Long> count(int table, @Nullable K from, K before) {
    Member<K> member = members.get(table);
    return member.tables.count(member.table, from, before);
  }
}
