package io.quire.control.lease;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * A process, named so that another on the same machine can tell that it has ended. The name is
 * empty on systems other than Linux, where nothing says that two processes share their ids.
 */
final class ProcessName {
  private static final String SPACE = space();

  private ProcessName() {}

  static String own() {
    return SPACE.isEmpty() ? "" : SPACE + ProcessHandle.current().pid();
  }

  static boolean hasEnded(String name) {
    return !SPACE.isEmpty()
        && name.matches(Pattern.quote(SPACE) + "[0-9]{1,10}")
        && Files.notExists(Path.of("/proc", name.substring(SPACE.length())));
  }

  /** The boot, the namespace of process ids, and the user, since /proc may hide other users. */
  private static String space() {
    try {
      String boot = Files.readString(Path.of("/proc/sys/kernel/random/boot_id"));
      Path namespace = Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
      String all = boot + namespace + System.getProperty("user.name");
      return UUID.nameUUIDFromBytes(all.getBytes(UTF_8)) + "/";
    } catch (IOException unknown) {
      return "";
    }
  }
}
