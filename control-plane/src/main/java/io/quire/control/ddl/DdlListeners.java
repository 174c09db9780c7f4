package io.quire.control.ddl;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnections;
import java.util.List;

/** Tells several listeners, in their order. */
public record DdlListeners(List<DdlListener> all) implements DdlListener {
  @Override
  public void created(ShardedTable table, AdminConnections connections) {
    all.forEach(each -> each.created(table, connections));
  }

  @Override
  public void emptying(List<PhysicalTable> tables, AdminConnections connections) {
    all.forEach(each -> each.emptying(tables, connections));
  }

  @Override
  public void resumed(ShardedTable table, AdminConnections connections) {
    all.forEach(each -> each.resumed(table, connections));
  }

  @Override
  public boolean counts(PhysicalTable table, AdminConnections connections) {
    return all.stream().anyMatch(each -> each.counts(table, connections));
  }

  @Override
  public void altering(
      PhysicalTable table,
      List<String> columns,
      boolean removesRows,
      AdminConnections connections) {
    all.forEach(each -> each.altering(table, columns, removesRows, connections));
  }

  @Override
  public void rebuilt(PhysicalTable table, AdminConnections connections) {
    all.forEach(each -> each.rebuilt(table, connections));
  }

  @Override
  public void altered(ShardedTable table, AdminConnections connections) {
    all.forEach(each -> each.altered(table, connections));
  }

  @Override
  public void dropped(List<PhysicalTable> tables, AdminConnections connections) {
    all.forEach(each -> each.dropped(tables, connections));
  }
}
