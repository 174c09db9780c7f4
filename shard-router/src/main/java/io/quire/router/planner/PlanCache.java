package io.quire.router.planner;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What is known of the statements that clients have sent, by their fingerprints: their tokens, and
 * a {@link Memo} that holds a query's {@link CachedPlan} and whatever else is worth keeping.
 */
public final class PlanCache {
  /** Past this it starts again, which costs each statement that is still in use one planning. */
  private static final int MOST_BYTES = 8 << 20;

  private static final int LONGEST_BYTES = 4096;
  private static final int RECENT = 1024;

  private record Entry(QueryFingerprint first, Memo memo) {}

  /**
   * It holds for one catalog, and must not keep an older one in memory.
   *
   * @param recent by {@link QueryFingerprint#roughHash}, so that most texts need no lexing
   */
  private record Known(
      Catalog catalog,
      Map<QueryFingerprint, Entry> entries,
      AtomicReferenceArray<@Nullable Entry> recent,
      AtomicLong bytes) {
    Known(Catalog catalog) {
      this(
          catalog, new ConcurrentHashMap<>(), new AtomicReferenceArray<>(RECENT), new AtomicLong());
    }

    Entry add(QueryFingerprint first) {
      bytes.addAndGet(first.bytes());
      return new Entry(first, new Memo(catalog, bytes::addAndGet));
    }
  }

  private final Planner planner;
  private volatile @Nullable Known known;

  PlanCache(Planner planner) {
    this.planner = planner;
  }

  /** Reads a client's text. Fails only if the lexer does. */
  public Statement parse(byte[] sql, Dialect dialect, Catalog catalog) {
    int nesting = catalog.map().limits().client().nesting();
    if (sql.length > LONGEST_BYTES) {
      return Statement.parse(Lexer.lex(sql, dialect, nesting));
    }
    Known now = knownUnder(catalog);
    int place = QueryFingerprint.roughHash(sql) & (RECENT - 1);
    Entry likely = now.recent.get(place);
    QueryFingerprint matched = likely == null ? null : likely.first.match(sql, dialect);
    if (likely != null && matched != null) {
      return Statement.parse(matched.sharing(likely.memo));
    }
    Statement statement = Statement.parse(Lexer.lex(sql, dialect, nesting));
    Entry entry = enter(statement, now);
    if (entry != null) {
      now.recent.set(place, entry);
    }
    return statement;
  }

  /** Gives a statement that stands for a client's, as a view's or an EXECUTE's does, its memo. */
  public Statement share(Statement statement, Catalog catalog) {
    enter(statement, knownUnder(catalog));
    return statement;
  }

  private static @Nullable Entry enter(Statement statement, Known now) {
    if (statement.text().sql().length > LONGEST_BYTES
        || !(statement.verb().isData() || statement.verb().controlsTransaction())) {
      return null;
    }
    QueryFingerprint fingerprint = new QueryFingerprint(statement.text());
    Entry entry = now.entries.computeIfAbsent(fingerprint, now::add);
    fingerprint.sharing(entry.memo);
    return entry;
  }

  /** The plan for this execution to run. Null if the statement has to be planned. */
  public @Nullable Operator find(Statement statement, Execution execution) {
    Memo memo = memoOf(statement, execution);
    QueryFingerprint query = QueryFingerprint.known(statement.text());
    if (memo == null || query == null) {
      return null;
    }
    CachedBatch batch = memo.find(CachedBatch.class, CachedBatch.class);
    Operator plan =
        batch == null ? null : attempt(execution, context -> batch.bind(statement, query, context));
    CachedPlan cached = plan == null ? memo.find(CachedPlan.class, CachedPlan.class) : null;
    if (cached != null) {
      plan = attempt(execution, context -> cached.bind(query, context));
      if (plan != null) {
        CachedBatch.learn(memo, query, plan);
      }
    }
    return plan;
  }

  /** Takes the plan that was made for a statement as its client wrote it. */
  public void learn(Statement statement, Operator plan, Execution execution) {
    Memo memo = memoOf(statement, execution);
    QueryFingerprint query = QueryFingerprint.known(statement.text());
    if (memo != null && query != null) {
      CachedBatch.learn(memo, query, plan);
      CachedPlan cached = attempt(execution, context -> CachedPlan.of(query, plan, context));
      if (cached != null) {
        memo.keep(CachedPlan.class, cached);
      }
    }
  }

  /** Whether a session's plans are like any other's. Ask before planning changes its settings. */
  public static boolean serves(Execution execution) {
    return !execution.transactions().hasLockedTables()
        && execution.settings().variables().get("sql_select_limit") == null;
  }

  private static @Nullable Memo memoOf(Statement statement, Execution execution) {
    return statement instanceof QueryStatement query && query.startsWithSelect()
        ? Memo.of(query.text(), execution.catalog())
        : null;
  }

  private Known knownUnder(Catalog catalog) {
    Known now = known;
    if (now == null || !now.catalog.equals(catalog) || now.bytes.get() > MOST_BYTES) {
      now = new Known(catalog);
      known = now;
    }
    return now;
  }

  /** Gives up where an input would have to be fetched, such as the weights of a new text key. */
  private <T> @Nullable T attempt(
      Execution execution, Function<PlanContext, Optional<T>> planning) {
    SessionView session = SessionView.of(execution, Limit.NONE);
    PlanResult<Optional<T>> result =
        new PlanContext(planner, execution.catalog(), session, Inputs.NONE).attempt(planning);
    if (!(result instanceof PlanResult.Ready<Optional<T>> ready) || ready.plan().isEmpty()) {
      return null;
    }
    if (ready.sharesClock()) {
      execution.stopClock();
    }
    return ready.plan().get();
  }
}
