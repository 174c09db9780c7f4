package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A process that a test started, with its output in files of the workspace. */
public final class Program implements AutoCloseable {
  /** How a program ended. */
  public record Outcome(int status, String out, String err) {}

  /** Starts a process that prints into these files. */
  interface Launcher {
    Process start(Path out, Path err) throws IOException;
  }

  private final Process process;
  private final Path out;
  private final Path err;
  private final Thread stopWithJvm = new Thread(this::kill);

  Program(String name, List<String> command, Map<String, String> environment) {
    this(name, new ProcessBuilder(command), environment);
  }

  Program(String name, ProcessBuilder builder, Map<String, String> environment) {
    this(
        name,
        (out, err) -> {
          builder.environment().putAll(environment);
          return builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
        });
  }

  Program(String name, Launcher launcher) {
    try {
      out = Files.createTempFile(Workspace.path(""), name + "-", ".out");
      err = Files.createFile(Path.of(out.toString().replaceFirst("out$", "err")));
      process = launcher.start(out, err);
      process.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Runtime.getRuntime().addShutdownHook(stopWithJvm);
  }

  static Outcome run(String name, List<String> command, Map<String, String> environment) {
    try (Program program = new Program(name, command, environment)) {
      return program.outcome();
    }
  }

  /** Sends a signal by its name, such as STOP, CONT, HUP or TERM. */
  public void signal(String name) {
    signal(process.pid(), name);
  }

  static void signal(long pid, String name) {
    Outcome sent = run("signal", List.of("/bin/sh", "-c", "kill -" + name + " " + pid), Map.of());
    if (sent.status() != 0) {
      throw new AssertionError("Could not send " + name + ": " + sent);
    }
  }

  /** What it has written to standard error so far. */
  public String log() {
    return read(err);
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  public Outcome outcome() {
    Await.until("the program that writes " + out + " ends", () -> !process.isAlive());
    return new Outcome(process.exitValue(), read(out), read(err));
  }

  /** Ends the process with SIGKILL. */
  void kill() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    process.destroy();
    Await.until("the program that writes " + out + " stops", () -> !process.isAlive());
    Runtime.getRuntime().removeShutdownHook(stopWithJvm);
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
