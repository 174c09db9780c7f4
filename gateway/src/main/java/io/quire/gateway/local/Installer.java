package io.quire.gateway.local;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Gets programs from the PATH, from conda-forge or from Debian, as far as this machine allows. */
public final class Installer {
  private final Map<String, String> environment;

  /** An installer that reads {@code PATH} and {@code XDG_CACHE_HOME} from these variables. */
  public Installer(Map<String, String> environment) {
    this.environment = Map.copyOf(environment);
  }

  /** The first of the named programs that is on the PATH. */
  public Optional<Path> onPath(String... names) {
    return Stream.of(names)
        .flatMap(
            name ->
                Stream.of(environment.getOrDefault("PATH", "").split(File.pathSeparator))
                    .filter(folder -> !folder.isEmpty())
                    .map(folder -> Path.of(folder, name).toAbsolutePath()))
        .filter(Installer::isProgram)
        .findFirst();
  }

  /**
   * Installs conda-forge packages once, into a folder of the given name in the user's cache.
   *
   * @return the folder of their programs; empty without {@code micromamba} or if it fails
   */
  public Optional<Path> fromCondaForge(String name, String... packages) {
    Path prefix = cache().resolve(name);
    Path complete = prefix.resolve(".complete");
    Optional<Path> micromamba = onPath("micromamba");
    if (!Files.exists(complete) && micromamba.isPresent()) {
      try {
        createOnce(micromamba.get(), prefix, complete, List.of(packages));
      } catch (IOException e) {
        System.err.println("Could not install from conda-forge: " + e.getMessage());
      }
    }
    return Files.exists(complete) ? Optional.of(prefix.resolve("bin")) : Optional.empty();
  }

  /** Installs Debian packages as root or through a sudo that asks no password; true if done. */
  public boolean fromDebian(String... packages) {
    Optional<Path> apt = onPath("apt-get");
    Optional<Path> sudo = onPath("sudo");
    if (apt.isEmpty() || (!isRoot() && sudo.isEmpty())) {
      return false;
    }
    List<String> aptGet = new ArrayList<>();
    if (!isRoot()) {
      aptGet.addAll(List.of(sudo.get().toString(), "--non-interactive"));
    }
    aptGet.addAll(List.of("env", "DEBIAN_FRONTEND=noninteractive", apt.get().toString()));
    aptGet.addAll(List.of("--yes", "-o", "DPkg::Lock::Timeout=300"));
    try {
      System.err.println("Installing " + String.join(", ", packages) + " with apt-get (once)");
      installInTurn(cache().resolve("apt.lock"), aptGet, List.of(packages));
      return true;
    } catch (IOException e) {
      System.err.println("Could not install with apt-get: " + e.getMessage());
      return false;
    }
  }

  static boolean isProgram(Path path) {
    return Files.isRegularFile(path) && Files.isExecutable(path);
  }

  static boolean isRoot() {
    return "root".equals(System.getProperty("user.name"));
  }

  /** Quire's folder in the user's cache. */
  public Path cache() {
    String base = environment.getOrDefault("XDG_CACHE_HOME", "");
    return base.isEmpty()
        ? Path.of(System.getProperty("user.home"), ".cache", "quire")
        : Path.of(base, "quire");
  }

  /** {@code apt-get update} does not wait for another that is running: it fails. */
  private static synchronized void installInTurn(
      Path lockFile, List<String> aptGet, List<String> packages) throws IOException {
    Files.createDirectories(lockFile.getParent());
    try (FileChannel lock = FileChannel.open(lockFile, CREATE, WRITE)) {
      lock.lock();
      Command.run(concat(aptGet, List.of("update")));
      Command.run(concat(concat(aptGet, List.of("install", "--no-install-recommends")), packages));
    }
  }

  // A file lock keeps out other processes only, hence synchronized. Conda writes the prefix into
  // what it installs, so a marker file tells a finished folder from a torn one, not a rename.
  private static synchronized void createOnce(
      Path micromamba, Path prefix, Path complete, List<String> packages) throws IOException {
    Files.createDirectories(prefix.getParent());
    try (FileChannel lock = FileChannel.open(Path.of(prefix + ".lock"), CREATE, WRITE)) {
      lock.lock();
      if (Files.exists(complete)) {
        return;
      }
      System.err.printf(
          "Installing %s from conda-forge into %s (once)%n", String.join(", ", packages), prefix);
      deleteTree(prefix);
      List<String> create =
          List.of(micromamba.toString(), "create", "--yes", "--prefix", prefix.toString());
      List<String> channel = List.of("--override-channels", "--channel", "conda-forge");
      Command.run(concat(concat(create, channel), packages));
      Files.createFile(complete);
    }
  }

  static void deleteTree(Path root) throws IOException {
    if (Files.exists(root)) {
      try (Stream<Path> paths = Files.walk(root)) {
        for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(path);
        }
      }
    }
  }

  private static List<String> concat(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
