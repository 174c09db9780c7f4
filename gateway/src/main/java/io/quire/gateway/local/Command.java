package io.quire.gateway.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs a program to its end. */
final class Command {
  private static final int LINES_SHOWN = 15;

  private Command() {}

  /** Returns what the program printed, or throws with the end of that if it fails. */
  static String run(List<String> command) throws IOException {
    Path log = Files.createTempFile("quire-command", ".log");
    try {
      Process process =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      process.getOutputStream().close();
      int status = await(process);
      String output = new String(Files.readAllBytes(log), UTF_8);
      if (status != 0) {
        throw new IOException(
            "`%s` ended with status %d:\n%s"
                .formatted(String.join(" ", command), status, lastLines(output)));
      }
      return output;
    } finally {
      Files.deleteIfExists(log);
    }
  }

  static String lastLines(String output) {
    List<String> lines = output.lines().toList();
    return String.join("\n", lines.subList(Math.max(0, lines.size() - LINES_SHOWN), lines.size()));
  }

  private static int await(Process process) throws InterruptedIOException {
    Thread stopWithJvm = new Thread(process::destroy);
    Runtime.getRuntime().addShutdownHook(stopWithJvm);
    try {
      return process.waitFor();
    } catch (InterruptedException e) {
      process.destroy();
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("Interrupted while waiting for process " + process.pid());
    } finally {
      removeHook(stopWithJvm);
    }
  }

  /** Returns false when the JVM is already stopping, in which case the hook runs anyway. */
  static boolean removeHook(Thread hook) {
    try {
      return Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException stopping) {
      return false;
    }
  }
}
