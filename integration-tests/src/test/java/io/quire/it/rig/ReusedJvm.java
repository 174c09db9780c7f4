package io.quire.it.rig;

import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.PriorityBlockingQueue;

/**
 * A process that runs one command of the packaged gateway after another. In a new JVM, most of a
 * short test's CPU time would go to loading and compiling the same classes again.
 */
final class ReusedJvm {
  private static final int MOST_IDLE = 3;

  /** The one that has run most has compiled most. */
  private static final Queue<ReusedJvm> IDLE =
      new PriorityBlockingQueue<>(
          MOST_IDLE, Comparator.comparingInt((ReusedJvm jvm) -> jvm.commands).reversed());

  private final Process jvm;
  private final ObjectOutputStream requests;
  private int commands;

  private ReusedJvm() throws IOException {
    jvm =
        new ProcessBuilder(Jvm.beside(CommandLoop.class, Deployment.HEAP_OPTION))
            .redirectError(Redirect.appendTo(Workspace.path("jvms.err").toFile()))
            .start();
    requests = new ObjectOutputStream(jvm.getOutputStream());
  }

  /** Starts a command. Signals reach its JVM, which runs nothing else meanwhile. */
  static Process start(List<String> arguments, Map<String, String> environment, Path out, Path err)
      throws IOException {
    ReusedJvm idle = IDLE.poll();
    ReusedJvm chosen = idle == null || !idle.jvm.isAlive() ? new ReusedJvm() : idle;
    chosen.commands++;
    chosen.send(new CommandLoop.Start(arguments, environment, out.toString(), err.toString()));
    return chosen.new Command(arguments.get(0).equals("serve"));
  }

  private synchronized void send(Object request) throws IOException {
    requests.writeObject(request);
    requests.flush();
  }

  private final class Command extends Process {
    private final boolean serves;
    private final CompletableFuture<Integer> status = new CompletableFuture<>();

    Command(boolean serves) {
      this.serves = serves;
      Thread waiter = new Thread(this::awaitStatus, "command-status");
      waiter.setDaemon(true);
      waiter.start();
    }

    private void awaitStatus() {
      int written = readStatus();
      int exit = written < 0 ? jvm.onExit().join().exitValue() : written;
      synchronized (this) {
        if (written >= 0 && IDLE.size() < MOST_IDLE) {
          IDLE.add(ReusedJvm.this);
        } else {
          jvm.destroyForcibly();
        }
        status.complete(exit);
      }
    }

    private int readStatus() {
      try {
        return jvm.getInputStream().read();
      } catch (IOException killed) {
        return -1;
      }
    }

    /** A gateway stops as it does on SIGTERM. Other commands get the signal itself. */
    @Override
    public synchronized void destroy() {
      if (!isAlive()) {
        return;
      }
      try {
        if (serves) {
          send(new CommandLoop.Stop());
        } else {
          jvm.toHandle().destroy();
        }
      } catch (IOException beingKilled) {
        jvm.destroyForcibly();
      }
    }

    @Override
    public synchronized Process destroyForcibly() {
      if (isAlive()) {
        jvm.destroyForcibly();
      }
      return this;
    }

    @Override
    public long pid() {
      return jvm.pid();
    }

    @Override
    public boolean isAlive() {
      return !status.isDone();
    }

    @Override
    public int waitFor() {
      return status.join();
    }

    @Override
    public int exitValue() {
      if (isAlive()) {
        throw new IllegalThreadStateException("The command has not ended");
      }
      return status.join();
    }

    @Override
    public OutputStream getOutputStream() {
      return OutputStream.nullOutputStream();
    }

    @Override
    public InputStream getInputStream() {
      return InputStream.nullInputStream();
    }

    @Override
    public InputStream getErrorStream() {
      return InputStream.nullInputStream();
    }
  }
}
