package io.quire.control.tracker;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.ViewReader;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps up with the views and stored programs that others make in home. It reads them only while
 * statements ask, on a thread of its own, since the schema thread may be busy for hours.
 */
public final class HomeObjectTracker {
  private static final Logger LOG = LoggerFactory.getLogger(HomeObjectTracker.class);
  private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final int MOST_NAMES = 10_000;
  private static final int CHANGE_SECONDS = 10;

  /** Held while a view or routine comes to name a sharded table. */
  private static final NamedLock CHANGING = NamedLock.inDatabase("home objects");

  private final ShardMap map;
  private final Supplier<HomeObjects> current;
  private final Consumer<HomeObjects> publish;
  private final Set<String> checkedNames = ConcurrentHashMap.newKeySet();

  private final ServerSession session;
  private final Job<Boolean> reading;
  private volatile long readAt = System.nanoTime();
  private volatile long forgottenAt = readAt;
  private volatile long succeededAt = readAt;

  HomeObjectTracker(
      Scheduler scheduler,
      ShardMap map,
      Supplier<HomeObjects> current,
      Consumer<HomeObjects> publish) {
    this.current = current;
    this.session = new ServerSession(scheduler, map.home());
    this.reading = scheduler.blockingJob("home objects", this::read);
    this.map = map;
    this.publish = publish;
  }

  /**
   * Completes once the catalog is fit to judge a statement with these names: after a new reading if
   * one has not been used before, or if home will run the statement and the last reading is a
   * second old.
   */
  public Future<?> catchUp(Collection<String> names, boolean runsInHome) {
    long age = runsInHome ? System.nanoTime() - readAt : 0;
    boolean outdated = forgottenAt - readAt > 0 && (runsInHome || !names.isEmpty());
    if (outdated || age > STALE_NANOS || !checkedNames.containsAll(names)) {
      if (checkedNames.size() > MOST_NAMES) {
        checkedNames.clear();
      }
      return look()
          .onSuccess(ignored -> names.stream().limit(MOST_NAMES).forEach(checkedNames::add));
    }
    if (age > STALE_NANOS / 2) {
      // Spares a busy gateway's statements the wait.
      reading.runUnlessRunning();
    }
    return Future.succeededFuture();
  }

  /** Never fails: if home is out of reach, so is whatever could be misled there. */
  public Future<?> look() {
    return reading
        .runSoon()
        .timeout(map.timeouts().schemaWait().toMillis(), TimeUnit.MILLISECONDS)
        .otherwise(false);
  }

  /** Another gateway has changed something, so the next statement that could care reads again. */
  void forget() {
    forgottenAt = System.nanoTime();
    reading.runSoon();
  }

  /** Whether home has been read since the last change that a gateway has told of. */
  public boolean isCurrent() {
    return forgottenAt - succeededAt <= 0;
  }

  /** Fails if home cannot be read, since a write must not miss a foreign key. */
  public Future<?> awaitCurrent() {
    long needed = forgottenAt;
    return look()
        .compose(
            ignored ->
                needed - succeededAt <= 0
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        Errors.busy("The schema has changed, and home could not be read again")));
  }

  /**
   * Blocks. Until the lock is closed, no gateway completes a new reading, and this one needs one.
   */
  NamedLock.Held holdReadings(AdminConnection home) {
    NamedLock.Held lock =
        CHANGING.acquire(
            home,
            CHANGE_SECONDS,
            () -> Errors.busy("Another client is creating a view or routine"));
    forget();
    return lock;
  }

  private HomeObjects find(AdminConnection home) {
    home.execute("DO " + CHANGING.isFreeSql() + " OR " + CHANGING.awaitFreeSql(CHANGE_SECONDS));
    return HomeObjects.find(home, map, new ViewReader(current.get().views(), !isCurrent()));
  }

  private boolean read() {
    long began = System.nanoTime();
    try {
      publish.accept(session.use(this::find));
      succeededAt = began;
      return true;
    } catch (SqlError unreachable) {
      LOG.debug("Could not reach home: {}", unreachable.getMessage());
    } catch (RuntimeException failure) {
      LOG.warn("Could not read home's views and stored programs", failure);
    } finally {
      readAt = began;
    }
    return false;
  }
}
