package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Placement;
import java.util.List;
import java.util.Set;

/** Refuses a write of a sharded table whose triggers would undo what the gateway has decided. */
public final class TriggerGuard {
  private TriggerGuard() {}

  public static void check(Modification write, ShardedTable table) {
    TableTriggers triggers = table.triggers();
    Placement placement = table.placement();
    if (triggers.unfinished() != null) {
      throw Errors.tableUnavailable(
          table.name(),
          "it takes no writes, since %s stopped half way. Send DROP TRIGGER."
              .formatted(triggers.unfinished()));
    }
    if (placement == null || triggers.all().isEmpty()) {
      return;
    }
    Set<Ddl.Trigger.Event> events = TableTriggers.eventsOf(write);
    triggers.requireNotSet(
        events, List.of(placement.keyType().column().name()), "the shard key of " + table.name());
    Column id = table.globalId();
    if (id != null) {
      triggers.requireNotSet(events, List.of(id.name()), "the generated id of " + table.name());
    }
  }
}
