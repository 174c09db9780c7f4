package io.quire.gateway.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class QuireTest {
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  static Stream<String> commands() {
    return Stream.concat(
        Stream.of(""), Quire.commandLine(Map.of()).getSubcommands().keySet().stream());
  }

  @ParameterizedTest
  @MethodSource("commands")
  void everyCommandHasHelpWithItsExitCodes(String command) {
    assertThat(run(command, "--help")).isZero();
    assertThat(out.toString()).startsWith("Usage: quire " + command).contains("Exit codes:");
  }

  @ParameterizedTest
  @MethodSource("commands")
  void everyCommandTellsTheVersion(String command) {
    assertThat(run(command, "--version")).isZero();
    assertThat(out.toString()).startsWith("Quire ").doesNotContain("null").hasLineCount(1);
  }

  @ParameterizedTest
  @MethodSource("commands")
  void aMistakeInTheArgumentsGivesTwo(String command) {
    assertThat(run(command, "--no-such-option")).isEqualTo(2);
    assertThat(out.toString()).isEmpty();
    assertThat(err.toString()).isNotBlank();
  }

  @Test
  void noCommandGivesTwoAndTheList() {
    assertThat(run()).isEqualTo(2);
    assertThat(err.toString()).contains("serve");
  }

  @Test
  void aFailureGivesOneAndALine(@TempDir Path folder) {
    assertThat(run("check", folder.resolve("absent.yaml").toString())).isOne();
    assertThat(err.toString()).startsWith("quire: ").contains("absent.yaml").hasLineCount(1);
  }

  private int run(String... words) {
    return Quire.commandLine(Map.of())
        .setOut(new PrintWriter(out, true))
        .setErr(new PrintWriter(err, true))
        .execute(Stream.of(words).filter(word -> !word.isEmpty()).toArray(String[]::new));
  }
}
