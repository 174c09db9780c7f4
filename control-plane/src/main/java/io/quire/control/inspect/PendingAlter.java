package io.quire.control.inspect;

import static io.quire.router.metadata.MetadataTable.CHANGES;

import io.quire.control.job.JobRecord;
import io.quire.control.job.JobRecords;
import io.quire.control.job.RunningJob;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An ALTER that has begun and not ended: the checkpoint of its job, and so a stored format.
 *
 * @param counted whether the table had counters, which it may have lost on the way
 * @param fingerprintsBefore digests, by the map's name for each physical table and for the stub
 */
public record PendingAlter(
    String statement, String digest, boolean counted, Map<String, String> fingerprintsBefore) {
  private static final String KIND = "ALTER";

  public static @Nullable PendingAlter read(AdminConnection home, String table) {
    return new JobRecords(home)
        .find(table, KIND)
        .map(PendingAlter::of)
        .orElseGet(() -> ofEarlierRelease(home, table));
  }

  /** Records it as this job's work, in place of any earlier record. */
  public void record(RunningJob job, AdminConnection home, String table, int steps) {
    JsonObject checkpoint =
        JsonObject.of(
            "digest",
            digest,
            "counted",
            counted,
            "before",
            new JsonObject(new HashMap<>(fingerprintsBefore)));
    job.record(new JobRecord(table, KIND, statement, 0, steps, checkpoint));
    new MetadataStore(home).remove(CHANGES, table);
  }

  private static PendingAlter of(JobRecord job) {
    JsonObject checkpoint = job.checkpoint();
    Map<String, String> before = new HashMap<>();
    checkpoint
        .getJsonObject("before")
        .forEach(each -> before.put(each.getKey(), (String) each.getValue()));
    return new PendingAlter(
        job.description(),
        checkpoint.getString("digest"),
        checkpoint.getBoolean("counted"),
        before);
  }

  private static @Nullable PendingAlter ofEarlierRelease(AdminConnection home, String table) {
    List<AdminConnection.Row> rows =
        new MetadataStore(home)
            .read(
                CHANGES,
                "statement, statement_digest, counted, target, shape_before",
                CHANGES.where(table));
    if (rows.isEmpty()) {
      return null;
    }
    AdminConnection.Row first = rows.get(0);
    Map<String, String> before = new HashMap<>();
    rows.forEach(row -> before.put(row.text(3), row.text(4)));
    return new PendingAlter(first.text(0), first.text(1), first.number(2) != 0, before);
  }
}
