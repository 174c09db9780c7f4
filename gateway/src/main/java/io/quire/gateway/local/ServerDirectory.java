package io.quire.gateway.local;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** The files of one server: its data, its log and its account. One process holds it at a time. */
final class ServerDirectory implements Closeable {
  static final String USER = "quire";

  private final Path root;
  private final FileChannel lock;
  private final String password;

  private ServerDirectory(Path root, FileChannel lock, String password) {
    this.root = root;
    this.lock = lock;
    this.password = password;
  }

  /** Takes the directory, and has the server program fill it if it holds no data yet. */
  static ServerDirectory open(Path directory, Path program) throws IOException {
    Path root = Files.createDirectories(directory).toAbsolutePath();
    FileChannel lock = FileChannel.open(root.resolve("lock"), CREATE, WRITE);
    try {
      if (!tryLock(lock)) {
        throw new IOException("A server is already running in " + root + ". Stop it first.");
      }
      ServerDirectory opened = new ServerDirectory(root, lock, keptPassword(root));
      opened.writeAccount();
      Files.createDirectories(root.resolve("tmp"));
      if (!Files.isDirectory(opened.data())) {
        opened.initialize(program);
      }
      return opened;
    } catch (IOException | RuntimeException e) {
      lock.close();
      throw e;
    }
  }

  String password() {
    return password;
  }

  Path log() {
    return root.resolve("server.log");
  }

  /** The options that tie a server to this directory and to nothing else on the machine. */
  List<String> options() {
    List<String> options = optionsFor(data());
    // Relative to the data, since a socket's whole path may be only about 100 bytes long.
    options.add("--socket=server.sock");
    options.add("--pid-file=" + root.resolve("server.pid"));
    options.add("--init-file=" + root.resolve("account.sql"));
    return options;
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }

  private Path data() {
    return root.resolve("data");
  }

  private void writeAccount() throws IOException {
    writePrivate(
        root.resolve("account.sql"),
        """
        CREATE USER IF NOT EXISTS '%1$s'@'127.0.0.1' IDENTIFIED BY '%2$s';
        ALTER USER '%1$s'@'127.0.0.1' IDENTIFIED BY '%2$s';
        GRANT ALL ON *.* TO '%1$s'@'127.0.0.1' WITH GRANT OPTION;
        """
            .formatted(USER, password));
  }

  /** Works under another name, so that an interrupted first start is never taken for data. */
  private void initialize(Path program) throws IOException {
    Path unfinished = root.resolve("data.unfinished");
    Installer.deleteTree(unfinished);
    boolean mariaDb = Command.run(List.of(program.toString(), "--version")).contains("MariaDB");
    List<String> command = new ArrayList<>();
    command.add((mariaDb ? mariaDbInitializer(program) : program).toString());
    command.addAll(optionsFor(unfinished));
    // Neither leaves root open: MySQL gives it a random password, MariaDB ties it to the socket.
    command.add(mariaDb ? "--skip-test-db" : "--initialize");
    if (mariaDb) {
      command.add("--basedir=" + program.toRealPath().resolveSibling("..").normalize());
    }
    Command.run(command);
    Files.move(unfinished, data());
  }

  private static Path mariaDbInitializer(Path program) throws IOException {
    Path server = program.toRealPath();
    return Stream.of("", "../bin/", "../scripts/")
        .map(folder -> server.resolveSibling(folder + "mariadb-install-db").normalize())
        .filter(Installer::isProgram)
        .findFirst()
        .orElseThrow(() -> new IOException("There is no mariadb-install-db near " + server));
  }

  private static List<String> optionsFor(Path data) {
    // The server accepts --no-defaults only as its first option.
    List<String> options = new ArrayList<>(List.of("--no-defaults", "--datadir=" + data));
    // A MariaDB that starts deletes every temporary table in its tmpdir, even another server's.
    options.add("--tmpdir=" + data.resolveSibling("tmp"));
    if (Installer.isRoot()) {
      options.add("--user=root");
    }
    return options;
  }

  private static boolean tryLock(FileChannel lock) throws IOException {
    try {
      return lock.tryLock() != null;
    } catch (OverlappingFileLockException heldByThisProcess) {
      return false;
    }
  }

  static String keptPassword(Path root) throws IOException {
    Path file = root.resolve("password");
    if (!Files.exists(file) || Files.size(file) == 0) {
      byte[] random = new byte[12];
      new SecureRandom().nextBytes(random);
      writePrivate(file, HexFormat.of().formatHex(random));
    }
    return Files.readString(file).strip();
  }

  static void writePrivate(Path file, String text) throws IOException {
    Files.deleteIfExists(file);
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    Files.writeString(file, text);
  }
}
