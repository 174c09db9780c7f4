package io.quire.it.rig;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A run of {@code quire init}. */
public record Init(Program.Outcome outcome) {
  public static Init run(Map<String, String> environment, String... arguments) {
    List<String> words = new ArrayList<>(List.of("init"));
    words.addAll(List.of(arguments));
    try (Program init = Jvm.start("init", words, environment)) {
      return new Init(init.outcome());
    }
  }

  /** The map of a run that must have succeeded. */
  public String map() {
    assertThat(outcome.status()).as("exit status of %s", outcome).isZero();
    return outcome.out();
  }

  /** Gives a deployment this map, with its own addresses and the one password of the servers. */
  public void applyTo(Deployment deployment, String password) {
    String addresses =
        deployment
            .map()
            .lines()
            .filter(line -> line.matches("(listen|admin): .*"))
            .collect(joining("\n"));
    deployment.setMap(
        map().replace("listen: 127.0.0.1:3307", addresses).replace("${DB_PASSWORD}", password));
  }
}
