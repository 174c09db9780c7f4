package io.quire.counter.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.TableCreateTimes;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How a table and its triggers stood when it was counted. While both are as they were, the triggers
 * have seen every row since, TRUNCATE aside.
 *
 * @param tables a digest of when the table and the counter's own tables were last defined
 * @param triggers a digest of the triggers' names, tables, text and times of creation
 */
public record CounterFingerprint(String tables, String triggers) {
  public static CounterFingerprint of(
      PhysicalTable table, TableCreateTimes createTimes, TriggerList triggers) {
    return new CounterFingerprint(
        digest(
            withOwn(List.of(table)).stream()
                .map(name -> createTimes.of(table.database(), name))
                .collect(Collectors.joining("/"))),
        digest(triggers.stampOf(table)));
  }

  /** As the table stands now. It leaves out orphan triggers on other tables. */
  public static CounterFingerprint take(AdminConnection shard, PhysicalTable table) {
    return of(
        table,
        new Dictionary(shard).createTimes(List.of(table.database()), withOwn(List.of(table))),
        TriggerList.on(shard, table.name()));
  }

  /** The names of the tables that these tables' fingerprints cover. */
  public static List<String> withOwn(Collection<PhysicalTable> tables) {
    return tables.stream()
        .map(PhysicalTable::name)
        .flatMap(name -> Stream.concat(Stream.of(name), CounterDefinition.namesOf(name).stream()))
        .toList();
  }

  private static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
  }
}
