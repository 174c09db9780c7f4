package io.quire.router.broadcast;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LayoutDigest;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.config.Database;
import io.quire.router.metadata.MetadataTable;

/**
 * A broadcast table's record in home, as its writers lock it until they commit. Its layout digest
 * also turns away a gateway that knows another definition of the table, or other copies.
 */
public final class WriteGate {
  private WriteGate() {}

  /** SQL that gives a row if the table may be written as it is known here. Add a locking clause. */
  public static String sql(ShardedTable table, String selectList) {
    Database home = table.parts().get(0).table().database();
    return "SELECT %s FROM %s.%s WHERE table_name = %s AND state = '%s' AND layout = '%s'"
        .formatted(
            selectList,
            SqlBuilder.quoted(home.name()),
            MetadataTable.TABLES,
            SqlBuilder.literal(table.name()),
            TableRegistry.State.READY,
            LayoutDigest.of(table));
  }
}
