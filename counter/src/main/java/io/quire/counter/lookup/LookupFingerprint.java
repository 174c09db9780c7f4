package io.quire.counter.lookup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.counter.store.TriggerList;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.TableCreateTimes;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * How a physical table stood when its entries were built. While it is the same, the triggers have
 * seen every row since. Each part is a digest.
 *
 * @param layout of what the entries hold
 * @param triggers of the triggers' names, tables, text and times of creation
 * @param tables of when the table and that of its entries were last defined
 */
public record LookupFingerprint(String layout, String triggers, String tables) {
  /** A later format gets another number, so that no release uses an index that it misreads. */
  private static final int FORMAT = 1;

  /** What a server says of its tables and triggers at one time. */
  public record Definitions(TableCreateTimes createTimes, TriggerList triggers, String version) {
    /** The tables are physical ones of these logical ones, all on the connection's server. */
    public static Definitions read(
        AdminConnection server, Collection<String> logical, Collection<PhysicalTable> tables) {
      List<Database> databases = tables.stream().map(PhysicalTable::database).distinct().toList();
      List<String> names =
          Stream.concat(
                  tables.stream().map(PhysicalTable::name),
                  logical.stream().map(LookupLayout::entriesOf))
              .toList();
      return new Definitions(
          new Dictionary(server).createTimes(databases, names),
          TriggerList.ofLookups(server, databases),
          server.value("SELECT VERSION()"));
    }

    public LookupFingerprint of(PhysicalTable table, LookupLayout layout) {
      // Any version of the server may weigh text differently.
      String weights = layout.hasText() ? version : "";
      return new LookupFingerprint(
          digest(FORMAT + weights + new LookupTriggers("").createSql(layout)),
          triggersDigest(table),
          tablesDigest(table, layout.table()));
    }

    /** Differs whenever a fingerprint of the table would, for any layout. */
    public String stampOf(PhysicalTable table, String logical) {
      return version + triggersDigest(table) + tablesDigest(table, logical);
    }

    private String triggersDigest(PhysicalTable table) {
      return digest(triggers.stampOf(table));
    }

    String tablesDigest(PhysicalTable table, String logical) {
      return digest(
          createTimes.of(table.database(), table.name())
              + "/"
              + createTimes.of(table.database(), LookupLayout.entriesOf(logical)));
    }
  }

  private static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
  }
}
