package io.quire.control.ddl;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.Alteration.Role;
import io.quire.control.ddl.Alteration.Target;
import io.quire.control.inspect.CommonSchema;
import io.quire.control.inspect.OriginMark;
import io.quire.control.inspect.PendingAlter;
import io.quire.control.inspect.SchemaFingerprint;
import io.quire.control.inspect.StubTables;
import io.quire.control.inspect.TableReader;
import io.quire.control.job.RunningJob;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.router.catalog.CheckNames;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.TableSchema;
import io.quire.router.sequence.Sequences;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The steps of one ALTER TABLE on a sharded table: try it on a copy, record every table's
 * fingerprint in home, alter the physical tables in turn and the stub last, and remove the record.
 * A broadcast table has no stub, and home's copy goes first, since only home has tables that refer
 * to it.
 *
 * <p>A table whose fingerprint differs from the record has been altered. So a change that stopped
 * is finished by sending it to the others, and undone by a statement that gives these their old
 * fingerprint.
 */
public final class AlterTableRunner {
  private static final int LOCK_SECONDS = 60;

  /** With these the statement may yet work: lock timeout, deadlock, killed, unreachable, lost. */
  private static final int[] TRANSIENT = {1205, 1213, 1317, 1429, 1430};

  private final ShardMap map;
  private final AdminConnections connections;
  private final DdlListener listener;
  private final Sequences sequences;
  private final TableRule rule;
  private final Alteration alteration;
  private final Alteration.Sender sender;
  private final TableReader reader;
  private final RunningJob job;
  private final PhysicalTable stub;

  /** As they were when this statement began: the physical tables in order, and then the stub. */
  private final Map<PhysicalTable, SchemaFingerprint> fingerprints = new LinkedHashMap<>();

  private boolean adopted;
  private int sent;

  /** The tables that the statement is for, and the fingerprint that it gives the first of them. */
  private record Plan(
      List<PhysicalTable> tables, SchemaFingerprint before, SchemaFingerprint after) {}

  AlterTableRunner(
      ShardMap map,
      RunningJob job,
      DdlListener listener,
      Sequences sequences,
      TableRule rule,
      Alteration alteration,
      Alteration.Sender sender) {
    this.map = map;
    this.job = job;
    this.connections = job.connections();
    this.listener = listener;
    this.sequences = sequences;
    this.rule = rule;
    this.alteration = alteration;
    this.sender = sender;
    this.reader = new TableReader(map, connections);

    this.stub = new PhysicalTable(map.home(), rule.name());
  }

  /** The findings say how the table and its unions are to be served until this ends. */
  void run(Consumer<List<TableStatus>> serve) {
    readTables();
    PendingAlter stopped = PendingAlter.read(connections.to(map.home()), rule.name());
    boolean resumes = stopped != null && !altered(stopped).isEmpty();
    if (!resumes) {
      // Tables that someone has made unlike behind the gateway would stay so.
      reader.describe(rule, reader.existing(rule), adopted);
    }
    if (rule.isBroadcast()) {
      new TableRegistry(connections.to(map.home())).closeGate(rule.name());
    }
    // Statements that were planned with a bare star get the time of the dry run to end.
    ShardedTable table = transitional(List.of());
    serve.accept(List.of(new TableStatus(rule, table, null, false)));
    AlterationGuard guard = new AlterationGuard(map, connections, table);
    Plan plan = stopped != null && resumes ? resumed(stopped) : dryRun(all());
    TableSchema after = plan.after.schema();
    guard.requireNamesKept(alteration, after);
    if (!resumes) {
      guard.requireSafe(after);
    }
    // Until a stopped change has reached the stub, writes keep only the keys that it has.
    SchemaFingerprint kept = resumes && !rule.isBroadcast() ? fingerprint(stub) : plan.before;
    NewUniqueKeys newKeys = new NewUniqueKeys(table, alteration, kept, plan.after);
    serve.accept(findings(after, !newKeys.keys().isEmpty()));
    if (!resumes) {
      guard.requireNoRowsToNumber(alteration, after);
    }
    newKeys.requireDistinct(partsAsTheyAre(table), sender, map, connections);
    PendingAlter pending = stopped != null && resumes ? stopped : pending(stopped);
    pending.record(job, connections.to(map.home()), rule.name(), plan.tables.size());
    try {
      boolean strict = guard.touchesKey(plan.before.schema(), after);
      for (PhysicalTable each : plan.tables) {
        alter(each, plan, strict);
        job.stepDone();
      }
      finish(pending, table);
    } catch (SqlError failure) {
      throw !resumes && withdraw(pending, table)
          ? failure
          : TableErrors.stoppedHalfWay(failure, rule.name());
    }
  }

