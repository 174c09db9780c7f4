package io.quire.control.job;

import static java.util.Objects.requireNonNull;

import io.quire.control.lease.SchemaChangePublisher;
import io.quire.protocol.error.SqlError;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataTable;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a job works with while it has its tables' locks. Its record is written on the connection
 * that holds those locks, so a job that has lost them fails at its next step. Calls block.
 */
public final class RunningJob {
  private static final Logger LOG = LoggerFactory.getLogger(RunningJob.class);

  private final AdminConnections connections;
  private final JobRecords records;
  private final SchemaChangePublisher publisher;
  private @Nullable JobRecord record;

  RunningJob(AdminConnections connections, JobRecords records, SchemaChangePublisher publisher) {
    this.connections = connections;
    this.records = records;
    this.publisher = publisher;
  }

  /** They are this job's own, and close when it ends. */
  public AdminConnections connections() {
    return connections;
  }

  /** Gateways may start while the job runs. They serve its tables as its last notice says. */
  public SchemaChangePublisher publisher() {
    return publisher;
  }

  /** Must come before the first step that outlasts a crash. It replaces an earlier record. */
  public void record(JobRecord latest) {
    records.write(latest);
    record = latest;
  }

  public void stepDone() {
    records.countStep(requireNonNull(record));
  }

  /** Removes the record, once the work is complete or wholly undone. */
  public void end() {
    records.remove(requireNonNull(record));
    record = null;
  }

  /** The client may have left, so the reason is kept where an operator will look. */
  void failed(RuntimeException failure) {
    if (record == null) {
      return;
    }
    String reason = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    LOG.warn(
        "The {} job on {} stopped half way. {} in home says why.",
        record.kind(),
        record.table(),
        MetadataTable.JOBS);
    try {
      records.noteError(record, reason);
    } catch (SqlError unreachable) {
      LOG.debug("Home could not be told why", unreachable);
    }
  }
}
