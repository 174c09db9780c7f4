package io.quire.control.foreignkey;

import static java.util.stream.Collectors.toSet;

import io.quire.control.ddl.DdlPrecheck;
import io.quire.control.lease.JobLocks;
import io.quire.protocol.error.DdlErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.Clauses;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyStore;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.ForeignKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The steps of one statement that touches a foreign key of the gateway's. It blocks, and is used
 * once.
 *
 * <p>A record counts only while its table exists. So a new table's keys are recorded before it is
 * made, and a dropped one's are removed afterwards, and no crash leaves a table without its keys.
 */
public final class ForeignKeyChange {
  private static final int LONGEST_NAME = 64;

  /** A column or index is missing, or is there already. */
  private static final int[] OUT_OF_STEP = {1054, 1060, 1061, 1072, 1091, 1176};

  private final DefinitionStatement statement;
  private final Ddl ddl;
  private final Catalog catalog;
  private final ForeignKeyRules rules;
  private final AdminConnections connections;
  private final AdminConnection home;
  private final DdlClient client;
  private final List<String> targets;

  private Set<String> existing = Set.of();

  /** As home has them, also for tables that do not exist. */
  private List<ForeignKey> recorded = List.of();

  /** Those of the existing tables when the statement began, InnoDB's included. */
  private List<ForeignKey> known = List.of();

  public ForeignKeyChange(
      DefinitionStatement statement,
      Catalog catalog,
      AdminConnections connections,
      DdlClient client) {
    this.statement = statement;
    this.ddl = statement.ddl();
    this.catalog = catalog;
    this.rules = new ForeignKeyRules(catalog);
    this.connections = connections;
    this.home = connections.to(catalog.map().home());
    this.client = client;
    this.targets = ddl.targets().stream().map(rules::recorded).toList();
  }

  /**
   * Throws what the gateway would refuse, and changes nothing. It takes no turn with other changes,
   * which may be waiting for the client's transaction.
   */
  public void validate() {
    read();
    boolean exists = existing.contains(targets.get(0));
    try {
      if (ddl instanceof Ddl.CreateTable ? !exists : ddl instanceof Ddl.AlterTable && exists) {
        trial();
      }
    } catch (SqlError failure) {
      if (failure.code() == SqlError.UNSUPPORTED) {
        throw failure;
      }
    }
  }

  public Ok run() {
    Map<String, NamedLock.Held> locks = new HashMap<>();
    try {
      do {
        read();
      } while (lockMore(locks));
      if (ddl instanceof Ddl.CreateTable) {
        return create();
      } else if (ddl instanceof Ddl.AlterTable alter) {
        return alter(alter);
      } else if (ddl instanceof Ddl.RenameTables) {
        return apply(statement, renamed(known));
      }
      return dropOrTruncate();
    } finally {
      locks.values().forEach(NamedLock.Held::close);
    }
  }

  private void read() {
    existing = tables();
    recorded = new ForeignKeyStore(home).read();
    known =
        Stream.concat(recorded.stream(), new Dictionary(home).foreignKeyDefinitions().stream())
            .filter(key -> existing.contains(key.child()) && !OwnNames.isOwn(key.child()))
            .toList();
  }

  private Set<String> tables() {
    return new Dictionary(home)
        .tablesIn(home.database().name()).stream()
            .map(
                name ->
                    catalog.isMapped(name) ? catalog.rule(name).name() : catalog.facts().fold(name))
            .collect(toSet());
  }

  /** Locks the statement's tables and those at the other ends of their keys, if any is left. */
  private boolean lockMore(Map<String, NamedLock.Held> locks) {
    Set<String> wanted = new TreeSet<>(targets);
    ddl.newNames().forEach(table -> wanted.add(rules.recorded(table)));
    ddl.foreignKeys().forEach(key -> wanted.add(rules.recorded(key.parent())));
    recorded.stream()
        .filter(key -> targets.contains(key.child()) || targets.contains(key.parent()))
        .forEach(key -> wanted.addAll(List.of(key.child(), key.parent())));
    wanted.removeAll(locks.keySet());
    for (String table : wanted) {
      locks.put(
          table,
          NamedLock.inDatabase("foreign keys of " + table)
              .acquire(
                  home,
                  JobLocks.WAIT_SECONDS,
                  () ->
                      Errors.busy(
                          "Another statement is changing "
                              + table
                              + " or a table that it shares a foreign key with")));
    }
    return !wanted.isEmpty();
  }

