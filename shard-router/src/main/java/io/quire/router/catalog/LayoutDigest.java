package io.quire.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.schema.Column;
import io.quire.router.sharding.Placement;
import java.util.List;
import java.util.UUID;

/** The digest that home's record of a table holds. It is a stored format. */
public final class LayoutDigest {
  private LayoutDigest() {}

  /** A digest of all that decides where the table's rows are looked for. */
  public static String of(ShardedTable table) {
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
