package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.FilterConstants;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.backend.DdlProbe;
import io.quire.router.backend.Signature;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Remembers what home has said of queries and of its plain tables. An answer holds while the
 * catalog is the same and a {@link DdlProbe} shows that no DDL has touched its plain tables, which
 * anyone may alter at any time. Errors are not remembered.
 */
final class HomeAnswers {
  private static final int MOST_KEPT = 500;
  private static final int LONGEST_BYTES = 16 << 10;
  private static final int MOST_COLUMNS = 300;

  /**
   * A table has gone or a view no longer works. Home is then asked for the statement's own error.
   */
  private static final int[] UNUSABLE = {1142, 1146, 1356, 1449};

  /** Its time is by {@link System#nanoTime}, from before home was asked. */
  private record Answer<T>(T value, Catalog catalog, long askedAt) {}

  private record Query(Fragment masked, Map<String, String> variables) {}

  /** The time since which no DDL has touched some plain tables. */
  private record UnchangedSince(Set<String> names) implements Input<Long> {
    @Override
    public Future<Long> fetch(Execution execution) {
      List<PhysicalTable> tables =
          names.stream()
              .sorted()
              .map(name -> new PhysicalTable(execution.catalog().map().home(), name))
              .toList();
      DdlProbe.Target target = new DdlProbe.Target(tables, DdlProbe.Mode.READ, false);
      return execution
          .transactions()
          .onHome(execution.settings(), home -> home.plainUnchangedSince(target))
          .recover(
              failure ->
                  SqlError.is(failure, UNUSABLE)
                      ? Future.succeededFuture(System.nanoTime())
                      : Future.failedFuture(failure));
    }
  }

  private final Cache<Query, Answer<Signature>> signatures = cache();
  private final Cache<PlainTables, Answer<Map<String, Relation>>> definitions = cache();

  /** Adds an input to those that are known, from memory if it can. */
  Future<Inputs> fetch(Input<?> input, Inputs known, Execution execution) {
    if (input instanceof Input.Description description) {
      return describe(description, known, execution);
    }
    if (input instanceof PlainTables tables && canWatch(tables.names(), execution)) {
      // In a transaction, home would show the definitions of that transaction's snapshot.
      Execution asking = execution.transactions().isOpen() ? execution.apart() : execution;
      return recall(definitions, tables, tables, tables.names(), known, execution, asking);
    }
    return ask(input, known, execution);
  }

  private Future<Inputs> describe(Input.Description input, Inputs known, Execution execution) {
    Tokens tokens = queryOf(input.sql(), execution);
    Set<String> plain = tokens == null ? null : plainTables(tokens, execution.catalog());
    if (tokens == null || plain == null || !canWatch(plain, execution)) {
      return ask(input, known, execution);
    }
    Query key =
        new Query(
            FilterConstants.masked(tokens),
            execution.settings().variables().without("timestamp").values());
    Future<Inputs> described = recall(signatures, key, input, plain, known, execution, execution);
    // Their definitions are nearly always wanted next, and having them saves an attempt at the
    // plan.
    return described.map(inputs -> withDefinitions(new PlainTables(plain), inputs, execution));
  }

  private Inputs withDefinitions(PlainTables tables, Inputs known, Execution execution) {
    Answer<Map<String, Relation>> answer = definitions.getIfPresent(tables);
    Long since = known.get(new UnchangedSince(tables.names()));
    return answer != null
            && since != null
            && answer.catalog.equals(execution.catalog())
            && answer.askedAt - since > 0
        ? known.with(tables, answer.value)
        : known;
  }

  private static <K, T> Future<Inputs> recall(
      Cache<K, Answer<T>> cache,
      K key,
      Input<T> input,
      Set<String> plain,
      Inputs known,
      Execution execution,
      Execution asking) {
    Supplier<Future<T>> renew =
        () -> {
          long now = System.nanoTime();
          return input
              .fetch(asking)
              .onSuccess(
                  value -> {
                    if (!(value instanceof Signature wide
                        && wide.columns().size() > MOST_COLUMNS)) {
                      cache.put(key, new Answer<>(value, execution.catalog(), now));
                    }
                  });
        };
    Answer<T> answer = cache.getIfPresent(key);
    if (answer == null || !answer.catalog.equals(execution.catalog())) {
      return renew.get().map(value -> known.with(input, value));
    }
    if (plain.isEmpty()) {
      return Future.succeededFuture(known.with(input, answer.value));
    }
    UnchangedSince probe = new UnchangedSince(plain);
    return (known.get(probe) == null ? ask(probe, known, execution) : Future.succeededFuture(known))
        .compose(
            probed ->
                (answer.askedAt - requireNonNull(probed.get(probe)) > 0
                        ? Future.succeededFuture(answer.value)
                        : renew.get())
                    .map(value -> probed.with(input, value)));
  }

  private static <T> Future<Inputs> ask(Input<T> input, Inputs known, Execution execution) {
    return input.fetch(execution).map(value -> known.with(input, value));
  }

  /** Null unless it is a query whose columns depend only on its tables and the session. */
  private static @Nullable Tokens queryOf(Fragment sql, Execution execution) {
    Variables variables = execution.settings().variables();
    String charset = variables.inForce("character_set_client");
    String mode = variables.inForce("sql_mode");
    if (sql.bytes().length() > LONGEST_BYTES || charset == null || mode == null) {
      return null;
    }
    Catalog catalog = execution.catalog();
    try {
      Tokens tokens =
          Lexer.lex(sql.toBytes(), Dialect.of(charset, mode, catalog.facts().versionNumber()));
      return !tokens.queries().blocks().isEmpty()
              && !tokens.facts().writes()
              && ShardCapabilities.firstStoredFunction(tokens, catalog).isEmpty()
          ? tokens
          : null;
    } catch (SqlError unreadable) {
      return null;
    }
  }

  /** Null if a table is in another database. */
  private static @Nullable Set<String> plainTables(Tokens tokens, Catalog catalog) {
    Set<String> names = new HashSet<>();
    for (TableName table : tokens.facts().tables()) {
      if (table.database() != null && !table.database().equals(catalog.map().home().name())) {
        return null;
      }
      boolean common =
          table.database() == null
              && tokens.queries().commonTables().stream()
                  .anyMatch(
                      each ->
                          each.scope().contains(table.span())
                              && catalog
                                  .facts()
                                  .fold(each.name())
                                  .equals(catalog.facts().fold(table.name())));
      if (!common && !catalog.isMapped(table.name())) {
        names.add(table.name());
      }
    }
    return names;
  }

  /** MariaDB's probe costs more than it would save. */
  private static boolean canWatch(Set<String> plain, Execution execution) {
    return !execution.transactions().hasLockedTables()
        && (plain.isEmpty()
            || (!execution.catalog().facts().isMariaDb()
                && !execution.settings().variables().hasWideResults()
                && plain.stream().noneMatch(execution.resources()::mayBeTemporary)));
  }

  /** Waking another thread for the cache's upkeep would cost more than the upkeep. */
  private static <K, V> Cache<K, V> cache() {
    return Caffeine.newBuilder().maximumSize(MOST_KEPT).executor(Runnable::run).build();
  }
}
