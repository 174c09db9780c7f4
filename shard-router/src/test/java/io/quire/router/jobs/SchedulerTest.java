package io.quire.router.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SchedulerTest {
  private static final ServerCheck ANSWERS = Future::succeededFuture;

  private final Vertx vertx = Vertx.vertx();
  private final Scheduler scheduler = new Scheduler(vertx);

  @AfterEach
  void close() {
    scheduler.close();
    vertx.close().await();
  }

  @Test
  void thoseWhoAskDuringARunShareTheNextOne() throws InterruptedException {
    BlockingQueue<Promise<String>> runs = new LinkedBlockingQueue<>();
    Job<String> job = scheduler.job(() -> Future.future(runs::add));
    Future<String> first = job.runSoon();
    Promise<String> firstRun = runs.take();
    Future<String> joined = job.runUnlessRunning();
    List<Future<String>> later = List.of(job.runSoon(), job.runSoon());
    assertThat(runs).isEmpty();

    firstRun.complete("one");
    runs.take().complete("two");
    assertThat(first.await()).isEqualTo("one");
    assertThat(joined.await()).isEqualTo("one");
    assertThat(later).extracting(task -> task.await()).containsExactly("two", "two");
    assertThat(runs).isEmpty();
  }

  @Test
  void aPeriodicJobGoesOnAfterItThrows() throws InterruptedException {
    CountDownLatch runs = new CountDownLatch(3);
    scheduler
        .job(
            () -> {
              runs.countDown();
              throw new IllegalStateException("broken");
            })
        .every(Duration.ofMillis(1));
    assertThat(runs.await(1, TimeUnit.MINUTES)).isTrue();
  }

  @Test
  void aResultComesOnTheEventLoopThatAsked() {
    Workers workers = scheduler.workers("test", 1, 1);
    Promise<Boolean> same = Promise.promise();
    vertx.runOnContext(
        ignored -> {
          Thread asker = Thread.currentThread();
          workers.call(() -> 1).map(one -> asker.equals(Thread.currentThread())).onComplete(same);
        });
    assertThat(same.future().await()).isTrue();
  }

  @Test
  void anyNumberOfServersShareAFewThreads() {
    Workers workers = scheduler.serverWorkers("test");
    List<Future<Thread>> tasks =
        IntStream.range(0, 200)
            .mapToObj(i -> workers.call(ANSWERS, Thread::currentThread))
            .toList();
    assertThat(tasks.stream().map(task -> task.await()).distinct())
        .hasSizeBetween(1, Workers.FOR_ALL_SERVERS);
  }

  @Test
  void aServerThatHasNotAnsweredTakesNoThread() {
    Workers workers = scheduler.workers("test", 1, 1);
    Promise<Void> answer = Promise.promise();
    List<Future<String>> silent =
        IntStream.range(0, 50).mapToObj(i -> workers.call(answer::future, () -> "ran")).toList();
    assertThat(workers.call(ANSWERS, () -> "ran").await()).isEqualTo("ran");

    answer.fail("no answer");
    silent.forEach(task -> assertThatThrownBy(task::await).hasMessage("no answer"));
  }

  @Test
  void aWaitForAServerThatFellSilentGivesWayAndTheQueueIsCheckedAgain()
      throws InterruptedException {
    Workers workers = scheduler.workers("test", 1, 10);
    CountDownLatch waiting = new CountDownLatch(1);
    Future<String> stuck =
        workers.call(
            ANSWERS,
            () -> {
              waiting.countDown();
              return ServerWait.await(
                  Promise.<String>promise().future(), () -> Future.succeededFuture(true));
            });
    waiting.await();
    AtomicInteger checks = new AtomicInteger();
    Future<String> silentToo =
        workers.call(
            () ->
                checks.incrementAndGet() == 1
                    ? Future.succeededFuture()
                    : Future.failedFuture("no answer"),
            () -> "ran");

    assertThat(workers.call(ANSWERS, () -> Thread.currentThread().isInterrupted()).await())
        .isFalse();
    assertInterrupted(stuck);
    assertThatThrownBy(silentToo::await).hasMessage("no answer");
  }

  @Test
  void aWaitForAServerThatIsAtWorkIsLeftAlone() {
    Workers workers = scheduler.workers("test", 1, 10);
    Promise<String> reply = Promise.promise();
    AtomicInteger asked = new AtomicInteger();
    Supplier<Future<Boolean>> isSilent =
        () -> {
          if (asked.incrementAndGet() == 2) {
            reply.complete("done");
          }
          return Future.succeededFuture(false);
        };
    Future<String> slow = workers.call(ANSWERS, () -> ServerWait.await(reply.future(), isSilent));
    Future<String> next = workers.call(ANSWERS, () -> "next");
    assertThat(slow.await()).isEqualTo("done");
    assertThat(next.await()).isEqualTo("next");
  }

  @Test
  void aFullQueueRefusesAndHoldsUpNoOtherKindOfWork() {
    Workers workers = scheduler.workers("test", 1, 1);
    Promise<String> release = Promise.promise();
    Future<String> running = workers.call(() -> Scheduler.await(release.future()));
    Future<String> queued = workers.call(() -> "queued");
    assertThatThrownBy(workers.call(() -> "refused")::await)
        .hasMessageContaining("waiting already");
    assertThat(scheduler.blockingJob("test", () -> "other").runSoon().await()).isEqualTo("other");

    release.complete("running");
    assertThat(running.await()).isEqualTo("running");
    assertThat(queued.await()).isEqualTo("queued");
  }

  @Test
  void closingAChildEndsItsWorkAndThreadsAndNothingElse() throws InterruptedException {
    Scheduler child = scheduler.child();
    Workers workers = child.child().workers("test", 1, 1);
    Job<String> job = child.job(() -> Future.succeededFuture("ran"));
    BlockingQueue<Thread> threads = new LinkedBlockingQueue<>();
    Future<String> running =
        workers.call(
            () -> {
              threads.add(Thread.currentThread());
              return Scheduler.await(Promise.<String>promise().future());
            });
    Future<String> queued = workers.call(() -> "ran");
    Thread thread = threads.take();

    child.close();
    List.of(running, queued, job.runSoon(), workers.call(() -> "ran"))
        .forEach(SchedulerTest::assertInterrupted);
    thread.join();
    assertThat(scheduler.blockingJob("test", () -> "ran").runSoon().await()).isEqualTo("ran");
  }

  private static void assertInterrupted(Future<String> task) {
    assertThatThrownBy(task::await).matches(failure -> SqlError.is(failure, Errors.INTERRUPTED));
  }
}
