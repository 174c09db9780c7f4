package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.gateway.cli.Quire;
import java.io.EOFException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.PrintStream;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The main class of a {@link ReusedJvm}. It runs the commands that arrive on its standard input,
 * and writes each one's exit status to its standard output.
 */
final class CommandLoop {
  /** A command of Quire's, and the files for what it prints. */
  record Start(List<String> arguments, Map<String, String> environment, String out, String err)
      implements Serializable {}

  /** Asks the running command to end. */
  record Stop() implements Serializable {}

  /** The JDK, Vert.x and Netty start these on demand, for the whole JVM. */
  private static final Pattern SHARED_THREADS =
      Pattern.compile(
          "(ForkJoinPool\\.commonPool|Cleaner-|globalEventExecutor|CompletableFutureDelay).*");

  private static final int THREAD_END_MILLIS = 300;

  private CommandLoop() {}

  public static void main(String[] unused) throws IOException, ClassNotFoundException {
    PrintStream statuses = System.out;
    ObjectInputStream requests = new ObjectInputStream(System.in);
    Thread running = new Thread(() -> {});
    try {
      while (true) {
        if (requests.readObject() instanceof Start start) {
          System.setOut(new PrintStream(new FileOutputStream(start.out()), true, UTF_8));
          System.setErr(new PrintStream(new FileOutputStream(start.err()), true, UTF_8));
          running = new Thread(() -> run(start, statuses), "command");
          running.start();
        } else {
          running.interrupt();
        }
      }
    } catch (EOFException testsHaveEnded) {
      Runtime.getRuntime().halt(0);
    }
  }

  private static void run(Start start, PrintStream statuses) {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    int status = 1;
    boolean reusable = false;
    try {
      status = Quire.run(start.environment(), start.arguments().toArray(String[]::new));
      reusable = onlyRemain(before);
    } catch (InterruptedException | RuntimeException | Error e) {
      Thread.currentThread().getThreadGroup().uncaughtException(Thread.currentThread(), e);
    }
    if (!reusable) {
      System.exit(status);
    }
    System.out.close();
    System.err.close();
    statuses.write(status);
    statuses.flush();
  }

  /** A thread that a command leaves behind could hold connections, and disturb later tests. */
  private static boolean onlyRemain(Set<Thread> before) throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (!before.contains(thread) && !SHARED_THREADS.matcher(thread.getName()).matches()) {
        thread.join(THREAD_END_MILLIS);
        if (thread.isAlive()) {
          return false;
        }
      }
    }
    return true;
  }
}
