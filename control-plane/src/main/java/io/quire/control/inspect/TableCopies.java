package io.quire.control.inspect;

import static java.util.stream.Collectors.joining;

import io.quire.control.lease.JobLocks;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.NamedLock;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.ShownTable;
import java.util.ArrayList;
import java.util.List;

/**
 * Empty copies of some tables in home, on which InnoDB has the foreign keys that the real tables
 * lack. There is one set at a time, since the keys' names are unique in a database. Calls block.
 */
public final class TableCopies implements AutoCloseable {
  private static final NamedLock LOCK = NamedLock.inDatabase(CopyNames.PREFIX);

  private final AdminConnection home;
  private final CopyNames names;
  private final NamedLock.Held lock;

  public TableCopies(AdminConnection home, CopyNames names) {
    this.home = home;
    this.names = names;
    this.lock =
        LOCK.acquire(
            home,
            JobLocks.WAIT_SECONDS,
            () -> Errors.busy("Another change of foreign keys is being tried"));
    // A copy may refer to one that comes later, and its key has been judged before.
    home.execute("SET foreign_key_checks = 0 /*!80400 , restrict_fk_on_non_standard_key = OFF */");
    dropAll();
  }

  /** Drops any that a crash has left. */
  public static void clear(AdminConnection home) {
    if (!new Dictionary(home).tablesStartingWith(CopyNames.PREFIX).isEmpty()) {
      new TableCopies(home, new CopyNames()).close();
    }
  }

  /** Gives the copy these keys in place of its own, and gives the names of its checks. */
  public List<String> copy(String table, List<ForeignKey> keys) {
    ShownTable shown = ShownTable.of(new Dictionary(home).definition(table));
    List<String> elements = new ArrayList<>(shown.columnsAndIndexes());
    for (ForeignKey key : keys) {
      if (!key.keptByGateway()) {
        names.reserve(key.name());
      }
      elements.add(
          key.renamed(names.constraint(table, key.name()), table, names.table(key.parent()))
              .definition());
    }
    shown
        .checks()
        .forEach(
            (name, check) -> {
              names.reserve(name);
              elements.add(
                  "CONSTRAINT " + SqlBuilder.quoted(names.constraint(table, name)) + " " + check);
            });
    home.execute(
        "CREATE TABLE %s (%s) %s"
            .formatted(
                SqlBuilder.quoted(names.table(table)),
                String.join(", ", elements),
                shown.options()));
    return List.copyOf(shown.checks().keySet());
  }

  /** The keys that the copies have now, under the real names. */
  public List<ForeignKey> keys() {
    return new Dictionary(home)
        .foreignKeyDefinitions().stream()
            .filter(key -> key.child().startsWith(CopyNames.PREFIX))
            .map(
                key ->
                    key.renamed(
                        names.restore(key.name()),
                        names.restore(key.child()),
                        names.restore(key.parent())))
            .toList();
  }

  @Override
  public void close() {
    try (lock) {
      dropAll();
      home.execute("SET foreign_key_checks = 1");
    }
  }

  private void dropAll() {
    List<String> copies = new Dictionary(home).tablesStartingWith(CopyNames.PREFIX);
    if (!copies.isEmpty()) {
      home.execute(
          copies.stream()
              .map(SqlBuilder::quoted)
              .collect(joining(", ", "DROP TABLE IF EXISTS ", "")));
    }
  }
}
