package io.quire.router.upkeep;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.placement.Placement;
import io.quire.router.schema.Column;
import java.util.List;
import java.util.UUID;
import static java.nio.charset.StandardCharsets.UTF_8;
/** The digest that home's record of a table holds. It is a stored format. */
final class LayoutDigest {
  private LayoutDigest() {}

  /** A digest of all that decides where the table's rows are looked for. */
  static String of(ShardedTable table) {
    if (table.isBroadcast()) {
      return table.change() == null ? broadcastLayout(table) : "";
    }
    Placement placement = table.placement();
    Column key = placement == null ? null : placement.keyType().column();
    String layout =
        List.of(
                table.rule().method(),
                key == null ? "" : key.name() + " " + key.definition(),
                table.rule().bounds(),
                table.parts().stream().map(part -> part + "=" + part.sql()).toList())
            .toString();
    return UUID.nameUUIDFromBytes(layout.getBytes(UTF_8)).toString();
  }

  /** All that a writer relies on to keep the copies identical. */
  private static String broadcastLayout(ShardedTable table) {
    String layout =
        List.of(
                table.schema().columns().stream()
                    .map(column -> column.name() + " " + column.definition() + " " + column.extra())
                    .toList(),
                table.unsteadyDefaults(),
                table.parts().stream().map(part -> part + "=" + part.sql()).toList())
            .toString();
    return UUID.nameUUIDFromBytes(layout.getBytes(UTF_8)).toString();
  }
}