  private Ok create() {
    if (new Dictionary(home).has(targets.get(0))) {
      return client.run(ForeignKeyRules.withoutKeys(statement));
    }
    ForeignKeyTrial.Outcome outcome = trial();
    return apply(outcome.rest(), outcome.keys());
  }

  private Ok dropOrTruncate() {
    List<String> present = targets.stream().filter(existing::contains).toList();
    // Otherwise the statement fails for the table that is missing.
    boolean goesAhead =
        present.equals(targets) || (ddl instanceof Ddl.DropTables drop && drop.ifExists());
    if (client.checksKeys() && goesAhead) {
      rules.requireUnreferenced(
          ddl, present, known.stream().filter(ForeignKey::keptByGateway).toList());
    }
    return ddl instanceof Ddl.DropTables ? apply(statement, known) : client.run(statement);
  }

  private Ok alter(Ddl.AlterTable alter) {
    String table = targets.get(0);
    if (!existing.contains(table)) {
      throw Errors.noSuchTable(home.database().name(), alter.table().name());
    }
    List<ForeignKey> dropped = onlyDropped(alter);
    if (!dropped.isEmpty()) {
      // It needs no trial, and so also removes a key whose tables were changed behind the gateway.
      return apply(emptied(alter), known.stream().filter(key -> !dropped.contains(key)).toList());
    }
    ForeignKeyTrial.Outcome outcome;
    try {
      outcome = trial();
    } catch (SqlError refusal) {
      // The stub does not show what a change that stopped half way has done, and this may undo it.
      if (isHalfAltered(table)
          && SqlError.is(refusal, OUT_OF_STEP)
          && ForeignKeyRules.withoutKeys(statement).equals(statement)) {
        return client.run(statement);
      }
      throw refusal;
    }
    if (outcome.added().isEmpty() || !client.checksKeys()) {
      return apply(outcome.rest(), renamed(outcome.keys()));
    }
    return addChecked(alter, outcome);
  }

  /**
   * Writers go on meanwhile. So the rows are judged twice: first while a refusal still changes
   * nothing, and again once every writer keeps the key.
   */
  private Ok addChecked(Ddl.AlterTable alter, ForeignKeyTrial.Outcome outcome) {
    if (!ddl.newNames().isEmpty()) {
      throw Errors.unsupported("renaming a table and adding this foreign key at once");
    }
    String table = targets.get(0);
    List<String> columns = new Dictionary(home).columnNames(table);
    outcome.added().forEach(key -> orphans(key).before(alter, columns, outcome.columns()));
    Ok ok = apply(outcome.rest(), outcome.keys());
    try {
      DdlPrecheck writers = new DdlPrecheck(false, client.lockSeconds(), true);
      Stream.concat(Stream.of(table), outcome.added().stream().map(ForeignKey::parent))
          .distinct()
          .forEach(each -> writers.awaitTransactions(each, catalog, connections));
      outcome.added().forEach(key -> orphans(key).now());
      // MySQL copies the table to check it, and says so.
      return altered(
          client.number("SELECT COUNT(*) FROM " + SqlBuilder.quoted(table) + " LIMIT 1"),
          ok.warnings());
    } catch (RuntimeException failure) {
      record(
          outcome.keys().stream().filter(key -> !outcome.added().contains(key)).toList(),
          table::equals);
      client.announce();
      throw failure;
    }
  }

  /** Runs the statement for the real tables, and records the keys that it leaves. */
  private Ok apply(DefinitionStatement rest, List<ForeignKey> keys) {
    requireDistinctNames(keys);
    record(keys, child -> !existing.contains(child));
    List<String> columns = alteredColumns();
    List<ForeignKey> left = known;
    try {
      Ok ok =
          rest.ddl() instanceof Ddl.AlterTable alter && alter.actions().isEmpty()
              ? altered(0, 0)
              : client.run(rest);
      left = keys;
      return ok;
    } catch (SqlError failure) {
      // An ALTER can fail after it has been done. Old keys must then follow their columns.
      if (ddl.newNames().isEmpty() && !columns.equals(alteredColumns())) {
        Set<String> old = known.stream().map(ForeignKey::name).collect(toSet());
        left = keys.stream().filter(key -> old.contains(key.name())).toList();
      }
      throw failure;
    } finally {
      Set<String> present = tables();
      // A table that is there although its statement failed keeps what was recorded for it.
      Stream<ForeignKey> early = keys.stream().filter(key -> !existing.contains(key.child()));
      record(
          Stream.concat(left.stream(), early)
              .distinct()
              .filter(key -> present.contains(key.child()))
              .toList(),
          child -> true);
      client.announce();
    }
  }

