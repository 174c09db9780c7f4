package io.quire.counter.verify;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Probes of partitioned tables. Truncating a partition shows only to a reader of that partition.
 * Exchanging one raises no error at all, but on MariaDB one snapshot then gives two first keys.
 */
final class PartitionProbes {
  private PartitionProbes() {}

  static Map<PhysicalTable, Probe> of(
      AdminConnection server, List<TableShard> partitioned, boolean mariaDb) {
    Map<PhysicalTable, Probe> probes = new HashMap<>();
    if (!mariaDb || partitioned.isEmpty()) {
      partitioned.forEach(part -> probes.put(part.table(), new Probe.Prepared()));
      return probes;
    }
    Map<List<String>, List<Dictionary.Partition>> partitions =
        new Dictionary(server)
                .partitions(
                    partitioned.stream().map(part -> part.table().database()).toList(),
                    partitioned.stream().map(part -> part.table().name()).toList())
                .stream()
                .collect(Collectors.groupingBy(each -> key(each.database(), each.table())));
    for (TableShard part : partitioned) {
      PhysicalTable table = part.table();
      probes.put(
          table,
          new Probe.FirstKeys(
              partitions
                  .getOrDefault(key(table.database().name(), table.name()), List.of())
                  .stream()
                  .map(partition -> firstKey(part, partition.name()))
                  .toList()));
    }
    return probes;
  }

  private static List<String> key(String database, String table) {
    return List.of(database.toLowerCase(Locale.ROOT), table.toLowerCase(Locale.ROOT));
  }

  private static String firstKey(TableShard part, String partition) {
    List<String> key = part.schema().primaryKey().stream().map(SqlBuilder::quoted).toList();
    return "(SELECT CONCAT_WS(',', %s) FROM %s PARTITION (%s)%s LIMIT 1)"
        .formatted(
            key.isEmpty()
                ? "1"
                : key.stream().map(name -> "HEX(" + name + ")").collect(Collectors.joining(", ")),
            part.sql(),
            SqlBuilder.quoted(partition),
            key.isEmpty() ? "" : " ORDER BY " + String.join(", ", key));
  }
}
