package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The sysbench program. */
record Sysbench(Path program, Path directory) {
  static final int CLIENTS = 16;

  private static final Pattern RATE =
      Pattern.compile("transactions:\\s+\\d+\\s+\\(([\\d.]+) per sec");
  private static final Pattern BAR = Pattern.compile("(?m)^\\s*([\\d.]+) \\|[* ]*(\\d+)$");

  /** Runs for whole seconds, and at least one. The last argument names the script. */
  Rate run(Account account, Duration time, String... arguments)
      throws IOException, InterruptedException {
    Path log = directory.resolve("sysbench.log");
    // In a file that only its owner can read, since a command line is there for all to see.
    Path login = Files.createTempFile(directory, "sysbench", ".cnf");
    try {
      Files.writeString(login, "mysql-password=" + account.password() + "\n");
      List<String> command =
          new ArrayList<>(
              List.of(
                  program.toString(),
                  "--config-file=" + login,
                  "--db-driver=mysql",
                  "--mysql-host=" + LocalServer.HOST,
                  "--mysql-port=" + account.port(),
                  "--mysql-user=" + account.user(),
                  "--mysql-db=" + account.database(),
                  "--threads=" + CLIENTS,
                  "--time=" + Math.max(1, time.toSeconds()),
                  "--histogram=on"));
      command.addAll(List.of(arguments));
      command.add("run");
      return parse(Child.run(command, log))
          .orElseThrow(() -> new IOException(log + " has no rate or histogram."));
    } finally {
      Files.delete(login);
    }
  }

  private static Optional<Rate> parse(String report) {
    List<Double> times = new ArrayList<>();
    BAR.matcher(report)
        .results()
        .forEach(
            bar ->
                times.addAll(
                    Collections.nCopies(
                        Integer.parseInt(bar.group(2)), Double.parseDouble(bar.group(1)))));
    Matcher rate = RATE.matcher(report);
    if (!rate.find() || times.isEmpty()) {
      return Optional.empty();
    }
    Timings timings = new Timings(times);
    return Optional.of(
        new Rate(Double.parseDouble(rate.group(1)), timings.median(), timings.p99()));
  }
}
