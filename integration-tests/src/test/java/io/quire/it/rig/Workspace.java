package io.quire.it.rig;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** Where a run keeps its servers' data, maps and logs. They stay until the next run. */
public final class Workspace {
  /** The top of the source tree. */
  public static final Path ROOT =
      Path.of(System.getProperty("quire.root", "..")).toAbsolutePath().normalize();

  private static final Path RUN =
      emptied(
          ROOT.resolve("integration-tests/target").resolve(System.getProperty("quire.run", "run")));

  private Workspace() {}

  public static Path path(String name) {
    return RUN.resolve(name);
  }

  private static Path emptied(Path folder) {
    try (Stream<Path> paths = Files.walk(Files.createDirectories(folder))) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
      return Files.createDirectories(folder);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