  private List<String> alteredColumns() {
    return ddl instanceof Ddl.AlterTable
        ? new Dictionary(home).columnNames(targets.get(0))
        : List.of();
  }

  /** Writes the records that differ, among those of the tables that this statement has locked. */
  private void record(List<ForeignKey> keys, Predicate<String> among) {
    Set<String> named = new HashSet<>(targets);
    ddl.newNames().forEach(table -> named.add(rules.recorded(table)));
    Set<String> children = new HashSet<>(named);
    known.stream()
        .filter(key -> named.contains(key.parent()))
        .forEach(key -> children.add(key.child()));
    Map<String, List<ForeignKey>> changed = new HashMap<>();
    for (String child : children) {
      List<ForeignKey> own = keptOf(child, keys);
      if (among.test(child) && !own.equals(keptOf(child, recorded))) {
        changed.put(child, own);
      }
    }
    new ForeignKeyStore(home).write(changed);
    recorded =
        Stream.concat(
                recorded.stream().filter(key -> !changed.containsKey(key.child())),
                changed.values().stream().flatMap(List::stream))
            .toList();
  }

  private static List<ForeignKey> keptOf(String child, List<ForeignKey> keys) {
    return keys.stream().filter(key -> key.keptByGateway() && key.child().equals(child)).toList();
  }

  /** Keys follow their tables, and so do the names that were generated from a table's. */
  private List<ForeignKey> renamed(List<ForeignKey> before) {
    List<ForeignKey> keys = new ArrayList<>(before);
    Set<String> tables = new HashSet<>(existing);
    for (int i = 0; i < ddl.newNames().size(); i++) {
      String from = targets.get(Math.min(i, targets.size() - 1));
      String to = rules.recorded(ddl.newNames().get(i));
      if (!tables.remove(from) || !tables.add(to)) {
        // MySQL refuses the statement, or it renames a view.
        continue;
      }
      if (!from.equals(to)
          && keys.stream().anyMatch(key -> key.keptByGateway() && key.parent().equals(to))) {
        throw Errors.unsupported(
            "renaming a table to " + to + ", which a foreign key refers to",
            "Drop that key first.");
      }
      keys.replaceAll(key -> key.withTableRenamed(from, to));
    }
    return keys;
  }

  private static void requireDistinctNames(List<ForeignKey> keys) {
    Set<String> names = new HashSet<>();
    for (ForeignKey key : keys) {
      if (key.name().codePointCount(0, key.name().length()) > LONGEST_NAME) {
        throw DdlErrors.nameTooLong(key.name());
      }
      if (!names.add(key.name().toLowerCase(Locale.ROOT))) {
        throw DdlErrors.duplicateName(key.name());
      }
    }
  }

  /** The gateway's keys that the statement drops, or none if it does anything else. */
  private List<ForeignKey> onlyDropped(Ddl.AlterTable alter) {
    List<ForeignKey> dropped = new ArrayList<>();
    for (AlterAction action : alter.actions()) {
      Identifier name = action instanceof AlterAction.DropForeignKey drop ? drop.name() : null;
      keptOf(targets.get(0), known).stream()
          .filter(key -> name != null && key.name().equalsIgnoreCase(name.name()))
          .forEach(dropped::add);
    }
    return Set.copyOf(dropped).size() == alter.actions().size() ? dropped : List.of();
  }

  private DefinitionStatement emptied(Ddl.AlterTable alter) {
    Clauses clauses = new Clauses(statement.text());
    alter.actions().forEach(clauses::remove);
    return (DefinitionStatement) statement.rewritten(clauses.edited());
  }

  private boolean isHalfAltered(String name) {
    ShardedTable table = catalog.isMapped(name) ? catalog.find(catalog.rule(name)) : null;
    return table != null && table.change() != null;
  }

  private ForeignKeyTrial.Outcome trial() {
    return new ForeignKeyTrial(statement, rules, home, existing, known).run(client);
  }

  private OrphanCheck orphans(ForeignKey key) {
    return new OrphanCheck(key, home.database().name(), client);
  }

  private static Ok altered(long rows, int warnings) {
    return new Ok(
        rows, 0, 0, warnings, "Records: " + rows + "  Duplicates: 0  Warnings: " + warnings);
  }
}
