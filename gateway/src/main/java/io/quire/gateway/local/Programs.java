package io.quire.gateway.local;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** Decides which MySQL and Redis programs to run, and installs them if there are none. */
public final class Programs {
  /** Where Debian puts the server; it is not on an ordinary user's PATH. */
  private static final Path DEBIAN_SERVER = Path.of("/usr/sbin/mariadbd");

  private static final String REDIS = "redis-server";

  private final String chosenServer;
  private final String chosenRedis;
  private final Installer installer;

  /** The programs of a process with these environment variables. */
  public Programs(Map<String, String> environment) {
    this.chosenServer = environment.getOrDefault("QUIRE_MYSQLD", "");
    this.chosenRedis = environment.getOrDefault("QUIRE_REDIS_SERVER", "");
    this.installer = new Installer(environment);
  }

  /** The programs of this process. */
  public static Programs ofThisProcess() {
    return new Programs(System.getenv());
  }

  /** The server program; if there is none to be had, the exception says which command to run. */
  public Path server() throws IOException {
    if (!chosenServer.isEmpty()) {
      return chosen()
          .orElseThrow(
              () ->
                  new IOException(
                      "QUIRE_MYSQLD is '%s', which is not a program. Point it at a mysqld, or unset it."
                          .formatted(chosenServer)));
    }
    return fromCondaForge("mysqld")
        .or(() -> installer.onPath("mysqld", "mariadbd"))
        .or(() -> existing(DEBIAN_SERVER))
        .or(
            () ->
                installer.fromDebian("mariadb-server") ? existing(DEBIAN_SERVER) : Optional.empty())
        .orElseThrow(
            () ->
                new IOException(
                    """
                    No MySQL server was found, and none could be installed. Run
                        sudo apt-get install mariadb-server
                    or put micromamba on the PATH, or set QUIRE_MYSQLD to the path of a mysqld."""));
  }

  /** The {@code mysql} client that came with the server, else one on the PATH. */
  public Optional<Path> client() {
    Optional<Path> withServer =
        chosenServer.isEmpty()
            ? fromCondaForge("mysql")
            : chosen().flatMap(server -> existing(server.resolveSibling("mysql")));
    return withServer.or(() -> installer.onPath("mysql", "mariadb"));
  }

  /** The Redis server; if there is none to be had, the exception says which command to run. */
  public Path redis() throws IOException {
    if (!chosenRedis.isEmpty()) {
      return named(chosenRedis)
          .orElseThrow(
              () ->
                  new IOException(
                      "QUIRE_REDIS_SERVER is '%s', which is not a program. Point it at a redis-server, or unset it."
                          .formatted(chosenRedis)));
    }
    return installer
        .fromCondaForge("redis-7.2", REDIS + "=7.2")
        .flatMap(bin -> existing(bin.resolve(REDIS)))
        .or(() -> installer.onPath(REDIS))
        .or(() -> installer.fromDebian(REDIS) ? installer.onPath(REDIS) : Optional.empty())
        .orElseThrow(
            () ->
                new IOException(
                    "No Redis server was found, and none could be installed. Run `sudo apt-get install redis-server`, put micromamba on the PATH, or set QUIRE_REDIS_SERVER."));
  }

  private Optional<Path> chosen() {
    return named(chosenServer);
  }

  private Optional<Path> named(String program) {
    return existing(Path.of(program).toAbsolutePath()).or(() -> installer.onPath(program));
  }

  private Optional<Path> fromCondaForge(String program) {
    return installer
        .fromCondaForge("mysql-8.4", "mysql-server=8.4", "mysql-client=8.4")
        .flatMap(bin -> existing(bin.resolve(program)));
  }

  private static Optional<Path> existing(Path program) {
    return Optional.of(program).filter(Installer::isProgram);
  }
}
