package io.quire.control.job;

import static io.quire.router.metadata.MetadataTable.JOBS;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.vertx.core.json.JsonObject;
import java.util.Optional;

/** Home's table of jobs. Its layout is a stored format. Calls block. */
public final class JobRecords {
  private static final int LONGEST_ERROR = 1000;

  private final MetadataStore store;

  public JobRecords(AdminConnection home) {
    this.store = new MetadataStore(home);
  }

  public Optional<JobRecord> find(String table, String kind) {
    return first(where(table, kind));
  }

  /** The job that last began on a table, unless it has failed. */
  Optional<JobRecord> latest(String table) {
    return first(JOBS.where(table) + " AND last_error = '' ORDER BY started_at DESC");
  }

  /** For a table that is gone. */
  public void removeAll(String table) {
    store.remove(JOBS, table);
  }

  void write(JobRecord job) {
    store.write(
        JOBS,
        "REPLACE INTO %s (table_name, kind, format_version, description, started_at, steps_done, steps, checkpoint, last_error) VALUES (%s, %s, %s, %s, UTC_TIMESTAMP(3), %s, %s, %s, '')"
            .formatted(
                JOBS,
                SqlBuilder.literal(job.table()),
                SqlBuilder.literal(job.kind()),
                JOBS.format(),
                SqlBuilder.literal(job.description()),
                job.stepsDone(),
                job.steps(),
                SqlBuilder.literal(job.checkpoint().encode())));
  }

  void countStep(JobRecord job) {
    update(job, "steps_done = steps_done + 1");
  }

  void noteError(JobRecord job, String error) {
    update(job, "last_error = LEFT(" + SqlBuilder.literal(error) + ", " + LONGEST_ERROR + ")");
  }

  void remove(JobRecord job) {
    store.connection().execute("DELETE FROM " + JOBS + where(job.table(), job.kind()));
  }

  private void update(JobRecord job, String assignment) {
    store
        .connection()
        .execute("UPDATE " + JOBS + " SET " + assignment + where(job.table(), job.kind()));
  }

  private Optional<JobRecord> first(String clauses) {
    return store
        .read(JOBS, "table_name, kind, description, steps_done, steps, checkpoint", clauses)
        .stream()
        .findFirst()
        .map(
            row ->
                new JobRecord(
                    row.text(0),
                    row.text(1),
                    row.text(2),
                    (int) row.number(3),
                    (int) row.number(4),
                    new JsonObject(row.text(5))));
  }

  private static String where(String table, String kind) {
    return JOBS.where(table) + " AND kind = " + SqlBuilder.literal(kind);
  }
}
