package io.quire.control.ddl;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.NamedLock;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A client's ALTER TABLE, CREATE INDEX or DROP INDEX.
 *
 * @param text its start, for messages
 * @param digest the same for the same statement, however it is spaced or quoted
 * @param retiredColumns by lower-case name those that it drops, to the empty string, or renames
 * @param removesRows whether it may remove rows without firing triggers
 * @param setsNextId whether it has the option AUTO_INCREMENT
 */
public record Alteration(
    String text,
    String digest,
    Map<String, String> retiredColumns,
    boolean removesRows,
    boolean setsNextId) {

  /** Sends the statement for one table, under the client's variables. Calls block. */
  public interface Sender {
    void send(Target target);

    /**
     * Gives a broadcast table's copies home's rows, since a change may fill each in its own way.
     */
    void resync(ShardedTable table);

    /** One of the client's variables, or null if it has the server's default. */
    @Nullable String variable(String name);
  }

  /** What a table is to the statement. */
  public enum Role {
    DRY_RUN,
    PHYSICAL,
    STUB
  }

  /**
   * One table to be altered.
   *
   * @param checks the names that its CHECK constraints have there
   * @param strict whether values must be refused rather than converted, whatever the client's mode
   */
  public record Target(Role role, PhysicalTable table, Set<String> checks, boolean strict) {}

  /**
   * The lock that the altering connection holds. A server goes on with a statement whose gateway
   * has died, and only this tells when it has ended.
   */
  public static NamedLock lockOf(PhysicalTable table) {
    return new NamedLock(
        "CONCAT('quire.alter.', LEFT(SHA2(%s, 224), 40))"
            .formatted(SqlBuilder.literal(table.database().name() + "/" + table.name())));
  }
}
