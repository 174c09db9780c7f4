package io.quire.bench;

import io.quire.gateway.cli.Quire;
import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code quire serve} in a JVM of its own, so that its heap and its pauses are its own too. */
final class GatewayProcess implements AutoCloseable {
  static final int HEAP_MEGABYTES = 256;
  static final String OWN_CLASSES = System.getProperty("java.class.path");

  private static final Pattern HEAP_TOTAL = Pattern.compile("Total\\s+\\d+\\s+(\\d+)");

  private final Child process;
  private final Account account;
  private final Path log;

  private GatewayProcess(Child process, Account account, Path log) {
    this.process = process;
    this.account = account;
    this.log = log;
  }

  /** Returns once the account can log in. */
  static GatewayProcess start(
      Path map, Account account, String name, List<String> options, String classPath)
      throws IOException, InterruptedException {
    Path log = map.resolveSibling(name + ".log");
    List<String> named = options.stream().map(option -> option.replace("{name}", name)).toList();
    return new GatewayProcess(
        Child.serve(command(named, classPath, "serve", map), log, account), account, log);
  }

  static List<String> command(List<String> options, String classPath, String verb, Path map) {
    List<String> command = new ArrayList<>();
    command.add(Child.ofJdk("java"));
    command.addAll(List.of("-Xmx" + HEAP_MEGABYTES + "m", "-XX:+ExitOnOutOfMemoryError"));
    command.addAll(options);
    command.addAll(List.of("-cp", classPath));
    command.addAll(List.of(Quire.class.getName(), verb, map.toString()));
    return command;
  }

  Account account() {
    return account;
  }

  long pid() {
    return process.pid();
  }

  /** What a full collection leaves. The classes that take it are listed beside the log. */
  double liveHeapMegabytes() throws IOException, InterruptedException {
    Path histogram = Path.of(log + ".heap");
    List<String> command = List.of(Child.ofJdk("jcmd"), "" + pid(), "GC.class_histogram");
    Matcher total = HEAP_TOTAL.matcher(Child.run(command, histogram));
    if (!total.find()) {
      throw new IOException("jcmd gave no size of the heap. See " + histogram + ".");
    }
    return Double.parseDouble(total.group(1)) / (1 << 20);
  }

  @Override
  public void close() {
    process.close();
  }
}
