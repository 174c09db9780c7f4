package io.quire.it.rig;

import io.quire.gateway.local.LocalServer;
import io.quire.gateway.local.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.stream.Stream;

/** The data of a server that has never run. Copying it is far cheaper than making it again. */
public final class BlankData {
  private BlankData() {}

  /** Fills a directory for {@link LocalServer#start}, unless it has data already. */
  public static Path in(Path directory) throws IOException {
    Path data = Files.createDirectories(directory).resolve("data");
    if (!Files.exists(data)) {
      Path original = original();
      try (Stream<Path> paths = Files.walk(original)) {
        for (Path path : paths.toList()) {
          // It holds the server's UUID, which a replica must not share with its source.
          if (!path.endsWith("auto.cnf")) {
            Files.copy(path, data.resolve(original.relativize(path)));
          }
        }
      }
    }
    return directory;
  }

  /** Kept between runs for each server program. It appears whole or not at all. */
  private static synchronized Path original() throws IOException {
    Path program = Programs.ofThisProcess().server().toRealPath();
    String identity = program + " " + Files.getLastModifiedTime(program);
    Path kept =
        Workspace.path("")
            .resolveSibling("blank-" + HexFormat.of().toHexDigits(identity.hashCode()));
    if (!Files.exists(kept)) {
      Path fresh = Workspace.path("blank");
      LocalServer.initialize(fresh);
      try {
        Files.move(fresh.resolve("data"), kept);
      } catch (IOException failure) {
        // Another JVM of this run may have been faster.
        if (!Files.exists(kept)) {
          throw failure;
        }
      }
    }
    return kept;
  }
}
