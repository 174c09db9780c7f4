package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipFile;

/** Starts the packaged gateway cheaply, since the tests start it some hundred times. */
public final class Jvm {
  private static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();
  private static final Path JAR = Workspace.ROOT.resolve("gateway/target/quire.jar");
  private static final Path ARCHIVE = Workspace.path("classes.jsa");
  private static final String WRITE_ARCHIVE = "-XX:ArchiveClassesAtExit=" + ARCHIVE;

  private static List<String> sharing;

  private Jvm() {}

  /** The words that come before Quire's own arguments. The caller may add to the list. */
  public static List<String> quire(String... options) {
    List<String> words = new ArrayList<>();
    words.add(JAVA);
    words.addAll(options());
    words.addAll(List.of(options));
    words.addAll(List.of("-jar", JAR.toString()));
    return words;
  }

  /** Starts one of Quire's commands, in a JVM that has run others if there is one. */
  static Program start(String name, List<String> arguments, Map<String, String> environment) {
    if (!options().contains(WRITE_ARCHIVE)) {
      return new Program(name, (out, err) -> ReusedJvm.start(arguments, environment, out, err));
    }
    List<String> words = quire(Deployment.HEAP_OPTION);
    words.addAll(arguments);
    return new Program(name, words, environment);
  }

  /** The words that run a class of the tests, with only the packaged gateway beside it. */
  static List<String> beside(Class<?> main, String option) {
    String tests = main.getProtectionDomain().getCodeSource().getLocation().getPath();
    List<String> words = new ArrayList<>(List.of(JAVA, option));
    words.addAll(options());
    // The JVM's own messages must not mix with what the class writes to standard output.
    words.addAll(List.of("-XX:+DisplayVMOutputToStderr", "-Xlog:disable"));
    words.addAll(
        List.of("-cp", JAR + File.pathSeparator + URLDecoder.decode(tests, UTF_8), main.getName()));
    return words;
  }

  /** As {@link #quire}, for a command that starts gateways. Those get the same options. */
  public static ProcessBuilder quireWithChildren() {
    ProcessBuilder quire = new ProcessBuilder(JAVA, "-jar", JAR.toString());
    quire.environment().put("JAVA_TOOL_OPTIONS", '"' + String.join("\" \"", options()) + '"');
    return quire;
  }

  private static synchronized List<String> options() {
    if (sharing == null) {
      shareClasses();
    }
    // These processes live too briefly to repay the optimizing compiler.
    List<String> options = new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    options.addAll(sharing);
    return options;
  }

  /** Copies the jar into a folder, and starts it there with no help from this JVM. */
  public static ProcessBuilder copyIn(Path folder, String... arguments) throws IOException {
    Files.copy(JAR, folder.resolve("quire.jar"));
    List<String> words =
        new ArrayList<>(List.of(JAVA, "-XX:TieredStopAtLevel=1", "-jar", "quire.jar"));
    words.addAll(List.of(arguments));
    return new ProcessBuilder(words).directory(folder.toFile());
  }

  /** Has one gateway do some usual work, and keeps the classes that it loaded for all others. */
  private static void shareClasses() {
    if (isSelfContained()) {
      sharing = List.of(WRITE_ARCHIVE);
      try {
        UsualWork.run();
      } finally {
        sharing = List.of();
      }
    }
    sharing = Files.exists(ARCHIVE) ? List.of("-XX:SharedArchiveFile=" + ARCHIVE) : List.of();
  }

  /** The JVM archives no classes that it found in a folder. */
  private static boolean isSelfContained() {
    try (ZipFile jar = new ZipFile(JAR.toFile())) {
      return jar.getEntry("io/quire/gateway/cli/Quire.class") != null;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
