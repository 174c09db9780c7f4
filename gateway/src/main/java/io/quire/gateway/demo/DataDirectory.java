package io.quire.gateway.demo;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.quire.gateway.local.Installer;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The folder in which a command keeps its servers' data. One process holds it at a time. */
public final class DataDirectory implements Closeable {
  private final Path path;
  private final FileChannel lock;

  private DataDirectory(Path path, FileChannel lock) {
    this.path = path;
    this.lock = lock;
  }

  /** Takes the chosen folder, or else the one named after the command in the user's cache. */
  public static DataDirectory take(@Nullable Path chosen, String command) throws IOException {
    Path path = (chosen != null ? chosen : cache().resolve(command)).toAbsolutePath().normalize();
    FileChannel lock;
    try {
      lock = FileChannel.open(Files.createDirectories(path).resolve("quire.lock"), CREATE, WRITE);
    } catch (FileSystemException e) {
      throw new IOException(
          path + " is not a folder that you can write to. Choose another with --data.", e);
    }
    if (lock.tryLock() == null) {
      lock.close();
      throw new IOException(
          "Another %s is running in %s. Stop it, or choose another folder with --data."
              .formatted(command, path));
    }
    return new DataDirectory(path, lock);
  }

  public Path path() {
    return path;
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }

  private static Path cache() {
    return new Installer(System.getenv()).cache();
  }
}