  private void readTables() {
    TableRegistry.Entry entry =
        new TableRegistry(connections.to(map.home())).read().get(rule.name());
    if (entry != null && entry.state() != TableRegistry.State.READY) {
      throw Errors.tableUnavailable(rule.name(), entry.state() + " TABLE stopped half way.");
    }
    adopted = entry == null ? OriginMark.isAbsent(rule, connections) : entry.adopted();
    fingerprints.putAll(readFingerprints(all()));
  }

  private Map<PhysicalTable, SchemaFingerprint> readFingerprints(List<PhysicalTable> tables) {
    for (PhysicalTable table : tables) {
      String free = Alteration.lockOf(table).awaitFreeSql(LOCK_SECONDS);
      if (!connections.to(table.database()).value("SELECT " + free).equals("1")) {
        throw Errors.busy("An earlier ALTER TABLE is still at work on " + table);
      }
    }
    Map<PhysicalTable, TableSchema> schemas = Dictionary.schemas(tables, connections);
    if (schemas.size() < tables.size()) {
      throw Errors.noSuchTable(map.home().name(), rule.name());
    }
    Map<PhysicalTable, SchemaFingerprint> found = new LinkedHashMap<>();
    schemas.forEach(
        (table, schema) ->
            found.put(
                table,
                SchemaFingerprint.read(
                    connections.to(table.database()),
                    new CheckNames(rule.name(), table.name()),
                    schema)));
    return found;
  }

  private Plan dryRun(List<PhysicalTable> tables) {
    SchemaFingerprint before = fingerprint(tables.get(0));
    return new Plan(tables, before, DdlDryRun.of(rule, tables.get(0), before, sender, connections));
  }

  /** Finds out whether the statement finishes or undoes the one that stopped. */
  private Plan resumed(PendingAlter stopped) {
    List<PhysicalTable> done = altered(stopped);
    List<PhysicalTable> left = all().stream().filter(table -> !done.contains(table)).toList();
    SchemaFingerprint reached = fingerprint(done.get(0));
    if (stopped.digest().equals(alteration.digest())) {
      return left.isEmpty() || left.equals(List.of(stub))
          ? new Plan(left, reached, reached)
          : dryRun(left);
    }
    Plan back = dryRunOrNull(done);
    if (back != null && back.after.digest().equals(before(stopped, done.get(0)))) {
      return back;
    }
    Plan forth = left.isEmpty() ? null : dryRunOrNull(left);
    if (forth != null && forth.after.digest().equals(reached.digest())) {
      return forth;
    }
    throw TableErrors.otherChangePending(rule.name(), stopped.statement());
  }

  private @Nullable Plan dryRunOrNull(List<PhysicalTable> tables) {
    try {
      return dryRun(tables);
    } catch (SqlError refusal) {
      if (SqlError.is(refusal, TRANSIENT) || refusal.code() == SqlError.SYNTAX) {
        throw refusal;
      }
      return null;
    }
  }

  private PendingAlter pending(@Nullable PendingAlter superseded) {
    Map<String, String> digests = new HashMap<>();
    fingerprints.forEach(
        (table, fingerprint) -> digests.put(table.toString(), fingerprint.digest()));
    boolean counted =
        (superseded != null && superseded.counted())
            || rule.physical().stream().anyMatch(table -> listener.counts(table, connections));
    return new PendingAlter(alteration.text(), alteration.digest(), counted, digests);
  }

  private void alter(PhysicalTable table, Plan plan, boolean strict) {
    if (table.equals(stub) && !rule.isBroadcast()) {
      alterStub();
      return;
    }
    // A column that is dropped or renamed may give its name and definition to another.
    List<String> disturbed =
        Stream.concat(
                plan.before.disturbedIn(plan.after).stream(),
                alteration.retiredColumns().keySet().stream())
            .toList();
    listener.altering(table, disturbed, alteration.removesRows(), connections);
    sender.send(new Target(Role.PHYSICAL, table, fingerprint(table).checks().keySet(), strict));
    sent++;
    listener.rebuilt(table, connections);
  }

