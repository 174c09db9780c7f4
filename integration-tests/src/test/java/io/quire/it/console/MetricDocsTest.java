package io.quire.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Some meters appear only after a rare event, so the sources are searched for their names. */
class MetricDocsTest {
  private static final Path ROOT = Path.of(System.getProperty("quire.root", ".."));
  private static final Pattern ROW = Pattern.compile("(?m)^\\| `(quire_\\w+)`");
  private static final Pattern METER = Pattern.compile("\"(quire\\.[a-z_.]+)\"");

  /** Prometheus's names, from the first column of the manual's tables. */
  static List<String> documented() {
    return found(ROW, read(ROOT.resolve("docs/reference/metrics.md")));
  }

  @Test
  void theManualHasExactlyTheMetersOfTheCode() throws IOException {
    List<String> meters = new ArrayList<>();
    for (String module : List.of("shard-router", "counter", "pager", "gateway")) {
      try (Stream<Path> files = Files.walk(ROOT.resolve(module).resolve("src/main/java"))) {
        files
            .filter(Files::isRegularFile)
            .map(MetricDocsTest::read)
            .filter(source -> source.contains("io.micrometer"))
            .forEach(source -> meters.addAll(found(METER, source)));
      }
    }
    assertThat(
            documented().stream()
                .map(name -> name.replaceFirst("_(total|seconds|bytes)$", ""))
                .toList())
        .isNotEmpty()
        .hasSameElementsAs(meters.stream().map(name -> name.replace('.', '_')).toList());
  }

  private static List<String> found(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(each -> each.group(1)).toList();
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
