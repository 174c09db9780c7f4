package io.quire.control.inspect;

import io.quire.control.job.JobRecord;
import io.quire.control.job.JobRecords;
import io.quire.control.job.RunningJob;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;

/**
 * A CREATE or DROP TRIGGER that has begun and not ended: the checkpoint of its job, and so a stored
 * format. The stub table gets a trigger first and loses it last, so without one there the record
 * means nothing.
 */
public record PendingTrigger(String statement, String trigger) {
  private static final String KIND = "TRIGGER";

  public static Optional<PendingTrigger> read(AdminConnection home, String table) {
    return new JobRecords(home)
        .find(table, KIND)
        .map(job -> new PendingTrigger(job.description(), job.checkpoint().getString("trigger")))
        .filter(pending -> !new Dictionary(home).triggersNamed(List.of(pending.trigger)).isEmpty());
  }

  public void record(RunningJob job, TableRule rule) {
    job.record(
        new JobRecord(
            rule.name(),
            KIND,
            statement,
            0,
            rule.physical().size(),
            JsonObject.of("trigger", trigger)));
  }
}