  /** An adopted table's stub lacks its constraints and partitions, and so may refuse. */
  private void alterStub() {
    try {
      sender.send(new Target(Role.STUB, stub, fingerprint(stub).checks().keySet(), false));
    } catch (SqlError refusal) {
      if (SqlError.is(refusal, TRANSIENT)) {
        throw refusal;
      }
      StubTables stubs = new StubTables(map, connections);
      ShardedTable table = reader.describe(rule, reader.existing(rule), adopted);
      if (!stubs.matches(table, fingerprint(stub).schema())) {
        stubs.replace(table);
      }
    }
  }

  private void finish(PendingAlter pending, ShardedTable old) {
    ShardedTable table = reader.describe(rule, reader.existing(rule), adopted);
    if (table.isBroadcast()) {
      sender.resync(table);
    }
    if (pending.counted()) {
      listener.altered(table, connections);
    }
    if (table.globalId() != null
        && (alteration.setsNextId() || !Objects.equals(table.globalId(), old.globalId()))) {
      sequences.restart(rule, connections);
    }
    job.end();
  }

  /** Takes the record back if the statement has changed nothing, and says whether it did. */
  private boolean withdraw(PendingAlter pending, ShardedTable old) {
    PhysicalTable first = rule.physical().get(0);
    try {
      if (sent > 0
          || !requireNonNull(readFingerprints(List.of(first)).get(first))
              .digest()
              .equals(fingerprint(first).digest())) {
        return false;
      }
      if (pending.counted()) {
        listener.altered(old, connections);
      }
      job.end();
      return true;
    } catch (SqlError unknown) {
      return false;
    }
  }

  private ShardedTable transitional(List<TableSchema> coming) {
    List<TableSchema> schemas = new ArrayList<>(coming);
    rule.physical().forEach(table -> schemas.add(fingerprint(table).schema()));
    return reader.describeChanging(
        rule, fingerprint(stub).schema(), schemas, adopted, alteration.text());
  }

  private List<TableShard> partsAsTheyAre(ShardedTable table) {
    return table.parts().stream()
        .map(
            part ->
                new TableShard(
                    part.position(), part.table(), fingerprint(part.table()).schema(), Map.of()))
        .toList();
  }

  private List<TableStatus> findings(TableSchema coming, boolean pausesWrites) {
    ShardedTable table = transitional(List.of(coming));
    List<TableStatus> findings = new ArrayList<>();
    findings.add(
        new TableStatus(rule, pausesWrites ? table.withWritesPaused() : table, null, false));
    for (TableRule union : map.sharing(rule)) {
      if (union.method() == TableRule.Method.UNION) {
        findings.add(unionOver(table, union, reader));
      }
    }
    return findings;
  }

  /** A union converts its tables' values by their types, so it must know them. */
  public static TableStatus unionOver(ShardedTable table, TableRule union, TableReader reader) {
    TableRule rule = table.rule();
    Map<PhysicalTable, TableSchema> found = reader.existing(union);
    if (found.size() < union.physical().size()) {
      return new TableStatus(union, null, null, false);
    }
    rule.physical().forEach(physical -> found.replace(physical, table.schema()));
    String obstacle = "a column of " + rule.name() + " is being changed. Try again afterwards.";
    boolean unsettled =
        table.schema().columns().stream()
            .filter(CommonSchema::isUnsettled)
            .anyMatch(
                column -> found.values().stream().allMatch(s -> s.column(column.name()) != null));
    try {
      return unsettled
          ? new TableStatus(union, null, obstacle, false)
          : new TableStatus(union, reader.describe(union, found, true), null, false);
    } catch (MapException unfit) {
      return new TableStatus(union, null, obstacle, false);
    }
  }

  private List<PhysicalTable> altered(PendingAlter pending) {
    return all().stream()
        .filter(table -> !fingerprint(table).digest().equals(before(pending, table)))
        .toList();
  }

  private String before(PendingAlter pending, PhysicalTable table) {
    String digest = pending.fingerprintsBefore().get(table.toString());
    if (digest == null) {
      throw Errors.tableUnavailable(
          rule.name(), "the map has changed since an ALTER TABLE stopped. Put the old map back.");
    }
    return digest;
  }

  private SchemaFingerprint fingerprint(PhysicalTable table) {
    return requireNonNull(fingerprints.get(table));
  }

  private List<PhysicalTable> all() {
    List<PhysicalTable> tables = new ArrayList<>(rule.physical());
    if (!rule.isBroadcast()) {
      tables.add(stub);
    }
    return tables;
  }
}
